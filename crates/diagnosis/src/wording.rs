//! The words for each cause. They are in the present tense, which suits a prediction too.

use linelab_model::topology::Role;
use linelab_page::format::{counted, percent, printable, rate, size, time};

use crate::{Boost, Cause, Finding, NamedCause, Sign};

/// A cause as a line of text: `shaper at home.up.shaper (sure; subscriber): The ...`.
pub fn describe(named: &NamedCause) -> String {
    let place = given(named.element.as_deref(), |name| format!(" at {}", printable(name)));
    let who = given(named.who, |who| format!("; {}", who.label()));
    let (cause, confidence) = (named.cause.name(), named.confidence.name());
    format!("{cause}{place} ({confidence}{who}): {}", printable(&named.evidence))
}

/// As in "the next limit is ...".
pub fn noun(cause: Cause) -> &'static str {
    match cause {
        Cause::Line => "the line",
        Cause::Shared => "the neighbours' load",
        Cause::Core => "the core link",
        Cause::Port => "a port",
        Cause::CompetingFlows => "other traffic on the line",
        Cause::Tcont => "the grant profile",
        Cause::Shaper => "a shaper",
        Cause::Policer => "a policer",
        Cause::Buffer => "a small buffer",
        Cause::QueueDelay => "a long queue",
        Cause::Loss => "random loss",
        Cause::AckPath => "the ACKs' path",
        Cause::ReceiveWindow => "the receive window",
        Cause::SendBuffer => "the send buffer",
        Cause::SlowStart => "slow start",
        Cause::Application => "the application",
        Cause::LanPort => "the LAN port",
        Cause::Boost => "a boost that runs out",
        Cause::VaryingRate => "a rate that varies",
        Cause::Mtu => "the MTU",
        Cause::Wifi => "Wi-Fi",
        Cause::UdpLimit => "a limit on UDP",
        Cause::Host => "a host",
        _ => "unknown",
    }
}

impl Finding {
    /// The figures, in a sentence or two.
    pub fn sentence(&self) -> String {
        let figures = self.figures();
        match self.may_be_wifi && !figures.contains("Wi-Fi") {
            true => {
                figures + " That may be the home's Wi-Fi, which a test by cable would rule out."
            }
            false => figures,
        }
    }

