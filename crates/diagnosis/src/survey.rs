//! What loads other than the transfer, and a look at the host, show of its path.

use linelab_model::config::Direction;
use linelab_model::framing::Framing;
use linelab_model::topology::{Party, Role};

use crate::thresholds::{BOOST_S, POLICED_BOOST_S, is_bloated};
use crate::{Boost, Cause, Confidence, Finding, Place, Sign};

/// Ethernet's speeds.
pub const PORTS_BPS: [f64; 6] = [1e7, 1e8, 1e9, 2.5e9, 5e9, 1e10];
/// A port's clock is exact, so only the test's own error separates a rate from its ceiling.
const AT_ANY_PORT: f64 = 0.005;
/// A tag, a tunnel or a busy driver takes a little of a port that is known to be there.
const AT_OWN_PORT: f64 = 0.04;

/// Rates are at the IP layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Survey {
    pub direction: Direction,
    /// What the path was seen to hold, in packets of `packet_bytes`.
    pub capacity_bps: Option<f64>,
    pub packet_bytes: u16,
    /// That is less than was promised.
    pub falls_short: bool,
    /// The largest packet that passes, and the larger one that TCP keeps sending.
    pub black_hole: Option<[u16; 2]>,
    /// What UDP gets, where TCP gets more.
    pub udp_bps: Option<f64>,
    /// What TCP gets, where it loses packets far below what UDP gets.
    pub tcp_bps: Option<f64>,
    pub bucket: Option<Bucket>,
    /// The least and the most, if the rate moves.
    pub range_bps: Option<[f64; 2]>,
    pub others: Option<Others>,
    /// What passes in one cycle of grants, where a buffer of that size sets the rate.
    pub grant_buffer_bytes: Option<f64>,
    pub full_queue: Option<FullQueue>,
    /// This host's interface.
    pub port_bps: Option<f64>,
    pub is_wireless: bool,
    /// A host that could not send or take the load.
    pub slow_host: Option<Place>,
}

/// A token bucket, whose rate is the capacity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bucket {
    pub bytes: f64,
    /// What passes while it has tokens.
    pub peak_bps: f64,
    /// It drops the excess, where a shaper queues it.
    pub is_policer: bool,
    /// A policer that is in debt passes a part of any offer, so its peak is no rate of its own.
    pub lends: bool,
}

/// Traffic that shares the narrowest point with the test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Others {
    pub share: Option<f64>,
    /// That point is likelier to be the line itself than anything ahead of it.
    pub are_on_line: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FullQueue {
    pub added_s: f64,
    pub bytes: f64,
    /// It was still growing when the load ended.
    pub is_lower_bound: bool,
}

impl Bucket {
    /// How long a load that fills the line gets the peak rate (RFC 8034 §3).
    pub fn peak_time_s(&self, sustained_bps: f64) -> f64 {
        8.0 * self.bytes / (self.peak_bps - sustained_bps)
    }

    /// Whether it is large enough to flatter a test, and not only to pass TCP's bursts.
    pub fn is_boost(&self, sustained_bps: f64) -> bool {
        let rate_s = 8.0 * self.bytes / sustained_bps;
        self.peak_bps > 1.02 * sustained_bps
            && (rate_s >= BOOST_S || self.peak_time_s(sustained_bps) >= POLICED_BOOST_S)
    }
}

/// The share of an Ethernet port's rate that IP packets of this size take.
pub fn port_share(size: u32) -> f64 {
    f64::from(size) / f64::from(Framing::ethernet().wire_bytes(size))
}

impl Survey {
    /// The speed of the Ethernet port whose ceiling the capacity is at, and whether that is this
    /// host's own.
    pub fn port(&self) -> Option<(f64, bool)> {
        let share = port_share(self.packet_bytes.into());
        // A port that carried a boost is not what holds the rate below it.
        let is_boost = |it: &Bucket| self.capacity_bps.is_some_and(|bps| it.is_boost(bps));
        if self.bucket.as_ref().is_some_and(is_boost) {
            return None;
        }
        let peak_bps = self.range_bps.map(|[_, most]| most).or(self.capacity_bps)?;
        let off = |port_bps: f64| peak_bps / (port_bps * share) - 1.0;
        let own =
            self.port_bps.filter(|&bps| (-AT_OWN_PORT..=AT_ANY_PORT * 2.0).contains(&off(bps)));
        let any = PORTS_BPS.into_iter().find(|&bps| off(bps).abs() <= AT_ANY_PORT);
        // Many a line is such a port, so another than the host's is suspect only in a shortfall.
        own.map(|bps| (bps, true)).or(any.filter(|_| self.falls_short).map(|bps| (bps, false)))
    }

