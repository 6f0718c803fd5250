//! Causes that agree with the goodput that the fluid gives, where the steady state's is another.

use linelab_diagnosis::thresholds::{ENOUGH, NEARLY_ENOUGH};
use linelab_diagnosis::{Confidence, Sign};

use super::signs;
use super::suspect::{Next, Suspect};
use super::transfer::fills_line;
use crate::obstacles::{Kind, Obstacle};
use crate::outlook::Outlook;

pub fn reconcile(outlook: &Outlook, suspects: &mut Vec<Suspect>, goodput_bps: f64) {
    let (line, steady) = (outlook.steady(&outlook.line()), outlook.expected(&outlook.all()));
    let is_line =
        |it: &Suspect| matches!(it.sign, Sign::Full { .. }) && it.spot == signs::own_line(outlook);
    let is_beside_rate = |it: &Suspect| {
        matches!(it.sign, Sign::QueueDelay { .. } | Sign::Boost(_) | Sign::VaryingRate { .. })
    };
    if goodput_bps >= ENOUGH * line {
        suspects.retain(is_beside_rate);
        if suspects.first().is_none_or(|it| matches!(it.sign, Sign::QueueDelay { .. })) {
            suspects.insert(0, fills_line(outlook, goodput_bps, false));
        }
    } else if let Some(first) = suspects.first_mut().filter(|it| is_line(it)) {
        let named = meeting(outlook).filter(|_| goodput_bps < NEARLY_ENOUGH * line);
        let suspect =
            named.map_or(fills_line(outlook, goodput_bps, false), |it| signs::of(outlook, it));
        *first = Suspect { confidence: Confidence::Possible, ..suspect };
    }
    if goodput_bps.min(steady) < NEARLY_ENOUGH * goodput_bps.max(steady) {
        for suspect in suspects {
            suspect.confidence = suspect.confidence.min(Confidence::Likely);
            suspect.next = suspect.next.map(|_| Next::Rough);
        }
    }
}

/// Where other traffic slows it: its ACKs' longest wait, or else the hop that is most used by others.
fn meeting<'a>(outlook: &Outlook<'a>) -> Option<&'a Obstacle> {
    let Outlook { group, held, .. } = *outlook;
    let waits = held.obstacles.iter().filter(|it| it.kind == Kind::AcksWait);
    let used = |it: &&Obstacle| {
        let company = group.data.iter().zip(&held.company).find(|(at, _)| at.hop == it.hop);
        company.map_or(0.0, |(_, it)| it.own.0 + it.neighbours.0)
    };
    let rivals = held.obstacles.iter().filter(|it| matches!(it.kind, Kind::Rivals { .. }));
    let rivals = rivals.filter(|it| used(it) > 0.0).max_by(|a, b| used(a).total_cmp(&used(b)));
    waits.max_by(|a, b| a.limits.wait.total_cmp(&b.limits.wait)).or(rivals)
}
