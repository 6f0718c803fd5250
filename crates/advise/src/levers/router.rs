//! Shapers that move the queue to where it is managed.

use linelab_model::config::{Cake, Direction, QueueKind};
use linelab_model::topology::{Element, Party, Role};
use linelab_model::units::Rate;

use super::lever::{Lever, Step};
use super::queues::{self, discipline, wants_ack_filter};
use super::situation::{Case, label};

/// In percent of what the line passes. A router slows downloads only after they have crossed it,
/// which takes a wider margin.
const AHEAD_OF_LINE: [u64; 3] = [97, 94, 90];
const AFTER_LINE: [u64; 5] = [95, 92, 88, 85, 80];

/// Where a new shaper goes, and the words for that.
struct Placement {
    role: Role,
    table: [&'static str; 2],
    percents: &'static [u64],
    what: String,
    kind: String,
}

impl Placement {
    fn of(way: Direction, is_ingress: bool) -> Self {
        match is_ingress {
            true => Self {
                role: Role::Ingress,
                table: ["lan", "ingress"],
                percents: &AFTER_LINE,
                what: "downloads in the router".into(),
                kind: "an ingress shaper".into(),
            },
            false => Self {
                role: Role::Shaper,
                table: [way.name(), "shaper"],
                percents: &AHEAD_OF_LINE,
                what: format!("the {}stream", way.name()),
                kind: format!("a shaper on the {}stream", way.name()),
            },
        }
    }
}

/// CAKE in the subscriber's router, against a queue at this element.
pub fn cake(it: Case, at: &Element) -> Option<Lever> {
    match at.role {
        Role::Shaper | Role::Ingress if at.queue_owner == Party::Subscriber => in_shaper(it, at),
        Role::LanPort | Role::Wifi | Role::Core => None,
        _ => shaper(it, at, at.direction == Direction::Down),
    }
}

/// The ISP's going down, and the subscriber's going up.
pub fn shaper_ahead(it: Case, way: Direction) -> Option<Lever> {
    shaper(it, it.line_queue(way), false).filter(|_| it.line(way).shaper.is_none())
}

/// Fair queuing cuts a stream that needs more than an equal share.
pub fn shaper_with_priority(it: Case, at: &Element) -> Option<Lever> {
    let (name, way) = (&it.entry.flow, at.direction);
    let Placement { role, table, percents, what, kind } =
        Placement::of(way, way == Direction::Down);
    let passed_bps = passed_bps(it, way, role);
    let step = |percent: &u64| {
        let rate = three_digits(passed_bps * *percent as f64 / 100.0);
        let values = [
            ("rate", format!("{rate:#}")),
            ("buffer", "50 ms".into()),
            ("queue", "priority".into()),
            ("classes", queues::class_of(it)),
        ];
        let sets = values.map(|(key, value)| it.set_subscriber(&[table[0], table[1], key], value));
        let title = format!("shape {what} to {rate}, with `{name}` first");
        Step::new(title, Party::Subscriber, sets)
    };
    let lever = Lever::setting(format!("{kind} that favours `{name}`"), percents.iter().map(step));
    (queues::deserves_priority(it) && it.path(way).all(|it| it.role != role))
        .then(|| Lever { holds_down: Some(at.name.clone()), ..lever })
}

fn in_shaper(it: Case, at: &Element) -> Option<Lever> {
    at.queue.as_deref().filter(|now| now.queue != QueueKind::Cake)?;
    let filter = wants_ack_filter(it, at).then(|| queues::set(at, &["ack_filter"], "cake"));
    let title = format!("use CAKE{} in the {}", with_filter(filter.is_some()), label(at));
    let sets = discipline(at, "cake").into_iter().chain(filter.flatten());
    Some(Lever::setting(
        format!("CAKE in the {}", label(at)),
        [Step::new(title, at.queue_owner, sets)],
    ))
}

fn shaper(it: Case, at: &Element, is_ingress: bool) -> Option<Lever> {
    let way = at.direction;
    let Placement { role, table, percents, what, kind } = Placement::of(way, is_ingress);
    let who = if is_ingress { Party::Subscriber } else { Party::ahead_of_line(way) };
    let (passed_bps, existing) =
        (passed_bps(it, way, role), it.path(way).find(|it| it.role == role));
    let filters = !is_ingress && wants_ack_filter(it, at);
    let step = |percent: &u64| {
        let rate = three_digits(passed_bps * *percent as f64 / 100.0);
        let set = |key, value: &dyn std::fmt::Display| {
            it.set_subscriber(&[table[0], table[1], key], value)
        };
        let mut sets = vec![set("rate", &rate)];
        sets.extend(
            existing.map_or_else(|| vec![set("queue", &"cake")], |now| discipline(now, "cake")),
        );
        sets.push(set("buffer", &Cake::default().tuning(rate).buffer()));
        sets.extend(filters.then(|| set("ack_filter", &"cake")));
        Step::new(
            format!(
                "shape {what} to {rate} with CAKE{}",
                if filters { " and its ACK filter" } else { "" }
            ),
            who,
            sets,
        )
    };
    Some(Lever {
        holds_down: Some(at.name.clone()),
        ..Lever::setting(kind, percents.iter().map(step))
    })
}

fn with_filter(filters: bool) -> &'static str {
    if filters { " with its ACK filter" } else { "" }
}

/// The least that anything of the subscriber's access passes, as a shaper in this role counts it.
fn passed_bps(it: Case, way: Direction, shaper: Role) -> f64 {
    let (framing, packet) = (&it.scenario.access.framing, it.scenario.tcp.mtu.into());
    let own = it
        .path(way)
        .filter(|at| at.subscriber.is_some() && at.role != shaper && !at.role.is_in_home());
    let rates = own.map(|at| {
        let least = at.medium.varying_rate().map_or(at.rate, |it| it.range()[0]);
        least.as_bps() * f64::from(framing.wire_bytes(packet))
            / f64::from(at.framing.wire_bytes(packet))
    });
    rates.fold(f64::INFINITY, f64::min)
}

/// Rounded down, so that it stays below the line.
pub fn three_digits(bps: f64) -> Rate {
    let bps = (bps.round() as u64).max(1);
    Rate(bps - bps % 10u64.pow(bps.ilog10().saturating_sub(2)))
}
