//! Why datagrams are lost. They do not slow down, so their loss is what there is to explain.

use linelab_diagnosis::thresholds::{ENOUGH, STREAM_LOSS};
use linelab_diagnosis::{Confidence, Sign};
use linelab_model::config::FlowKind;

use super::signs;
use super::suspect::{Spot, Suspect};
use crate::obstacles::{Kind, Obstacle};
use crate::outlook::Outlook;
use crate::path::Group;

pub fn suspects(outlook: &Outlook) -> Vec<Suspect> {
    let Outlook { layout, group, held } = *outlook;
    // Each with the share of the packets that it loses.
    let mut ranked: Vec<(f64, Suspect)> = Vec::new();
    let is_ping = group.flow.kind == FlowKind::Ping;
    let way = group.flow.direction;
    for way in [way, way.reverse()].into_iter().take(1 + usize::from(is_ping)) {
        let (share, spot) = (group.subscriber.line(way).loss.0, signs::line(layout, group, way));
        ranked.push((share, Suspect::new(Sign::Loss { share }, spot, Confidence::Sure)));
    }
    if !is_ping {
        ranked.extend(under_load(outlook));
    }
    ranked.retain(|it| it.0 >= STREAM_LOSS);
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    if ranked.is_empty() && !is_ping {
        if let Some(suspect) = beside_acks(outlook) {
            return vec![suspect];
        }
        let sign = Sign::Application { offered_bps: Some(held.copies * group.offered_bps) };
        // Beside TCP, only a run tells how many datagrams meet a full buffer.
        let confidence =
            if held.dropped(group) > 0.0 { Confidence::Possible } else { Confidence::Likely };
        return vec![Suspect::new(sign, Spot::Sender, confidence)];
    }
    ranked.into_iter().map(|it| it.1).collect()
}

fn under_load(outlook: &Outlook) -> Option<(f64, Suspect)> {
    let Outlook { layout, group, held } = *outlook;
    let excess = 1.0 - held.rate / group.offered_packets();
    let loss = 1.0 - (1.0 - excess) * (1.0 - held.dropped(group));
    let least = |kind: fn(&Obstacle) -> bool| {
        held.obstacles
            .iter()
            .filter(|it| kind(it))
            .min_by(|a, b| a.limits.rate.total_cmp(&b.limits.rate))
    };
    let alone = least(|it| it.kind == Kind::Rate)?;
    if alone.limits.rate < group.offered_packets() && held.rate >= ENOUGH * alone.limits.rate {
        // ACKs do not give way to it as data does.
        let crosses = |it: &&Group| it.acks.iter().any(|at| at.hop == alone.hop);
        let needed = |it: &Group| signs::ack_figures(layout, it).1;
        let acks_bps = layout.groups.iter().filter(crosses).map(needed).fold(0.0, f64::max);
        let is_shared = acks_bps >= (1.0 - ENOUGH) * layout.hops[alone.hop].capacity;
        let confidence = if is_shared { Confidence::Possible } else { Confidence::Sure };
        return Some((loss, Suspect { confidence, ..signs::of(outlook, alone) }));
    }
    let crowded = if excess >= STREAM_LOSS {
        least(Obstacle::is_rate)?.hop
    } else {
        group.data.iter().zip(&held.grants).max_by(|a, b| a.1.loss.total_cmp(&b.1.loss))?.0.hop
    };
    let mut suspect = rivals_at(outlook, crowded)?;
    if let Sign::Shared { loss: lost, .. } | Sign::Competing { loss: lost, .. } = &mut suspect.sign
    {
        *lost = Some(loss);
    }
    if loss < 2.0 * STREAM_LOSS {
        suspect.confidence = Confidence::Possible;
    }
    Some((loss, suspect))
}

/// ACKs ignore drops too, so a queue that they keep full drops datagrams. Only a run tells how many.
fn beside_acks(outlook: &Outlook) -> Option<Suspect> {
    let mut hops = outlook.group.data.iter().zip(&outlook.held.grants);
    let (at, _) = hops.find(|(_, it)| !it.is_behind_data && it.wait >= it.depth.min(it.full))?;
    Some(Suspect { confidence: Confidence::Possible, ..rivals_at(outlook, at.hop)? })
}

fn rivals_at(outlook: &Outlook, hop: usize) -> Option<Suspect> {
    let mut here = outlook.held.obstacles.iter().filter(|it| it.hop == hop);
    here.find(|it| matches!(it.kind, Kind::Rivals { .. })).map(|it| signs::of(outlook, it))
}