    fn figures(&self) -> String {
        let place = self.place_in_words();
        match self.sign {
            Sign::Full { goodput_bps, line_bps } => self.full(goodput_bps, line_bps),
            Sign::Shared { subscribers, share, loss } => {
                rivals(subscribers, "subscriber", "", share, &place, loss)
            }
            Sign::Competing { flows, share, loss } => {
                rivals(flows, "flow", " of this subscriber", share, &place, loss)
            }
            Sign::SmallBucket { bytes, needed_bytes, loss } => format!(
                "The {}bucket of {place} is too small for the flow's bursts{}.{}",
                sized(bytes),
                losing(loss),
                needs("It", needed_bytes),
            ),
            Sign::SmallBuffer { bytes, needed_bytes, loss } => format!(
                "The {}buffer of {place} runs empty each time that the sender backs off{}.{}",
                sized(bytes),
                losing(loss),
                needs("The round trip", needed_bytes),
            ),
            Sign::Bursts { bytes, from_bps, loss } => format!(
                "Bursts{} overflow the {}buffer of {place} before it is busy{}.",
                given(from_bps, |bps| format!(" at {}", rate(bps))),
                sized(bytes),
                losing(loss),
            ),
            Sign::QueueDelay { added_s, idle_s } => format!(
                "The queue of {place} adds {} to an idle round trip of {}.",
                time(added_s),
                time(idle_s)
            ),
            Sign::Loss { share } => {
                format!("Whatever the load, {place} loses {} of its packets.", percent(share))
            }
            Sign::BunchedLoss { share } => format!(
                "The flow loses {} of its packets, and many in bunches. Bursts of noise do that, and \
                 so does a rate limit that lends, or that lies beside random loss. `linelab measure` \
                 would decide.",
                percent(share)
            ),
            Sign::AcksFill { share, needed_bps } => format!(
                "ACKs {} {place}.{}",
                share.map_or("fill".into(), |share| format!("take {} of", percent(share.min(1.0)))),
                given(needed_bps, |bps| format!(" At the line's rate they need {}.", rate(bps))),
            ),
            Sign::AcksWait { wait_s } => {
                format!("ACKs wait {} behind data on {place}.", time(wait_s))
            }
            Sign::AcksQueue { wait_s } => format!(
                "ACKs wait {} on the way back, which they or other traffic fill.",
                time(wait_s)
            ),
            Sign::SlowReader { time_share } => format!(
                "The receiving program reads too slowly: its window is closed for {} of the time.",
                percent(time_share)
            ),
            Sign::ReceiveWindow { bytes, needed_bytes, time_share } => {
                window("receive window", bytes, needed_bytes, time_share)
            }
            Sign::SendBuffer { bytes, needed_bytes, time_share } => {
                window("send buffer", bytes, needed_bytes, time_share)
            }
            Sign::SlowStart { bytes, rounds } => format!(
                "Its {} are over before it has been at full speed for long.{}",
                size(bytes),
                given(rounds, |rounds| format!(
                    " Getting there takes {}.",
                    counted(rounds.round() as u64, "round trip")
                )),
            ),
            Sign::Application { offered_bps: Some(bps) } if bps > 0.0 => {
                format!("The sender offers only {}, and that gets through.", rate(bps))
            }
            Sign::Application { offered_bps: Some(_) } => "The sender has nothing to send in the \
                time that is measured. That is too little traffic to judge the line: run for longer."
                .into(),
            Sign::Application { offered_bps: None } => "The sender has no more to send.".into(),
            Sign::Pauses { time_share } => {
                format!("The sender pauses for about {} of the time.", percent(time_share))
            }
            Sign::Boost(Boost { peak_bps, sustained_bps, bytes, lasts_s }) => format!(
                "A {}bucket lets {place} give {} {}, and then it holds {}.",
                sized(bytes),
                rate(peak_bps),
                lasts_s.map_or("at first".into(), |it| format!("for {}", time(it))),
                rate(sustained_bps),
            ),
            Sign::VaryingRate { least_bps, most_bps, mean_bps } => format!(
                "What the line gives moves between {} and {}{}.",
                rate(least_bps),
                rate(most_bps),
                given(mean_bps, |bps| format!(", with a mean of {}", rate(bps))),
            ),
            Sign::Mtu { bytes } => format!(
                "{} vanish on {place}, and the sender goes on sending them.",
                bytes.map_or("Large packets".into(), |it| format!("Packets above {it} B")),
            ),
            Sign::Host { at_least_bps } => format!(
                "A test host cannot keep up{}.",
                given(at_least_bps, |bps| format!("; the line gives at least {}", rate(bps)))
            ),
            Sign::BlackHole { mtu_bytes, packet_bytes } => format!(
                "Packets above {mtu_bytes} B vanish on {place}, and no ICMP message says so: a \
                 black hole. TCP sends {packet_bytes} B, and stalls. Set the MTU to {mtu_bytes} B, \
                 or clamp the MSS on the router."
            ),
            Sign::UdpLimit { udp_bps, tcp_bps } => format!(
                "UDP is held to {} on {place}, where TCP gets {}. VPNs and QUIC meet that limit \
                 too, unless it is a router's ingress shaper, which holds only a flood back.",
                rate(udp_bps),
                rate(tcp_bps),
            ),
            Sign::TcpLimit { tcp_bps, udp_bps } => format!(
                "Any number of TCP flows lose packets above {} on {place}, where UDP gets {}: a \
                 policer for TCP alone.",
                rate(tcp_bps),
                rate(udp_bps),
            ),
            Sign::Policed { rate_bps, bytes } => format!(
                "The excess over {} is dropped and not queued, after a burst of {}: a policer.",
                rate(rate_bps),
                size(bytes),
            ),
            Sign::PortCeiling { port_bps, is_own: true } => format!(
                "This host's {} port is full, so the line may be faster. Test from a faster port, \
                 or with another cable.",
                rate(port_bps)
            ),
            Sign::PortCeiling { port_bps, is_own: false } => format!(
                "The rate is just what a {} Ethernet port carries. Look for such a port, or a bad \
                 cable, between this host and the modem.",
                rate(port_bps)
            ),
            Sign::Wireless { at_least_bps } => format!(
                "This host is on a wireless link, and gets {}. That may be all that the link gives, \
                 or the line: test by cable.",
                rate(at_least_bps)
            ),
            Sign::GrantBuffer { bytes } => format!(
                "The buffer of {place}, about {}, overflows while packets wait for their grant. \
                 It sets the rate, whatever the line is provisioned for.",
                size(bytes)
            ),
            Sign::FullQueue { added_s, idle_s, bytes, is_lower_bound } => {
                let bound = if is_lower_bound { "at least " } else { "" };
                let place = if self.place.is_some() { &place } else { "the line or the Wi-Fi" };
                format!(
                    "The queue of {place} holds {bound}{}. Full, it adds {bound}{} to an idle round \
                     trip of {}.",
                    size(bytes),
                    time(added_s),
                    time(idle_s),
                )
            }
            Sign::UnseenRivals { least_bps, most_bps } => format!(
                "Packets wait in a queue all the time, yet what passes moves between {} and {}, as \
                 beside traffic that the capture does not see. Wi-Fi looks the same. \
                 A test by cable at a quiet hour would decide.",
                rate(least_bps),
                rate(most_bps),
            ),
            Sign::BufferLikeBucket { bytes } => format!(
                "A buffer of {} ahead of a fast link would drop much the same packets. A paced \
                 transfer, or `linelab measure`, would decide.",
                size(bytes)
            ),
            Sign::BucketLikeBuffer { bytes } => format!(
                "A policer with a bucket of {} would drop much the same packets. \
                 `linelab measure` would decide.",
                size(bytes)
            ),
            Sign::FairShare => "A fair share of a PON, a cable group or a core that the neighbours \
                keep full looks like a slower line. A test at a quiet hour would decide."
                .into(),
            Sign::Unknown { ref wanted } => wanted.clone(),
        }
    }

