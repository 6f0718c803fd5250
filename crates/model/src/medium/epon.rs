//! EPON and 10G-EPON (IEEE 802.3 clauses 64 and 77) under IPACT (Kramer, Mukherjee and Pesavento,
//! 2002): each burst begins with a REPORT, which the OLT answers with a GATE for the next free time.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Deserialize;

use super::burst_train::{Burst, BurstTrain, Progress};
use super::credit::Credit;
use super::fair_queue::{Broadcast, Ordered};
use super::pon::{Pon, round_trip};
use super::{AccessType, Claim, Crossed, Grants, Media, Medium, Ports, Scheduler, Wakes};
use super::{ServiceGroup, Shared};
use crate::framing::Framing;
use crate::invalid::Invalid;
use crate::packet::Packet;
use crate::settings::{Direction, QueueKind, Subscriber};
use crate::units::{Bytes, Rate, Span, Time};

/// A GATE or a REPORT, with preamble and gap.
const MESSAGE_BYTES: u64 = 84;
/// With a VLAN tag.
const FULL_FRAME_BYTES: u64 = 1542;
/// IPACT sizes its windows for this cycle.
const CYCLE: Span = Span::millis(2);
/// The least time that an ONU is given to act on a GATE: 1024 quanta of 16 ns.
const ONU_RESPONSE: Span = Span::nanos(16_384);
/// Under gated service a subscriber may make up for a cycle of this length.
const GATED_CYCLE: Span = Span::millis(16);
const MAX_ONUS: usize = 256;

pub struct Generation {
    line_rate: Rate,
    /// Data bytes over coded bytes.
    fec_efficiency: f64,
}

pub const EPON: Generation = Generation { line_rate: Rate::mbps(1_000), fec_efficiency: 1.0 };
pub const TEN_GEPON: Generation =
    Generation { line_rate: Rate::mbps(10_000), fec_efficiency: 216.0 / 248.0 };

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Service {
    /// A grant is what was reported, up to `max_window`.
    #[default]
    Limited,
    /// A grant is all that was reported.
    Gated,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EponSettings {
    /// EPON: how much of a report is granted. Default: `limited`.
    service: Option<Service>,
    /// EPON's `limited` service: the largest grant. Default: an equal part of a 2 ms cycle, or what
    /// the subscriber's rate needs.
    max_window: Option<Bytes>,
    /// EPON: the time between two ONUs' bursts. Default: 1.5 us.
    guard_time: Option<Span>,
    reach_km: Option<f64>,
    line_rate_down: Option<Rate>,
    line_rate_up: Option<Rate>,
}

impl AccessType for Generation {
    type Keys = EponSettings;

    fn framing(&self, asked: Option<Framing>) -> Result<Framing, String> {
        Framing::ethernet().around(asked, "a PON")
    }

    fn media(&self, keys: &EponSettings) -> Result<Media, Invalid> {
        let coded = |key, rate: Option<Rate>| {
            let rate = rate.unwrap_or(self.line_rate);
            Pon::check_line_rate(key, rate)?;
            Ok::<_, Invalid>(Rate((rate.as_bps() * self.fec_efficiency) as u64))
        };
        let guard = keys.guard_time.unwrap_or(Span::nanos(1_500));
        Invalid::unless(guard <= Span::micros(100), "guard_time", "must be at most 100 us")?;
        let fits = keys.max_window.is_none_or(|it| (FULL_FRAME_BYTES..=1 << 26).contains(&it.0));
        Invalid::unless(fits, "max_window", "must be from one full frame, 1542 B, to 64 MiB")?;
        let upstream = Upstream {
            rate: coded("line_rate_up", keys.line_rate_up)?,
            service: keys.service.unwrap_or_default(),
            max_window: keys.max_window,
            guard,
            request_loop: round_trip(keys.reach_km)? + ONU_RESPONSE,
        };
        let shared = Pon::shared(Direction::Down, coded("line_rate_down", keys.line_rate_down)?);
        Ok(Media::new(Broadcast { shared, usual_queue: QueueKind::Fifo }, upstream))
    }
}

#[derive(Clone, Copy, Debug)]
struct Upstream {
    /// After forward error correction.
    rate: Rate,
    service: Service,
    max_window: Option<Bytes>,
    guard: Span,
    /// From a REPORT to the earliest burst that answers it, and so the shortest cycle.
    request_loop: Span,
}

impl Upstream {
    fn overhead(&self) -> Span {
        self.guard + self.rate.time_for(MESSAGE_BYTES)
    }

    /// The largest grant for one of so many ONUs.
    fn window(&self, subscriber: &Subscriber, onus: usize) -> u64 {
        let rate = subscriber.up.rate.min(self.rate);
        let part = self.rate.bytes_in(CYCLE / onus as u64 - self.overhead());
        // Alone, it is polled once a loop, and the tail of each window is lost.
        let polls = self.request_loop + self.overhead() * onus as u64;
        match (self.service, self.max_window) {
            (Service::Gated, _) => rate.bytes_in(GATED_CYCLE) + FULL_FRAME_BYTES,
            (Service::Limited, Some(window)) => window.0,
            (Service::Limited, None) => part.max(rate.bytes_in(polls) + 2 * FULL_FRAME_BYTES),
        }
    }

    /// The longest cycle, and the bytes of full frames that it carries.
    fn full_cycle(&self, subscribers: &[Subscriber]) -> (Span, u64) {
        let windows = subscribers.iter().map(|it| self.window(it, subscribers.len()));
        let time = self.rate.time_for(windows.clone().sum());
        (time + self.overhead() * subscribers.len() as u64, windows.map(whole_frames).sum())
    }
}

/// The bytes of a window that full frames fill.
fn whole_frames(window: u64) -> u64 {
    window - window % u64::from(Framing::ethernet().wire_bytes(1500))
}

impl Medium for Upstream {
    fn scheduler(&self, group: ServiceGroup) -> Option<Box<dyn Scheduler>> {
        let count = group.subscribers.len();
        let cycle = self.full_cycle(group.subscribers).0.clamp(CYCLE, GATED_CYCLE);
        let onu = |subscriber: &Subscriber| {
            let rate = subscriber.up.rate;
            Onu {
                window: self.window(subscriber, count),
                credit: Credit::new(rate, rate.bytes_in(cycle) + FULL_FRAME_BYTES),
                reported_at: Time::ZERO,
                is_idle: true,
            }
        };
        Some(Box::new(Olt {
            upstream: *self,
            onus: group.subscribers.iter().map(onu).collect(),
            train: BurstTrain::new(self.rate, count, false),
            polls: Ordered::new(),
            free_at: Time::ZERO,
        }))
    }

    fn shared(&self, subscribers: &[Subscriber]) -> Option<Shared> {
        let (cycle, bytes) = self.full_cycle(subscribers);
        Some(Pon::shared(Direction::Up, Rate((8.0 * bytes as f64 / cycle.as_secs()) as u64)))
    }

    fn claim(&self, _: &Subscriber, _: usize) -> Option<Claim> {
        Some(Claim::EQUAL)
    }

    fn grants(&self) -> Option<Grants> {
        Some(Grants::on_request(self.request_loop, self.request_loop, "reach_km", self.rate))
    }

    /// A window that is set passes its whole frames once a loop.
    fn grant_cap(&self) -> Option<(Rate, &'static str)> {
        let window = self.max_window.filter(|_| self.service == Service::Limited)?.0;
        let bits = 8 * whole_frames(window);
        Some((Rate((bits as f64 / self.request_loop.as_secs()) as u64), "max_window"))
    }

    /// No frame is split.
    fn cost_bytes(&self, _: Rate, _: &Packet, framed_bytes: f64) -> f64 {
        framed_bytes
    }

    fn crossing_time_s(&self, _: Rate, framed_bytes: f64) -> Option<f64> {
        Some(8.0 * framed_bytes / self.rate.as_bps())
    }

    fn request_time(&self) -> Span {
        self.request_loop
    }

    /// A busy PON's cycle may be longer.
    fn saving_time(&self) -> Span {
        CYCLE
    }

    fn terminal(&self) -> Option<&'static str> {
        Some("ONU")
    }

    fn check(&self, subscribers: &[Subscriber]) -> Result<(), Invalid> {
        super::check_count(subscribers, MAX_ONUS, "EPON")
    }
}

