//! Whether a direction meets its contract.
//!
//! The loads bound the rate from both sides. `met` needs the lower bound to reach the figure, and
//! `missed` the upper one to fall short of it with nothing but the line to blame.

use linelab_diagnosis::Cause;
use linelab_model::framing::Coding;
use linelab_page::format::{percent, rate, time};

use super::context::Context;
use super::leg::Leg;
use super::overhead::largest_factor;
use super::reading::{Doubt, Reading};
use super::unseen::{fragments_bps, others_acks_bps};
use crate::contract::{Layer, Ruling, Verdict};
use crate::measurement::{Limit, Obstacle, Way};
use crate::settings::USUAL_TOLERANCE;

/// A line that is this close to the figure at the line layer was sold by its sync rate.
const SYNC_RATE: f64 = 0.99;
/// PTM takes this much more than any test can see.
const PTM: f64 = 65.0 / 64.0;

#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub leg: &'a Leg,
    pub way: &'a Way,
    pub reading: Option<&'a Reading>,
    /// What the other direction carried, if it was tested.
    pub reverse_bps: Option<f64>,
    pub context: &'a Context,
}

/// A rate at one layer.
struct Figure {
    layer: Layer,
    measured_bps: Option<f64>,
    at_least_bps: f64,
    at_most_bps: f64,
}

