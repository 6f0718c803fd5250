//! What may keep a flow short of its line, when no cure gains anything by the formulas.

use linelab_diagnosis::thresholds::{ACKS_WAIT, ENOUGH, NEARLY_ENOUGH};
use linelab_diagnosis::{Confidence, Sign};
use linelab_page::format::rate;

use super::signs;
use super::suspect::{Spot, Suspect};
use super::transfer::fills_line;
use crate::obstacles::{Kind, Obstacle};
use crate::outlook::Outlook;

pub fn shortfall(outlook: &Outlook, goodput: f64) -> Suspect {
    Suspect { confidence: Confidence::Possible, ..guess(outlook, goodput) }
}

/// The obstacle that costs most in the long run, or else the first that is large enough to matter.
fn guess(outlook: &Outlook, goodput: f64) -> Suspect {
    let (Outlook { layout, group, held }, line) = (*outlook, outlook.steady(&outlook.line()));
    if goodput >= NEARLY_ENOUGH * line {
        return fills_line(outlook, goodput, false);
    }
    let situation = held.situation(layout, group);
    let matters = |it: &&Obstacle| match it.kind {
        Kind::AcksFill => {
            let mut here = situation.acks().filter(|(at, _)| at.hop == it.hop);
            here.any(|(_, grant)| grant.share * group.useful_bits() < line)
        }
        Kind::AcksWait => it.limits.wait >= ACKS_WAIT * (outlook.idle_rtt() + it.limits.wait),
        Kind::Rivals { .. } => {
            let mut here = group.data.iter().zip(&held.company).filter(|(at, _)| at.hop == it.hop);
            here.any(|(_, others)| others.own.0 + others.neighbours.0 >= 1.0 - ENOUGH)
        }
        Kind::Buffer => it.limits.queue < it.limits.queue_rate * outlook.idle_rtt() / 2.0,
        _ => false,
    };
    let lasting = |it: &Obstacle| {
        let beside = if it.is_storage() { outlook.open() } else { outlook.line() };
        let left = outlook.steady(&beside.and(it.limits));
        (left < ENOUGH * outlook.steady(&beside)).then_some(left)
    };
    let costly = held.obstacles.iter().filter_map(|it| Some((it, lasting(it)?)));
    let tightest = costly.min_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0);
    match tightest.or(held.obstacles.iter().find(matters)) {
        Some(obstacle) => signs::of(outlook, obstacle),
        None => {
            let wanted = format!(
                "It stays short of the {} that its line carries, and no \
                 formula says why. `linelab run` would decide.",
                rate(held.copies * line)
            );
            Suspect::new(Sign::Unknown { wanted }, Spot::Unknown, Confidence::Possible)
        }
    }
}
