//! What a group of flows gets, in a plain sentence.

use linelab_diagnosis::thresholds::ENOUGH;
use linelab_diagnosis::{Cause, Confidence};
use linelab_page::format::{count, printable, rate, time};

use crate::explanation::FlowCeiling;
use crate::obstacles::Kind;
use crate::outlook::Outlook;
use crate::path::Group;
use crate::share::Bias;

/// It speaks for so many `flows`, and ends with the evidence of their first cause.
pub fn of(outlook: &Outlook, flow: &FlowCeiling, flows: usize) -> String {
    let Outlook { layout, group, held } = *outlook;
    let subscribers = &layout.scenario.subscribers;
    let mut name = format!("`{}`", printable(&group.flow.group));
    if subscribers.last().is_some_and(|last| last.group != subscribers[0].group) {
        name += &format!(" at `{}`", printable(&group.subscriber.group));
    }
    if let Some(blockage) = group.subscriber.blockage(group.flow) {
        return format!("Nothing of {name} arrives: {blockage}.");
    }
    if let (Some(_), Some(first)) = (group.exceeded_mtu, flow.causes.first()) {
        return format!("Nothing of {name} arrives. {}", first.evidence);
    }
    if flows > 1 {
        name = format!("Each of the {} flows of {name}", count(flows as u64));
    }
    let (steady, expected) =
        (flow.steady_bps.unwrap_or_default(), flow.expected_bps.unwrap_or_default());
    let first = flow.causes.first();
    let how = if first.is_some_and(|it| it.confidence == Confidence::Sure) { "" } else { "about " };
    let mut outcome = match (group.flow.size(), flow.completion_s) {
        (Some(bytes), Some(completion)) => {
            format!(
                "takes {how}{} for {bytes}, and a long transfer would get {}",
                time(completion),
                rate(steady)
            )
        }
        _ if group.chunks.is_some() => format!("gets about {}", rate(expected)),
        _ if ENOUGH * expected > steady => format!(
            "gets about {} in the time that is measured, and {} in the long run",
            rate(expected),
            rate(steady)
        ),
        _ if expected < ENOUGH * steady => {
            format!(
                "gets about {} in the time that is measured, on its way to {}",
                rate(expected),
                rate(steady)
            )
        }
        _ => format!("gets {how}{}", rate(steady)),
    };
    let comes_and_goes =
        |it: &Group| it.start() > 0.0 || it.flow.stop.is_some() || it.flow.size().is_some();
    let usual = held.goodput(group) * crate::connections::of(group.flow) as f64;
    if layout.groups.iter().any(comes_and_goes) && usual.min(steady) < ENOUGH * usual.max(steady) {
        outcome += " as other flows come and go";
    }
    let evidence = first.map_or(String::new(), |it| format!(" {}", it.evidence));
    let is_crowded =
        first.is_some_and(|it| matches!(it.cause, Cause::CompetingFlows | Cause::Shared));
    let unequal = is_crowded.then(|| unequal_shares(outlook)).flatten().unwrap_or_default();
    let is_full = first.is_some_and(|it| it.cause == Cause::Line);
    let pace = is_full.then(|| pace(outlook)).flatten().unwrap_or_default();
    format!("{name} {outcome}.{evidence}{unequal}{pace}")
}

/// What is slower than the line, but by too little to be a fault.
fn pace(outlook: &Outlook) -> Option<String> {
    let rates = outlook.held.obstacles.iter().filter(|it| it.kind == Kind::Rate);
    let slowest = rates.min_by(|a, b| a.limits.share().total_cmp(&b.limits.share()))?;
    let hop = &outlook.layout.hops[slowest.hop];
    let (bps, label) = (rate(hop.rate.as_bps()), hop.role.label(hop.direction));
    let is_slower = slowest.limits.share() < outlook.line().rate;
    is_slower.then(|| format!(" The {bps} {label} sets its pace."))
}

/// Why the flows in its queue do not get the same, if they do not.
fn unequal_shares(outlook: &Outlook) -> Option<&'static str> {
    let (_, grant) = outlook.held.situation(outlook.layout, outlook.group).narrowest();
    Some(match grant.bias? {
        Bias::Bbr => " The shares are not equal: BBR does not back off for loss, as the others do.",
        Bias::Growth => {
            " The shares are not equal: round trips, starts or congestion controls differ."
        }
    })
}