struct Onu {
    window: u64,
    credit: Credit,
    reported_at: Time,
    /// It has neither a burst booked nor a poll due.
    is_idle: bool,
}

struct Olt {
    upstream: Upstream,
    onus: Vec<Onu>,
    train: BurstTrain,
    /// When ONUs that have no burst booked next send a REPORT that asks for something.
    polls: Ordered,
    /// The end of the last booked burst.
    free_at: Time,
}

impl Olt {
    /// An ONU is polled once a cycle, even if it has nothing to send.
    fn await_poll(&mut self, now: Time, port: usize) {
        let (onu, least) = (&mut self.onus[port], self.upstream.request_loop);
        let cycle = least.max(self.free_at - now);
        let poll = now + (cycle - Span((now - onu.reported_at).0 % cycle.0));
        self.polls.push(Reverse((poll.max(onu.credit.solvent_at()), port)));
        onu.is_idle = false;
    }

    fn handle_report(&mut self, now: Time, port: usize, sent_at: Time, bytes: u64) {
        let (onus, onu) = (self.onus.len() as u64, &mut self.onus[port]);
        let credit = onu.credit.bytes(now);
        onu.reported_at = sent_at;
        if bytes == 0 || credit == 0 {
            return onu.is_idle = true;
        }
        let allowed = onu.window.min(credit.max(FULL_FRAME_BYTES));
        let granted = bytes.min(allowed).max(self.train.held_bytes(port));
        onu.credit.spend(granted);
        // The polls of idle ONUs lie between the others' bursts.
        let gap = self.upstream.overhead() * onus / (self.train.booked() as u64 + 1);
        let start = (self.free_at + gap).max(sent_at + self.upstream.request_loop).max(now);
        self.free_at = self.train.book(port, start, granted);
    }
}

impl Scheduler for Olt {
    fn wakes(&self) -> Wakes {
        Wakes::FirstInAnyOrder
    }

    fn wake(&mut self, now: Time, port: usize, ports: &mut dyn Ports) {
        self.train.wake(now, port, ports);
        if self.onus[port].is_idle {
            self.await_poll(now, port);
        }
    }

    fn deadline(&self) -> Time {
        self.train.deadline().min(self.polls.peek().map_or(Time::NEVER, |next| next.0.0))
    }

    fn poll(&mut self, now: Time, ports: &mut dyn Ports) -> Option<Crossed> {
        let (port, sent_at, bytes) = if self.train.deadline() == now {
            match self.train.poll(now, ports) {
                Progress::Crossed(crossed) => return Some(crossed),
                Progress::Underway => return None,
                // The ONU knew at the start what would stay behind.
                Progress::Ended(Burst { port, start, granted, backlog, sent }) => {
                    self.onus[port].credit.refund(granted - sent);
                    (port, start, backlog.saturating_sub(sent))
                }
            }
        } else {
            let Reverse((_, port)) = self.polls.pop()?;
            (port, now, self.train.backlog(port, ports))
        };
        self.handle_report(now, port, sent_at, bytes);
        if self.onus[port].is_idle && self.train.backlog(port, ports) > 0 {
            self.await_poll(now, port);
        }
        None
    }
}
