//! Causes that agree with the goodput that the fluid gives, where the steady state's is another.

use linelab_diagnosis::thresholds::{ENOUGH, GAIN, NEARLY_ENOUGH};
use linelab_diagnosis::{Confidence, Sign};

use super::shortfall::shortfall;
use super::signs;
use super::suspect::{Next, Suspect};
use super::transfer::{ROUGH, ROUGHLY_ENOUGH, fills_line};
use crate::obstacles::{self, Kind};
use crate::outlook::Outlook;

/// `goodput` is one flow's.
pub fn reconcile(outlook: &Outlook, suspects: &mut Vec<Suspect>, goodput: f64) {
    let (line, steady) = (outlook.steady(&outlook.line()), outlook.expected(&outlook.all()));
    let own_line = signs::own_line(outlook);
    let is_beside_rate = |it: &Suspect| {
        matches!(it.sign, Sign::QueueDelay { .. } | Sign::Boost(_) | Sign::VaryingRate { .. })
    };
    let are_rough = suspects.iter().all(|it| it.confidence == Confidence::Possible);
    if goodput >= if are_rough { ROUGHLY_ENOUGH } else { ENOUGH } * line {
        suspects.retain(is_beside_rate);
        if suspects.first().is_none_or(|it| matches!(it.sign, Sign::QueueDelay { .. })) {
            suspects.insert(0, fills_line(outlook, goodput, false));
        }
    } else if let Some(first) = suspects.first_mut().filter(|it| it.is_full_at(own_line)) {
        *first = shortfall(outlook, goodput);
    }
    if let [first, second, ..] = &mut suspects[..]
        && matches!(first.sign, Sign::Competing { .. } | Sign::Shared { .. })
        && matches!(second.sign, Sign::Loss { .. })
        && is_weak(outlook)
    {
        std::mem::swap(first, second);
    }
    let differs = goodput.min(steady) < NEARLY_ENOUGH * goodput.max(steady);
    // Formulas that are out by more than any rough one have missed what matters most.
    let is_missed = goodput < steady / (ROUGH * ROUGH);
    let together = outlook.held.copies * goodput;
    for suspect in suspects {
        let is_outdone = matches!(suspect.next, Some(Next::At(bps)) if bps < GAIN * together);
        if differs || is_outdone {
            suspect.confidence = suspect.confidence.min(Confidence::Likely);
            suspect.next = suspect.next.map(|_| Next::Rough);
        }
        if is_missed && !is_beside_rate(suspect) {
            suspect.confidence = Confidence::Possible;
        }
        // A bucket that still has tokens passes more than its rate.
        if let Sign::Full { goodput_bps, .. } = &mut suspect.sign {
            *goodput_bps = goodput_bps.max(together);
        }
    }
}

/// Whether it would get less than an equal share even alone. Rivals then only take what it leaves.
fn is_weak(outlook: &Outlook) -> bool {
    let Outlook { group, held, .. } = *outlook;
    let others = held.obstacles.iter().filter(|it| !matches!(it.kind, Kind::Rivals { .. }));
    let flows = held.grants[..group.data.len()].iter().map(|it| it.flows).fold(1.0, f64::max);
    flows * outlook.steady(&obstacles::together(others))
        < held.copies * outlook.steady(&outlook.line())
}
