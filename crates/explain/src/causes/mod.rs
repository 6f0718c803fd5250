//! Which of a flow's obstacles matter, in what order, and how sure that is.

mod cure;
mod followed;
mod shortfall;
mod signs;
mod stream;
mod suspect;
mod transfer;
mod unsteady;

pub use followed::reconcile;
pub use signs::{ack_figures, of as suspect_of};
pub use suspect::{Spot, Suspect};

use linelab_diagnosis::thresholds::is_bloated;
use linelab_diagnosis::{Confidence, Sign};

use crate::outlook::Outlook;

/// What limits the rate, tightest first, and then a queue that delays far more than it needs to.
pub fn of(outlook: &Outlook) -> Vec<Suspect> {
    let Outlook { layout, group, .. } = *outlook;
    if let Some((way, mtu)) = group.exceeded_mtu {
        let (sign, spot) = (Sign::Mtu { bytes: Some(mtu.into()) }, signs::line(layout, group, way));
        return vec![Suspect::new(sign, spot, Confidence::Sure)];
    }
    if let Some(blockage) = group.subscriber.blockage(group.flow) {
        return vec![signs::of_blockage(outlook, blockage)];
    }
    let mut suspects = match group.tcp() {
        Some(_) => unsteady::with_pauses(outlook, transfer::suspects),
        None => stream::suspects(outlook),
    };
    unsteady::add(outlook, &mut suspects);
    let waits = group.data.iter().chain(&group.acks).zip(&outlook.held.grants);
    let (added_s, idle_s) = (waits.clone().map(|(_, it)| it.wait).sum(), outlook.idle_rtt());
    if let Some((at, _)) = waits.max_by(|a, b| a.1.wait.total_cmp(&b.1.wait))
        && is_bloated(added_s, idle_s)
    {
        // The mean of a queue is known to about a factor of two.
        let is_clear = is_bloated(added_s / 2.0, idle_s);
        let confidence = if is_clear { Confidence::Likely } else { Confidence::Possible };
        let spot = Spot::Element(layout.hops[at.hop].queue_element);
        suspects.push(Suspect::new(Sign::QueueDelay { added_s, idle_s }, spot, confidence));
    }
    suspects
}

/// The same, for a stretch that is only a part of the flow's life.
pub fn for_a_time(outlook: &Outlook) -> Vec<Suspect> {
    let doubted = |it: Suspect| Suspect { confidence: it.confidence.min(Confidence::Likely), ..it };
    of(outlook).into_iter().map(doubted).collect()
}
