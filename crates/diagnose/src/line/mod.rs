//! From the flows of one line to the evidence of each transfer, and so to its causes.

mod bottleneck;
mod bucket;
mod capacity;
mod group;
mod losses;
mod passage;
mod periods;
mod rates;
mod sharing;
mod spacing;
mod statistics;
mod timeline;
mod verdict;

use linelab_capture::{Flow, Stretch};

use bottleneck::Bottleneck;
use passage::Arrivals;
use periods::Course;
use verdict::Surroundings;
pub use verdict::Verdict;

/// A transfer of less is listed, but not judged.
pub const MIN_BYTES: u64 = 10_000;
/// How finely the load of a line is followed.
const LOAD_STEP_S: f64 = 0.0002;

/// Gives each flow to `take`, with its verdict if it is large enough to have one.
pub fn judge(stretch: &Stretch, mut take: impl FnMut(&Flow, Option<&Verdict>)) {
    let ways = [false, true]
        .map(|down| stretch.flows.iter().filter(|it| it.goes_down == down).collect::<Vec<&Flow>>());
    let bytes = |flows: &[&Flow]| flows.iter().map(|it| it.counts.bytes).sum::<u64>();
    for (way, flows) in ways.iter().enumerate() {
        if bytes(flows) < MIN_BYTES {
            flows.iter().for_each(|flow| take(flow, None));
            continue;
        }
        let (large, small): (Vec<_>, Vec<_>) = group::groups(flows).into_iter().partition(|it| {
            it.largest().has_acks
                && bytes(&it.flows) >= MIN_BYTES
                && it.end_s > it.start_s
                && it.packets() > 1
        });
        small.iter().flat_map(|it| &it.flows).for_each(|flow| take(flow, None));
        let others = &stretch.others[way];
        let has_company = large.len() + small.len() > 1 || !others.is_empty();
        let load = has_company.then(|| Arrivals::of(flows, others, LOAD_STEP_S));
        let transfers: Vec<_> = (large.into_iter())
            .map(|group| {
                let course = Course::of(&group, load.as_ref());
                (group, course)
            })
            .collect();
        let bottleneck = Bottleneck::of(flows, &transfers, others.iter().map(|it| it.1).sum());
        let reverse = Arrivals::of(&ways[1 - way], &stretch.others[1 - way], 10.0 * LOAD_STEP_S);
        let around = Surroundings::new(&bottleneck, flows, &reverse);
        for (group, course) in transfers {
            let verdict = Verdict::of(&group, course, &around);
            group.flows.iter().for_each(|flow| take(flow, Some(&verdict)));
        }
    }
}