    fn place(&self, role: Role, owner: Party) -> Place {
        let direction = self.direction;
        Place { name: None, role: Some(role), direction, rate_bps: None, owner, queue_owner: owner }
    }

    /// From its ends, a slow radio and a slow line look alike.
    fn wireless(&self) -> Option<Finding> {
        let home = self.place(Role::LanPort, Party::Subscriber);
        let sign = Sign::Wireless { at_least_bps: self.capacity_bps? };
        Some(Finding::new(sign, Some(&home), Confidence::Possible))
    }

    /// The causes that set the path's rate, whatever the transfer does.
    fn limits(&self) -> Vec<Finding> {
        let line = self.place(Role::Line, Party::Isp);
        let home = self.place(Role::LanPort, Party::Subscriber);
        let likely = |sign, place: &Place| Finding::new(sign, Some(place), Confidence::Likely);
        let at_least_bps = self.capacity_bps;
        let mut found = Vec::new();
        found.extend(self.black_hole.map(|[mtu_bytes, packet_bytes]| {
            Finding::new(Sign::BlackHole { mtu_bytes, packet_bytes }, Some(&line), Confidence::Sure)
        }));
        found.extend(self.slow_host.iter().map(|host| likely(Sign::Host { at_least_bps }, host)));
        let Some(capacity_bps) = self.capacity_bps else { return found };

        found.extend(
            self.udp_bps
                .map(|udp_bps| likely(Sign::UdpLimit { udp_bps, tcp_bps: capacity_bps }, &line)),
        );
        found.extend(self.tcp_bps.map(|tcp_bps| {
            let sign = Sign::TcpLimit { tcp_bps, udp_bps: capacity_bps };
            Finding::new(sign, Some(&line), Confidence::Possible)
        }));
        // A radio that carried a boost is not what holds the rate below it, so the boost leads.
        let is_boosted = self.bucket.is_some_and(|it| it.is_boost(capacity_bps));
        let mut wireless = self
            .wireless()
            .filter(|_| self.is_wireless && (self.falls_short || self.range_bps.is_some()));
        found.extend(wireless.take_if(|_| !is_boosted));
        if let Some(Others { share, are_on_line }) = self.others.filter(|_| !self.is_wireless) {
            let own = Sign::Competing { flows: None, share, loss: None };
            let mut signs = [own, Sign::Shared { subscribers: None, share, loss: None }];
            signs.rotate_left(usize::from(!are_on_line));
            found.extend(signs.map(|sign| Finding::new(sign, None, Confidence::Possible)));
        }
        found.extend(self.range_bps.map(|[least_bps, most_bps]| {
            let confidence =
                if self.others.is_some() { Confidence::Possible } else { Confidence::Likely };
            let sign = Sign::VaryingRate { least_bps, most_bps, mean_bps: Some(capacity_bps) };
            Finding::new(sign, Some(&line), confidence)
        }));
        found.extend(self.port().map(|(port_bps, is_own)| {
            let confidence = if is_own { Confidence::Likely } else { Confidence::Possible };
            Finding::new(Sign::PortCeiling { port_bps, is_own }, Some(&home), confidence)
        }));
        found.extend(self.bucket.iter().flat_map(|bucket| self.of_bucket(bucket, capacity_bps)));
        found.extend(wireless);
        found
    }