impl Trial<'_> {
    /// The line's rate over the IP rate.
    fn framing_factor(&self) -> Option<f64> {
        Some(self.way.line_rate_bps? / self.way.capacity_bps?)
    }

    fn figure(&self, layer: Layer) -> Figure {
        let factor = match layer {
            Layer::Goodput => Some(self.leg.payload_share(self.context)),
            Layer::Ip => Some(1.0),
            Layer::Line => self.framing_factor(),
        };
        let known = self.reading.zip(factor);
        let mut figure = Figure {
            layer,
            measured_bps: self.way.sustained_bps.zip(factor).map(|(bps, factor)| bps * factor),
            at_least_bps: known.map_or(0.0, |(it, factor)| it.at_least_bps * factor),
            at_most_bps: known.map_or(f64::INFINITY, |(it, factor)| it.at_most_bps * factor),
        };
        if layer == Layer::Goodput {
            // TCP may have had a boost.
            let best_bps = self.way.tcp.iter().map(|run| run.goodput_bps).reduce(f64::max);
            figure.measured_bps = best_bps.map(|bps| bps.min(figure.measured_bps.unwrap_or(bps)));
            figure.at_least_bps = figure.at_least_bps.min(best_bps.unwrap_or(0.0));
        }
        figure
    }

    /// Whether a shortfall at the IP layer may be laid to framing.
    fn allows_for_framing(&self) -> bool {
        let settings = &self.context.settings;
        settings.layer == Layer::Ip
            && !settings.fixed_layer
            && settings.tolerance.0 >= USUAL_TOLERANCE.0
    }

    /// The layer of the settings, or the line's where ATM or the like explains a shortfall.
    fn compared(&self, [sold_bps, required_bps]: [f64; 2]) -> Figure {
        let (figure, line) = (self.figure(self.context.settings.layer), self.figure(Layer::Line));
        let is_sync_rate = figure.at_least_bps < required_bps
            && self.allows_for_framing()
            && line.at_least_bps >= required_bps
            && line.measured_bps >= Some(SYNC_RATE * sold_bps);
        if is_sync_rate { line } else { figure }
    }

    pub fn falls_short(&self) -> bool {
        let contract = self.context.contract_bps(self.leg.direction);
        contract.is_some_and(|it| self.compared(it).measured_bps.is_some_and(|bps| bps < it[1]))
    }

    pub fn ruling(&self) -> Option<Ruling> {
        let contract @ [sold_bps, required_bps] = self.context.contract_bps(self.leg.direction)?;
        let figure = self.compared(contract);
        let is_reached = figure.at_least_bps >= required_bps;
        let doubt = match self.way.capacity_held_by {
            // So short a test may have seen no more than a policer's first burst.
            Some(Obstacle::DataCap) => Some("the data cap cut the test short".into()),
            _ if is_reached => self.doubt_of_success(required_bps),
            _ => self.doubt_of_failure(&figure, contract),
        };
        let verdict = match (&doubt, is_reached) {
            (Some(_), _) => Verdict::Inconclusive,
            (None, true) => Verdict::Met,
            (None, false) => Verdict::Missed,
        };
        let is_held_back = self.way.capacity_held_by.is_some_and(|it| it != Obstacle::DataCap);
        let mut reason = format!(
            "The {} is {}{}, against {} ({} less {})",
            figure.layer.name(),
            if is_held_back && verdict != Verdict::Missed { "at least " } else { "" },
            figure.measured_bps.map_or("unknown".into(), rate),
            rate(required_bps),
            rate(sold_bps),
            percent(self.context.settings.tolerance.0),
        );
        reason += &match (doubt, self.way.held_s) {
            (Some(doubt), _) => format!(", but {doubt}."),
            (None, Some(held_s)) if is_reached => format!(", and was held for {}.", time(held_s)),
            _ => ".".into(),
        };
        if figure.layer != self.context.settings.layer {
            reason += &format!(
                " That layer is compared because {} takes {} of it.",
                self.framing_in_words(),
                percent(1.0 - 1.0 / self.framing_factor().unwrap_or(1.0)),
            );
        }
        if let Some(boost) = self.way.boost.filter(|_| verdict == Verdict::Missed) {
            let (peak, lasts) = (rate(boost.peak_bps), time(boost.duration_s));
            reason += &format!(" The line gives {peak} only for its first {lasts}.");
        }
        if verdict == Verdict::Missed && self.way.hints.is_grant_limited {
            reason += " Far more was offered, and overflowed the buffer in which packets wait for their grant.";
        }
        if self.has(Cause::Mtu) {
            reason += " That is with packets that fit: larger ones vanish, and TCP stalls.";
        }
        let Figure { layer, measured_bps, .. } = figure;
        Some(Ruling {
            contract_bps: sold_bps,
            required_bps,
            measured_bps,
            verdict,
            reason,
            layer: Some(layer),
        })
    }

    fn has(&self, cause: Cause) -> bool {
        self.way.causes.iter().any(|it| it.cause == cause)
    }

    fn framing_in_words(&self) -> String {
        match (&self.context.settings.framing, self.way.overhead) {
            (Some(framing), _) => format!("the framing, {},", framing.name),
            (None, Some(found)) if found.coding == Coding::Atm => "ATM framing".into(),
            _ => "framing".into(),
        }
    }

    fn doubt_of_success(&self, required_bps: f64) -> Option<String> {
        if self.leg.is_cut_by_cap(self.context) {
            let held = time(self.way.held_s.unwrap_or(0.0));
            return Some(format!(
                "the data cap ended the load after {held}, which a boost can outlast. Raise the cap, or accept that with --quick"
            ));
        }
        if self.leg.is_cut_by_time(self.context) {
            return Some(format!(
                "the line was full for only {}, which a boost can outlast. Test again with --hold",
                time(self.way.held_s.unwrap_or(0.0))
            ));
        }
        let tcp_bps = self.way.tcp_limit_bps.filter(|&bps| bps < required_bps)?;
        Some(format!("that is with UDP: TCP loses packets above {}", rate(tcp_bps)))
    }

    fn doubt_of_failure(&self, figure: &Figure, contract: [f64; 2]) -> Option<String> {
        let (way, reading, required_bps) = (self.way, self.reading, contract[1]);
        let may_reach = figure.at_most_bps >= required_bps;
        let doubt = if figure.measured_bps.is_none() {
            "it could not be measured".into()
        } else if self.has(Cause::Wifi) {
            "this host is on a wireless link. Test by cable".into()
        } else if self.has(Cause::LanPort) {
            "that is all that an Ethernet port of its speed carries. Test from a faster port".into()
        } else if way.udp_limit_bps.is_some() && may_reach {
            "UDP is limited, and TCP shows only a lower bound".into()
        } else if let Some(obstacle) = way.capacity_held_by.filter(|_| way.udp_limit_bps.is_none())
        {
            match obstacle {
                Obstacle::SharedLoad => {
                    "other traffic shares the path. Test again when it is quiet".into()
                }
                _ => format!("the test was limited by {}", obstacle.name()),
            }
        } else if let Some([least, most]) = way.rate_range_bps.filter(|_| may_reach) {
            let (least, most) = (rate(least), rate(most));
            format!(
                "the rate moves between {least} and {most}. A history of tests would show how often it is reached"
            )
        } else if way.hints.is_grant_limited
            && (may_reach || self.doubt_of_framing(figure, contract).is_some())
        {
            "a small buffer sets that rate, and another load may get more. Enlarge it, and test again"
                .into()
        } else if let Some(doubt) = reading.and_then(|it| it.doubt) {
            match doubt {
                Doubt::Busy => "other traffic may share the path. Test again when it is quiet",
                Doubt::FairQueue => "the queue keeps flows apart, as a router's own shaper does. Turn SQM and other uploads off, and test again",
                Doubt::OnlyUdp => "only UDP was seen to meet that policer. Test from a nearer server, so that TCP is faster",
            }
            .into()
        } else if may_reach && figure.layer == Layer::Goodput {
            let line_is_clear = !matches!(
                way.limit,
                Limit::Core | Limit::AckPath | Limit::Loss | Limit::Buffer | Limit::Policer
            );
            let is_close = way.goodput_ceiling_bps < Some(required_bps)
                || figure.measured_bps >= Some(required_bps);
            (line_is_clear || is_close)
                .then(|| "the line has room for it, and is not shown at fault".into())?
        } else if may_reach {
            "the test cannot tell so small a difference from other traffic or its own error".into()
        } else if figure.at_most_bps + others_acks_bps(self.leg, self.reverse_bps, self.context)
            >= required_bps
        {
            "the other direction was busy, and its ACKs take a part of this one. Test again when it is quiet"
                .into()
        } else if figure.at_most_bps + fragments_bps(self.leg, self.context) >= required_bps {
            "each grant of a PON cuts a packet in two, and the second header may take the rest"
                .into()
        } else {
            return self.doubt_of_framing(figure, contract);
        };
        Some(doubt)
    }

    fn doubt_of_framing(
        &self,
        figure: &Figure,
        [sold_bps, required_bps]: [f64; 2],
    ) -> Option<String> {
        let is_stated = self.context.settings.framing.is_some();
        let is_atm = self.way.overhead.is_some_and(|it| it.coding == Coding::Atm);
        let unseen = if is_stated || is_atm { 1.0 } else { PTM };
        let most = match self.framing_factor() {
            Some(factor) if self.way.overhead.is_some_and(|it| it.bytes < 4) => factor,
            Some(factor) => factor * unseen,
            // Ahead of a policer, the line has passed more than was sold.
            None if self.way.policer.is_some() && self.way.hints.peak_bps > sold_bps => 1.0,
            None => {
                // A burst, or the other direction, may show the line to be too fast for ATM.
                let seen_bps = self.way.hints.peak_bps.max(self.reverse_bps.unwrap_or(0.0));
                largest_factor(self.leg.packet_bytes, figure.at_most_bps.max(seen_bps))
            }
        };
        if figure.layer == Layer::Line {
            return (figure.at_most_bps * unseen >= required_bps)
                .then(|| "a line code that no test can see may take the difference".into());
        }
        // The tolerance is there for light framing, which then excuses only a line sold by its rate.
        let is_light = most * (1.0 - USUAL_TOLERANCE.0) <= PTM;
        let least_bps = if is_light { SYNC_RATE * sold_bps } else { required_bps };
        (self.allows_for_framing() && figure.at_most_bps * most >= least_bps).then(|| {
            match self.way.line_rate_bps {
                Some(bps) => format!(
                    "with {} the line rate is {}. Ask at which layer the contract counts, and give it as --layer",
                    self.framing_in_words(),
                    rate(bps)
                ),
                None => "framing could take the difference. State it with --framing".into(),
            }
        })
    }
}
