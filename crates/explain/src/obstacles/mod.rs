//! All that stands in the way of one flow, given what each hop grants it.

mod acks;
mod bursts;
mod obstacle;
mod situation;

pub use obstacle::{Kind, Obstacle, together};
pub use situation::Situation;

use crate::tcp::{Bucket, Limits, control, ends};

pub fn all(situation: &Situation) -> Vec<Obstacle> {
    let Situation { layout, group, connection, .. } = *situation;
    let mut found = Vec::new();
    for (at, grant) in situation.data() {
        let policer = layout.hops[at.hop].policer.filter(|_| connection.is_some());
        let limits = |rate| match policer {
            Some(_) => {
                Limits { bucket: Some(Bucket { rate, size: f64::INFINITY }), ..Limits::NONE }
            }
            None => Limits { boost: situation.boost(at, rate), ..Limits::of_rate(rate) },
        };
        let alone = situation.capacity(at) / situation.copies;
        found.push(Obstacle::at(at.hop, Kind::Rate, limits(alone)));
        found.push(Obstacle::at(at.hop, Kind::Rivals { share: grant.share }, limits(grant.rate)));
    }
    let Some(connection) = connection else { return found };
    let (tcp, line) = (connection.tcp, layout.line(&group.data).hop);
    let buffers = group.buffers(tcp);
    let (each_round, end) = buffers.each_round();
    let window_rate = ends::rate(tcp, each_round, layout.limited_cycle(group, tcp));
    let (window, reach) = (buffers.largest(), buffers.reach());
    let window = Limits { window, window_rate, reach, ..Limits::NONE };
    found.push(Obstacle::at(line, Kind::Window(end), window));
    if group.loss() > 0.0 {
        found.push(Obstacle::at(line, Kind::Loss, Limits { loss: group.loss(), ..Limits::NONE }));
    }
    found.extend(acks::obstacles(situation, &connection));
    let bursts = bursts::obstacles(situation, &connection, &together(&found));
    // A window that its bursts keep small did not lack the time to grow.
    if situation.grown >= control::beta(tcp) * together(&bursts).top {
        let waits = found.iter_mut().filter(|it| it.kind == Kind::AcksWait);
        waits.for_each(|it| it.limits.window = f64::INFINITY);
    }
    found.extend(bursts);
    found
}
