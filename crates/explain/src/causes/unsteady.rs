//! Rates that do not hold: a boost, a rate that varies, and a sender that pauses.

use linelab_diagnosis::thresholds::{BOOST_S, CLEAR_GAIN, ENOUGH, GAIN};
use linelab_diagnosis::{Boost, Confidence, Sign, varying_rates};

use super::signs::own_line;
use super::suspect::{Spot, Suspect};
use crate::obstacles::{Kind, Obstacle, together};
use crate::outlook::Outlook;
use crate::path::Passage;

/// A sender's pauses, beside the faults that `others` finds in the time that it sends.
pub fn with_pauses(outlook: &Outlook, others: fn(&Outlook) -> Vec<Suspect>) -> Vec<Suspect> {
    let mut suspects = others(outlook);
    let Some(chunks) = outlook.group.chunks else { return suspects };
    let goodput = outlook.expected(&outlook.all());
    let time_share = chunks.pause_s * goodput / (8.0 * chunks.bytes);
    if time_share <= 1.0 - ENOUGH {
        return suspects;
    }
    // Each chunk's ramp is the pauses' doing.
    suspects.retain(|it| match it.sign {
        Sign::SlowStart { .. } | Sign::Application { .. } => false,
        _ => !it.is_full_at(own_line(outlook)),
    });
    let active = 1.0 - time_share;
    let part_of_line = goodput / active / outlook.steady(&outlook.line());
    let leads = suspects.is_empty() || active <= part_of_line.max(0.5);
    let pauses = Suspect::new(Sign::Pauses { time_share }, Spot::Sender, Confidence::Likely);
    suspects.insert(usize::from(!leads), pauses);
    suspects
}

/// Each takes the place of the suspect that its hop is full, or else follows the faults.
pub fn add(outlook: &Outlook, suspects: &mut Vec<Suspect>) {
    let Outlook { layout, group, .. } = *outlook;
    let is_senders =
        |it: &Suspect| matches!(it.sign, Sign::Application { .. } | Sign::Pauses { .. });
    if suspects.first().is_none_or(is_senders) {
        return;
    }
    for at in &group.data {
        let Some(sign) = boost(outlook, at).or_else(|| varying(outlook, at)) else { continue };
        let spot = Spot::Element(layout.hops[at.hop].element);
        let is_replaced = |it: &Suspect| it.is_full_at(own_line(outlook)) || it.is_full_at(spot);
        let place = suspects.iter().position(is_replaced).unwrap_or(suspects.len());
        suspects.retain(|it| !is_replaced(it));
        suspects.insert(place, Suspect::new(sign, spot, Confidence::Likely));
    }
}

/// What the hop's own rate leaves all copies of the flow.
fn goodput(outlook: &Outlook, at: &Passage) -> f64 {
    let capacity = outlook.held.situation(outlook.layout, outlook.group).capacity(at);
    capacity * outlook.group.useful_bits()
}

/// The transfer gets more than the hop sustains.
fn boost(outlook: &Outlook, at: &Passage) -> Option<Sign> {
    let Outlook { layout, group, held } = *outlook;
    let hop = &layout.hops[at.hop];
    let (bytes, sustained_bps) = (hop.burst_bytes()?, goodput(outlook, at));
    let rates = together(held.obstacles.iter().filter(|it: &&Obstacle| it.kind == Kind::Rate));
    let peak_bps = held.copies * rates.boost.map_or(rates.rate, |it| it.rate) * group.useful_bits();
    let lasts_s = 8.0 * bytes / hop.capacity * sustained_bps / (peak_bps - sustained_bps);
    let expected = held.copies * outlook.expected(&outlook.all());
    // With no end to the time, the mean says nothing of its beginning.
    let is_felt = match layout.end(group).is_finite() || group.flow.size().is_some() {
        true => expected >= GAIN * sustained_bps,
        false => {
            let is_deep = 8.0 * bytes >= BOOST_S * hop.capacity;
            is_deep && expected >= ENOUGH * sustained_bps && peak_bps >= GAIN * sustained_bps
        }
    };
    let boost = Boost { peak_bps, sustained_bps, bytes: Some(bytes), lasts_s: Some(lasts_s) };
    (is_felt && peak_bps > sustained_bps).then_some(Sign::Boost(boost))
}

/// At its least, the hop holds the transfer back.
fn varying(outlook: &Outlook, at: &Passage) -> Option<Sign> {
    let Outlook { layout, group, held } = *outlook;
    let hop = &layout.hops[at.hop];
    let varying = hop.medium.varying_rate()?;
    let [from, to] = layout.ages(group).map(|age| group.start() + age);
    let rates: Vec<f64> = match to.is_finite() {
        true => varying_rates(varying, from..to).collect(),
        false => varying.range().map(|it| it.as_bps()).into(),
    };
    let mean_bps = goodput(outlook, at);
    let goodputs = rates.iter().map(|bps| mean_bps * bps / hop.rate.as_bps());
    let least_bps = goodputs.clone().fold(f64::INFINITY, f64::min);
    let most_bps = goodputs.fold(0.0, f64::max);
    let binds = ENOUGH * least_bps < held.copies * held.goodput(group);
    let sign = Sign::VaryingRate { least_bps, most_bps, mean_bps: Some(mean_bps) };
    (binds && most_bps >= CLEAR_GAIN * least_bps).then_some(sign)
}