    fn of_bucket(&self, bucket: &Bucket, sustained_bps: f64) -> Vec<Finding> {
        let &Bucket { bytes, peak_bps, is_policer, lends } = bucket;
        let role = if is_policer { Role::Policer } else { Role::Shaper };
        let place = self.place(role, Party::Isp);
        let likely = |sign| match self.is_wireless && is_policer && !bucket.is_boost(sustained_bps)
        {
            // A radio with a short queue drops its excess too, and its turns come as bursts.
            true => Finding {
                may_be_wifi: true,
                ..Finding::new(sign, Some(&place), Confidence::Possible)
            },
            false => Finding::new(sign, Some(&place), Confidence::Likely),
        };
        let mut found = Vec::new();
        found.extend(is_policer.then(|| likely(Sign::Policed { rate_bps: sustained_bps, bytes })));
        if bucket.is_boost(sustained_bps) {
            let lasts_s = bucket.peak_time_s(sustained_bps);
            let leads = lasts_s >= POLICED_BOOST_S && !lends;
            let (bytes, lasts_s) = (Some(bytes), Some(lasts_s));
            let boost = likely(Sign::Boost(Boost { peak_bps, sustained_bps, bytes, lasts_s }));
            found.insert(if leads { 0 } else { found.len() }, boost);
        }
        found
    }
}

/// Puts the survey's causes and the transfer's in one order.
pub fn weigh(survey: &Survey, idle_s: Option<f64>, of_transfer: Vec<Finding>) -> Vec<Finding> {
    let mut found = survey.limits();
    let (delays, mut of_transfer): (Vec<_>, Vec<_>) =
        of_transfer.into_iter().partition(|it| it.cause() == Cause::QueueDelay);
    let line = survey.place(Role::Line, Party::Isp);
    if let Some(bytes) = survey.grant_buffer_bytes {
        let sign = Sign::GrantBuffer { bytes };
        found.push(Finding::new(sign, Some(&line), Confidence::Likely));
    }
    if !found.is_empty() {
        // The transfer was judged against a steady rate of its own, which it did not have. A
        // window or random loss that holds it back does so at any rate.
        let holds = |it: &Finding| {
            matches!(
                it.cause(),
                Cause::ReceiveWindow | Cause::SendBuffer | Cause::Loss | Cause::AckPath
            )
        };
        let bucket = of_transfer.iter().find(|it| matches!(it.sign, Sign::SmallBucket { .. }));
        if let Some((small, policer)) =
            bucket.zip(found.iter_mut().find(|it| it.cause() == Cause::Policer))
        {
            *policer = small.clone();
        }
        of_transfer.retain(holds);
    }
    found.extend(of_transfer);

    // No share of a busy link refills in a rest.
    let rules_out = |it: &Finding| matches!(it.cause(), Cause::Shared | Cause::Boost);
    if survey.falls_short && !found.iter().any(rules_out) {
        found.push(Finding::new(Sign::FairShare, Some(&line), Confidence::Possible));
    }
    let full = survey.full_queue.zip(idle_s).filter(|(it, idle_s)| is_bloated(it.added_s, *idle_s));
    match full {
        Some((FullQueue { added_s, bytes, is_lower_bound }, idle_s)) => {
            let place = survey.place(Role::Line, Party::ahead_of_line(survey.direction));
            let sign = Sign::FullQueue { added_s, idle_s, bytes, is_lower_bound };
            found.push(Finding::new(sign, Some(&place), Confidence::Sure));
        }
        None => found.extend(delays),
    }
    // A radio's turns leave gaps, as other traffic does.
    found.retain(|it| {
        !survey.is_wireless || !matches!(it.cause(), Cause::Shared | Cause::CompetingFlows)
    });
    // Over the air, the rate and the queue may be the radio's. A bucket is not.
    if survey.is_wireless && survey.bucket.is_none() {
        if found.iter().all(|it| it.cause() == Cause::QueueDelay) {
            found.splice(0..0, survey.wireless());
        }
        found.iter_mut().for_each(lay_to_nobody);
    }
    found
}

/// The line may be at fault, or the wireless hop.
fn lay_to_nobody(finding: &mut Finding) {
    let is_on_line = finding.role().is_some_and(Role::is_line);
    if is_on_line && !matches!(finding.cause(), Cause::Mtu | Cause::UdpLimit | Cause::Policer) {
        finding.place = None;
        finding.confidence = finding.confidence.min(Confidence::Likely);
    }
}