    fn full(&self, goodput_bps: f64, line_bps: Option<f64>) -> String {
        let (place, goodput) = (self.place_in_words(), rate(goodput_bps));
        if self.cause() != Cause::Line {
            let line = given(line_bps, |bps| format!(", where the line would give {}", rate(bps)));
            return format!("The flow gets at most {goodput} through {place}{line}.");
        }
        let possible = given(line_bps, |bps| format!(" of a possible {}", rate(bps)));
        let alike = match self.role() {
            Some(_) => "",
            None => {
                " From its ends, a grant profile, a port, a shaper or a steady share of a busy link \
                 looks the same. So does the home's Wi-Fi, which a test by cable would rule out."
            }
        };
        format!("The flow fills {place}: {goodput}{possible}.{alike}")
    }

    /// "the 9 Mb/s upstream shaper".
    fn place_in_words(&self) -> String {
        let Some((place, role)) = self.place.as_ref().zip(self.role()) else {
            let acks = matches!(self.sign, Sign::AcksFill { .. } | Sign::AcksWait { .. });
            return if acks { "the way back" } else { "the line" }.into();
        };
        let label = match role {
            Role::SharedMedium(name) => format!("{name} {}stream", place.direction.name()),
            _ => role.label(place.direction),
        };
        format!("the {}{label}", given(place.rate_bps, |bps| format!("{} ", rate(bps))))
    }
}

fn given<T>(figure: Option<T>, words: impl FnOnce(T) -> String) -> String {
    figure.map(words).unwrap_or_default()
}

fn sized(bytes: Option<f64>) -> String {
    given(bytes, |bytes| format!("{} ", size(bytes)))
}

fn losing(loss: Option<f64>) -> String {
    given(loss.filter(|&share| share > 0.0), |share| {
        format!(", and the flow loses {} of its packets", percent(share))
    })
}

fn needs(subject: &str, bytes: Option<f64>) -> String {
    given(bytes, |bytes| format!(" {subject} needs about {}.", size(bytes)))
}

fn rivals(
    count: Option<usize>,
    noun: &str,
    whose: &str,
    share: Option<f64>,
    place: &str,
    loss: Option<f64>,
) -> String {
    let (subject, takes) = match count {
        Some(1) => (format!("Another {noun}"), "takes"),
        Some(count @ 2..) => (counted(count as u64, &format!("other {noun}")), "take"),
        _ => ("Other traffic".into(), "takes"),
    };
    let share = share.map_or("a share".into(), |share| percent(share.min(1.0)));
    format!("{subject}{whose} {takes} {share} of {place}{}.", losing(loss))
}

fn window(name: &str, bytes: Option<f64>, needed: Option<f64>, time_share: Option<f64>) -> String {
    format!(
        "The {name}{} is too small{}.{}",
        given(bytes, |bytes| format!(" of {}", size(bytes))),
        given(time_share.filter(|&share| share >= 0.01), |share| format!(
            ", and stops the sender for {} of the time",
            percent(share)
        )),
        needs("The line", needed),
    )
}
