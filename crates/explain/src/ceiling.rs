//! From a group's life to the figures that `explain` gives for each of its flows.

use linelab_model::config::{Traffic, Transfers};
use linelab_model::topology::Role;

use crate::causes;
use crate::explanation::{Bound, FlowCeiling};
use crate::limit::Cause;
use crate::obstacles::{Kind, Obstacle};
use crate::outlook::Outlook;
use crate::tcp::Limits;
use crate::timeline::Life;

/// A buffer, a bucket or a wait that costs less than this share sets no bound.
const NEGLIGIBLE: f64 = 0.02;

/// `cause` is its first.
pub fn of(outlook: &Outlook, life: &Life, cause: Option<Cause>) -> FlowCeiling {
    let Outlook { layout, group, held } = *outlook;
    let steady = life.followed_bps.unwrap_or(life.mean_goodput(group));
    let mut flow = FlowCeiling {
        kind: group.flow.kind,
        direction: group.flow.direction,
        rtt_s: outlook.idle_rtt(),
        ..FlowCeiling::default()
    };
    if matches!(group.flow.traffic, Traffic::Ping { .. }) {
        return flow;
    }
    (flow.ceiling_bps, flow.steady_bps, flow.expected_bps) =
        (Some(steady), Some(steady), Some(steady));
    (flow.cause, flow.limit) = (cause, cause.map(Cause::limit));
    // Datagrams take what they want before TCP, so what is left over is no bound on them.
    if group.tcp().is_some() || cause.is_some() {
        flow.bounds = bounds(outlook);
    }
    if let Some(tcp) = group.tcp() {
        let (asymmetry, needed) = causes::ack_figures(layout, group);
        (flow.asymmetry, flow.ack_rate_needed_bps) = (Some(asymmetry), Some(needed));
        let open = outlook.open().share() * group.useful_bits();
        flow.window_needed_bytes = Some(open * layout.limited_cycle(group, tcp) / 8.0);
    }
    let usual = held.goodput(group);
    if steady == 0.0 || usual == 0.0 || life.followed_bps.is_some() {
        return flow;
    }
    let (all, change) = (outlook.all(), steady / usual);
    match group.flow.traffic {
        Traffic::Tcp { transfers: Transfers::Repeated { sizes, .. }, .. } => {
            flow.completion_s = Some(outlook.completion(&all, sizes.mean().0));
            return flow;
        }
        Traffic::Tcp { .. } => {
            let mean = Limits { rate: all.rate * change, ..all };
            flow.expected_bps = Some(outlook.expected(&mean));
            flow.completion_s = group.flow.size().map(|size| outlook.completion(&mean, size.0));
        }
        _ => {
            flow.completion_s =
                group.flow.size().map(|size| 8.0 * size.0 as f64 / steady + flow.rtt_s / 2.0)
        }
    }
    if let (Some(Cause::SlowStart), Some(size), Some(time)) =
        (cause, group.flow.size(), flow.completion_s)
    {
        let goodput_bps = 8.0 * size.0 as f64 / time;
        flow.bounds.insert(0, Bound { cause: Cause::SlowStart, goodput_bps, medium: None });
        flow.ceiling_bps = Some(goodput_bps);
    }
    flow
}

/// What each cause allows in the long run, lowest first.
fn bounds(outlook: &Outlook) -> Vec<Bound> {
    let Outlook { layout, group, held } = *outlook;
    let (open, all) = (outlook.open(), outlook.all());
    let bound = |obstacle: &Obstacle| {
        let beside = match obstacle.kind {
            Kind::AcksWait => Limits { window: all.window, ..open },
            _ if obstacle.is_storage() => open,
            _ => Limits::NONE,
        };
        let goodput_bps = outlook.steady(&beside.and(obstacle.limits));
        let costs = goodput_bps < (1.0 - NEGLIGIBLE) * outlook.steady(&beside);
        let suspect = causes::suspect_of(outlook, obstacle);
        let role = if suspect.is_class() { Role::Shaper } else { layout.hops[obstacle.hop].role };
        let cause = Cause::of(&suspect.sign, Some(role))?;
        let medium = match role {
            Role::SharedMedium(name) if cause == Cause::Pon => Some(name),
            _ => None,
        };
        costs.then_some(Bound { cause, goodput_bps, medium })
    };
    let mut bounds: Vec<Bound> = held.obstacles.iter().filter_map(bound).collect();
    let blockage = group.subscriber.blockage(group.flow);
    bounds.extend(blockage.map(|it| Bound { cause: it.into(), goodput_bps: 0.0, medium: None }));
    bounds.sort_by(|a, b| a.cause.cmp(&b.cause).then(a.goodput_bps.total_cmp(&b.goodput_bps)));
    bounds.dedup_by_key(|bound| bound.cause);
    bounds.sort_by(|a, b| a.goodput_bps.total_cmp(&b.goodput_bps));
    bounds
}
