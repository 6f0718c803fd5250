//! DOCSIS: a group of cable modems that share their channels, and ask before they send.

mod cmts;

pub(crate) use cmts::Cmts;

use schemars::JsonSchema;
use serde::Deserialize;

use super::fair_queue::Broadcast;
use super::{AccessType, Claim, Grants, Media, Medium, Scheduler, ServiceGroup, Shared};
use crate::framing::Framing;
use crate::invalid::Invalid;
use crate::settings::{QueueKind, Subscriber};
use crate::units::{Rate, Span};

/// What a 6 MHz channel of 256-QAM carries, and a 6.4 MHz one of 64-QAM.
const CHANNEL_DOWN_MBPS: u64 = 38;
const CHANNEL_UP_MBPS: u64 = 27;
/// A channel carries a 10-byte MAC header with each frame, and a line's `rate` does not count it.
const FRAMES_SHARE: f64 = 1518.0 / 1528.0;
/// From a request to the start of the earliest MAP that can answer it.
const REQUEST_LOOP: Span = Span::micros(1_600);
const MIN_MAP_INTERVAL: Span = Span::micros(500);
const MAX_MODEMS: usize = 2_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub enum Version {
    #[serde(rename = "3.0", alias = "3")]
    Bonded,
    #[default]
    #[serde(rename = "3.1")]
    Ofdm,
    /// Low Latency DOCSIS: 3.1 with shorter MAPs and two queues.
    #[serde(rename = "lld")]
    LowLatency,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DocsisSettings {
    /// DOCSIS: `3.0`, `3.1` or `lld`. Default: `3.1`.
    version: Option<Version>,
    /// DOCSIS: what the group's downstream channels carry together. Default: 1216 Mb/s under 3.0,
    /// and otherwise 2 Gb/s.
    capacity_down: Option<Rate>,
    /// DOCSIS: the same upstream. Default: 108 Mb/s under 3.0, and otherwise 400 Mb/s.
    capacity_up: Option<Rate>,
    /// DOCSIS: the upstream time that one MAP allots. Default: 2 ms, or 1 ms under `lld`.
    map_interval: Option<Span>,
    /// DOCSIS: each modem is granted this rate without asking, in every MAP. Default: none.
    proactive_rate: Option<Rate>,
}

pub struct Docsis;

impl AccessType for Docsis {
    type Keys = DocsisSettings;

    fn framing(&self, asked: Option<Framing>) -> Result<Framing, String> {
        Framing::named("docsis").expect("it is in the table").around(asked, "cable")
    }

    fn media(&self, keys: &DocsisSettings) -> Result<Media, Invalid> {
        let version = keys.version.unwrap_or_default();
        let [down_mbps, up_mbps] = match version {
            Version::Bonded => [32 * CHANNEL_DOWN_MBPS, 4 * CHANNEL_UP_MBPS],
            Version::Ofdm | Version::LowLatency => [2_000, 400],
        };
        let (usual_interval, usual_queue) = match version {
            Version::LowLatency => (Span::millis(1), QueueKind::DocsisLld),
            Version::Bonded | Version::Ofdm => (Span::millis(2), QueueKind::Fifo),
        };
        let shared = |rate_key, given: Option<Rate>, usual_mbps| {
            let rate = given.unwrap_or(Rate::mbps(usual_mbps));
            let fits = (Rate::mbps(1)..=Rate::mbps(100_000)).contains(&rate);
            Invalid::unless(fits, rate_key, "must be from 1 Mb/s to 100 Gb/s")?;
            let capacity = Rate((rate.as_bps() * FRAMES_SHARE) as u64);
            Ok::<_, Invalid>(Shared { name: "cable group", capacity, rate_key })
        };
        let map_interval = keys.map_interval.unwrap_or(usual_interval);
        let fits = (MIN_MAP_INTERVAL..=Span::millis(20)).contains(&map_interval);
        Invalid::unless(fits, "map_interval", "must be from 500 us to 20 ms")?;
        let upstream = Upstream {
            shared: shared("capacity_up", keys.capacity_up, up_mbps)?,
            map_interval,
            proactive_rate: keys.proactive_rate.unwrap_or_default(),
            usual_queue,
        };
        let shared = shared("capacity_down", keys.capacity_down, down_mbps)?;
        Ok(Media::new(Broadcast { shared, usual_queue }, upstream))
    }
}

#[derive(Clone, Copy, Debug)]
struct Upstream {
    shared: Shared,
    map_interval: Span,
    proactive_rate: Rate,
    usual_queue: QueueKind,
}

impl Medium for Upstream {
    fn scheduler(&self, group: ServiceGroup) -> Option<Box<dyn Scheduler>> {
        Some(Box::new(Cmts::new(self, group)))
    }

    /// The proactive grants of a modem that has no flows go to waste.
    fn shared(&self, subscribers: &[Subscriber]) -> Option<Shared> {
        let idle = subscribers.iter().filter(|it| it.flows.is_empty()).count() as u64;
        let wasted = self.proactive_rate.0.saturating_mul(idle);
        Some(Shared {
            capacity: Rate(self.shared.capacity.0.saturating_sub(wasted)),
            ..self.shared
        })
    }

    fn claim(&self, _: &Subscriber, _: usize) -> Option<Claim> {
        Some(Claim::EQUAL)
    }

    fn grants(&self) -> Option<Grants> {
        let (period, rate) = (self.map_interval, self.shared.capacity);
        Some(Grants::on_request(period, MIN_MAP_INTERVAL, "map_interval", rate))
    }

    fn crossing_time_s(&self, _: Rate, framed_bytes: f64) -> Option<f64> {
        Some(8.0 * framed_bytes / self.shared.capacity.as_bps())
    }

    /// Half a MAP each for the request's place, for the next MAP to start, and for the grant's place.
    fn request_time(&self) -> Span {
        REQUEST_LOOP + self.map_interval * 3 / 2
    }

    /// A smaller bucket would overflow between one request and the next.
    fn saving_time(&self) -> Span {
        REQUEST_LOOP + self.map_interval * 3
    }

    /// A modem asks again with each burst.
    fn burst_spacing(&self) -> Span {
        if self.proactive_rate == Rate(0) { self.request_time() } else { self.map_interval }
    }

    fn access_delay(&self) -> Span {
        let asks = self.proactive_rate == Rate(0);
        self.map_interval / 2 + if asks { self.request_time() } else { Span::ZERO }
    }

    fn usual_queue(&self) -> QueueKind {
        self.usual_queue
    }

    fn terminal(&self) -> Option<&'static str> {
        Some("cable modem")
    }

    fn check(&self, subscribers: &[Subscriber]) -> Result<(), Invalid> {
        super::check_count(subscribers, MAX_MODEMS, "cable group")?;
        let total = Rate(self.proactive_rate.0.saturating_mul(subscribers.len() as u64));
        let capacity = self.shared.capacity;
        let message =
            format!("these grants add up to {total}, and the upstream carries {capacity}");
        Invalid::unless(total < capacity, "access.proactive_rate", message)
    }
}
