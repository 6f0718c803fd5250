//! One direction of a subscriber's line.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AckFilterKind, Admission, Aqm, Cake, Class, Policer, QueueKind, Regenerator, SadDuplicates,
    Tagging, VaryingRate,
};
use crate::invalid::Invalid;
use crate::units::{Buffer, Bytes, Rate, Share, Span};

/// One direction of a subscriber's line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Line {
    /// Counts a packet with its framing.
    pub rate: Rate,
    /// Set where the file's `rate` is a table. The field `rate` is then its mean in the long run.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub varying: Option<VaryingRate>,
    /// Set where this stands for a shaper that has a `burst`: that, and its `peak_rate`.
    #[serde(skip)]
    #[schemars(skip)]
    pub burst: Option<(Bytes, Option<Rate>)>,
    /// What may wait, in packets, bytes, cells or time. Default: 1000 packets.
    #[serde(default)]
    pub buffer: Buffer,
    /// The share of packets that the medium loses at random.
    #[serde(default)]
    pub loss: Share,
    /// One-way delay of this direction, on top of the core's.
    #[serde(default)]
    pub delay: Span,
    /// The queue discipline.
    #[serde(default)]
    pub queue: QueueKind,
    /// Settings of the queues that aim for a delay, `cake` aside.
    #[serde(default)]
    pub aqm: Aqm,
    /// Settings of `cake`.
    #[serde(default)]
    pub cake: Cake,
    /// The classes of `priority`, `custom`, `wrr`, `cbq` and `atm`. A packet joins its first match.
    #[serde(default)]
    pub classes: Vec<Class>,
    /// Removes queued ACKs that a newer one makes redundant.
    #[serde(default)]
    pub ack_filter: AckFilterKind,
    /// How the `sad` filter treats duplicate ACKs.
    #[serde(default)]
    pub sad_duplicates: SadDuplicates,
    /// Restores filtered ACKs at the far end of the line.
    pub regenerator: Option<Regenerator>,
    /// Van Jacobson TCP/IP header compression.
    #[serde(default)]
    pub header_compression: bool,
    /// Drops what exceeds a rate. Counts IP bytes.
    pub policer: Option<Policer>,
    /// Tags frames that exceed their circuit's contract.
    pub tagging: Option<Tagging>,
    /// Shares the buffer between circuits.
    pub admission: Option<Admission>,
    /// A shaper ahead of the line's buffer: the ISP's going down, the subscriber's router going up.
    pub shaper: Option<Shaper>,
    /// The rate of the Ethernet port that feeds the line: the ISP's going down, the modem's going up.
    pub port: Option<Rate>,
    /// What may wait for that port. Default: 1000 packets.
    #[serde(default)]
    pub port_buffer: Buffer,
    /// The largest IP packet that it carries, in bytes. Default: no limit.
    pub mtu: Option<u16>,
    /// What the sender of a packet above `mtu` learns. Default: `icmp`.
    pub too_big: Option<TooBig>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TooBig {
    /// An ICMP message tells it the MTU (RFC 1191).
    Icmp,
    /// Nothing: the line is a black hole (RFC 2923).
    Silent,
}

/// Holds traffic below the line's rate, so that the queue forms where it is managed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Shaper {
    /// Counts a packet with the line's framing, as a well-set shaper does, or by `cake.overhead`.
    pub rate: Rate,
    /// Default: 1000 packets.
    #[serde(default)]
    pub buffer: Buffer,
    #[serde(default)]
    pub queue: QueueKind,
    #[serde(default)]
    pub aqm: Aqm,
    #[serde(default)]
    pub cake: Cake,
    #[serde(default)]
    pub classes: Vec<Class>,
    #[serde(default)]
    pub ack_filter: AckFilterKind,
    /// The depth of a token bucket that `rate` fills. While it holds tokens, packets go faster.
    pub burst: Option<Bytes>,
    /// The rate at which a `burst` leaves. Default: no limit.
    pub peak_rate: Option<Rate>,
}

impl Line {
    /// A constant rate behind a drop-tail buffer.
    pub fn plain(rate: Rate, buffer: Buffer) -> Self {
        Self { rate, buffer, ..Self::default() }
    }

    /// The MTU that senders learn of.
    pub fn told_mtu(&self) -> Option<u16> {
        self.mtu.filter(|_| self.too_big != Some(TooBig::Silent))
    }

    /// The MTU above which packets vanish with no word to the sender.
    pub fn silent_mtu(&self) -> Option<u16> {
        self.mtu.filter(|_| self.too_big == Some(TooBig::Silent))
    }

    /// The wait above which its queue signals congestion, if it manages its own delay.
    pub fn delay_target(&self) -> Option<Span> {
        match self.queue {
            QueueKind::Cake => Some(self.cake.tuning(self.rate).tolerated_wait()),
            queue => self.aqm.target_under(queue),
        }
    }

    /// Whether its AQM marks a packet that allows it, and does not drop it.
    pub fn marks(&self) -> bool {
        self.aqm.ecn.unwrap_or(self.queue.isolates_flows() || self.queue.is_dual())
    }

    pub fn check(&self) -> Result<(), Invalid> {
        self.check_as_shaper()?;
        self.cake.check_on_line().map_err(|fault| fault.within("cake"))
    }

    pub(crate) fn check_as_shaper(&self) -> Result<(), Invalid> {
        let positive = "a rate must be above zero";
        Invalid::unless(self.rate > Rate(0), "rate", positive)?;
        Invalid::unless(self.port != Some(Rate(0)), "port", positive)?;
        if let Some(shaper) = &self.shaper {
            shaper.check().map_err(|fault| fault.within("shaper"))?;
        }
        let applies = self.mtu.is_some() || self.too_big.is_none();
        Invalid::unless(applies, "too_big", "this has no effect without `mtu`")?;
        super::check_stages(self)
    }
}

impl Shaper {
    /// A shaper is a line of its own, with no loss and no delay.
    pub fn as_line(&self) -> Line {
        let Self { rate, buffer, queue, aqm, cake, classes, ack_filter, .. } = self.clone();
        let burst = self.burst.map(|bytes| (bytes, self.peak_rate));
        Line { rate, burst, buffer, queue, aqm, cake, classes, ack_filter, ..Line::default() }
    }

    /// How long a full bucket keeps up its peak rate, or that of a slower link after it.
    /// `None` if that is no faster than `rate`.
    pub fn boost_time(&self, link: Rate) -> Option<Span> {
        let peak = self.peak_rate.map_or(link, |peak| peak.min(link));
        let burst = self.burst.filter(|_| peak > self.rate)?;
        Some(Rate(peak.0 - self.rate.0).time_for(burst.0))
    }

    pub(crate) fn check(&self) -> Result<(), Invalid> {
        if let Some(peak) = self.peak_rate {
            Invalid::unless(
                self.burst.is_some(),
                "peak_rate",
                "this has no effect without `burst`",
            )?;
            Invalid::unless(peak >= self.rate, "peak_rate", "this must be at least `rate`")?;
        }
        self.check_burst(self.cake.ingress == Some(true))?;
        self.as_line().check_as_shaper()
    }

    pub(super) fn check_burst(&self, is_cake_ingress: bool) -> Result<(), Invalid> {
        let reason = "`cake` in ingress mode keeps to its rate, and lets no burst through";
        Invalid::unless(self.burst.is_none() || !is_cake_ingress, "burst", reason)
    }
}
