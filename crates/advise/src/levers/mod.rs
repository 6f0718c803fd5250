//! The changes worth trying. A new one is a function, and a place in [`for_finding`].

mod capacity;
mod hosts;
mod lever;
mod mtu;
mod provisioning;
mod queues;
mod router;
mod situation;

pub use lever::{HELD_DOWN_S, Kind, Lever, Step};
pub use situation::Situation;

use linelab_diagnosis::{Cause, Finding, Sign};
use linelab_model::config::Direction;
use linelab_model::topology::{Element, Role};

use crate::advice::Harm;
use crate::needs::limits_rate;
use situation::Case;

type Levers = Vec<Option<Lever>>;

/// The cures come first, in the order of their causes, and then the ways around them.
pub fn propose(situation: &Situation) -> Vec<Lever> {
    let Situation { checkup, outcome, .. } = situation;
    let (mut cures, mut others) = (Levers::new(), Levers::new());
    let mut faults = if situation.is_baseline { Vec::new() } else { outcome.faults.clone() };
    // A run may not show a cause that lifting has borne out, unless it shows that all is well.
    let is_short = outcome.is_short();
    faults.extend(checkup.faults.iter().filter(|_| situation.is_baseline || is_short).cloned());
    let has_rivals =
        faults.iter().any(|it| matches!(it.1.cause(), Cause::Shared | Cause::CompetingFlows));
    for (entry, finding) in &faults {
        let it = situation.case(entry);
        let (more_cures, more_others) = for_finding(it, finding);
        let lifts_rate = it.is_advised() && limits_rate(finding);
        cures.extend(more_cures.into_iter().flatten().map(|it| Some(Lever { lifts_rate, ..it })));
        others.extend(more_others);
        // Among rivals, a bolder sender only takes their share.
        if *entry == checkup.entry && !has_rivals {
            others.extend(bolder_sender(it, finding));
        }
    }
    for (entry, effect) in &outcome.effects {
        if entry.subscriber == checkup.entry.subscriber
            && effect.harms.iter().any(|&it| it != Harm::Goodput)
        {
            cures.extend(protection(situation.case(entry)));
        }
    }
    for ((entry, requirement), verdict) in checkup.stated().zip(checkup.verdicts(&outcome.trial)) {
        if !verdict.holds && entry.subscriber == checkup.entry.subscriber {
            let is_rate = requirement.is_about_rate();
            let it = situation.case(entry);
            cures.extend(if is_rate { more_capacity(it) } else { protection(it) });
        }
    }
    if checkup.tested.first().is_some_and(|it| it.finding.cause() == Cause::Unknown) && is_short {
        let it = situation.case(&checkup.entry);
        others.extend([hosts::window(it), hosts::pacing(it), hosts::bbr(it), hosts::cubic(it)]);
    }

    let cures = cures.into_iter().flatten().map(|it| Lever { addresses_cause: true, ..it });
    let mut levers: Vec<Lever> = Vec::new();
    for mut lever in cures.chain(others.into_iter().flatten()) {
        lever.steps.retain(|step| step.who.iter().all(|&party| situation.allows(party)));
        if !lever.steps.is_empty() && levers.iter().all(|it| it.name != lever.name) {
            levers.push(Lever { order: levers.len(), ..lever });
        }
    }
    levers
}

/// What removes the cause, and what works around it.
fn for_finding(it: Case, finding: &Finding) -> (Levers, Levers) {
    let only = |cures| (cures, Levers::new());
    match (&finding.sign, it.element(finding)) {
        (Sign::ReceiveWindow { .. } | Sign::SendBuffer { .. }, _) => only(vec![hosts::window(it)]),
        (Sign::SlowStart { .. }, _) => only(vec![hosts::initial_window(it)]),
        (_, None) => only(Levers::new()),
        (Sign::Full { .. }, Some(at)) => {
            only(vec![provisioning::no_shaper(at), faster(it, at), queues::borrowing(at)])
        }
        (Sign::Boost(_), Some(at)) => only(vec![faster(it, at)]),
        (Sign::Mtu { .. }, Some(at)) => only(vec![mtu::smaller_segments(it), mtu::icmp(it, at)]),
        (Sign::Shared { .. }, Some(at)) => {
            only(vec![faster(it, at), capacity::smaller_split(it, at)])
        }
        (Sign::Competing { .. }, Some(at)) if it.at.tcp().is_none() && at.role == Role::Policer => {
            only(protection_at_policer(it, at))
        }
        (Sign::Competing { .. }, Some(at)) if it.at.tcp().is_none() => {
            let dropping = at.queue.as_ref().map(|_| at).or(it.longest_queue());
            only(dropping.map_or_else(Levers::new, |queue| protection_in(it, queue)))
        }
        // It has its fair share, and what is wrong is elsewhere.
        (Sign::Competing { .. }, Some(_))
            if it.is_advised() && !it.situation.outcome.is_short() =>
        {
            only(Levers::new())
        }
        (Sign::Competing { .. }, Some(at)) => {
            let queue = queues::with_stages(it, at);
            let cures = vec![
                queues::fair_queuing(it, queue),
                router::cake(it, queue),
                queues::patient_fair_queuing(it, queue),
                hosts::fewer_rivals(it),
                queues::own_class(it, queue),
                provisioning::no_shaper(at),
                hosts::unmarked(it),
                matches!(at.role, Role::Wifi | Role::GrantCap).then(|| faster(it, at)).flatten(),
            ];
            (cures, vec![capacity::faster_line(it, at.direction)])
        }
        (Sign::SmallBucket { .. }, Some(at)) => (
            vec![
                provisioning::larger_bucket(it, at),
                capacity::higher_policer(it, at).filter(|_| it.is_held_by(at)),
            ],
            vec![router::shaper_ahead(it, at.direction), hosts::pacing(it)],
        ),
        (Sign::SmallBuffer { .. } | Sign::Bursts { .. }, Some(at)) => (
            vec![queues::larger_buffer(it, at), queues::longer_target(it, at)],
            vec![
                hosts::pacing(it),
                at.role.is_line().then(|| router::shaper_ahead(it, at.direction)).flatten(),
                provisioning::slower_port(it, at),
                provisioning::shorter_period(at),
            ],
        ),
        (Sign::QueueDelay { .. }, Some(at)) if at.role == Role::Wifi => {
            only(vec![faster(it, at), queues::smaller_buffer(it, at)])
        }
        (Sign::QueueDelay { .. }, Some(at)) => (against_delay(it, at), Levers::new()),
        (Sign::AcksWait { .. }, Some(at)) => {
            let faster = capacity::faster_line(it, at.direction);
            (
                against_delay(it, at),
                vec![queues::ack_priority(it, at), queues::ack_filter(it, at), faster],
            )
        }
        (Sign::AcksFill { needed_bps, .. }, Some(at)) => {
            let queue = queues::with_stages(it, at);
            let more = match at.role {
                Role::Line => capacity::room_for_acks(it, at, *needed_bps),
                _ => faster(it, at),
            };
            (
                vec![router::cake(it, queue), queues::ack_filter(it, queue), more],
                vec![hosts::fewer_acks(it), provisioning::longer_period(at)],
            )
        }
        (Sign::Loss { .. }, Some(at)) => only(vec![provisioning::repair(it, at.direction)]),
        _ => only(Levers::new()),
    }
}

fn bolder_sender(it: Case, finding: &Finding) -> Levers {
    match finding.sign {
        Sign::SmallBucket { .. }
        | Sign::SmallBuffer { .. }
        | Sign::Bursts { .. }
        | Sign::Loss { .. } => {
            vec![hosts::bbr(it), hosts::parallel_flows(it), hosts::cubic(it)]
        }
        Sign::ReceiveWindow { .. } | Sign::SendBuffer { .. } | Sign::SlowStart { .. } => {
            vec![hosts::parallel_flows(it)]
        }
        Sign::QueueDelay { .. } => vec![hosts::bbr(it)],
        _ => Levers::new(),
    }
}

fn faster(it: Case, at: &Element) -> Option<Lever> {
    match at.role {
        Role::Core => capacity::faster_core(it, at),
        Role::SharedMedium(_) => capacity::faster_medium(it, at),
        Role::Port | Role::LanPort => capacity::faster_port(it, at),
        Role::Wifi => Some(capacity::cable(it, at)),
        Role::Policer => capacity::higher_policer(it, at),
        Role::Tcont(_) => provisioning::larger_grant(it, at),
        Role::GrantCap => Some(provisioning::larger_window(at)),
        Role::Line => capacity::faster_line(it, at.direction),
        _ => provisioning::higher_shaper(it, at),
    }
}

/// For a flow that must get more than its line gives.
fn more_capacity(it: Case) -> Levers {
    let line = it.line(it.forward()).rate;
    let mut narrowest: Vec<_> = it.path(it.forward()).filter(|at| at.rate <= line).collect();
    narrowest.sort_by_key(|at| at.rate);
    narrowest.into_iter().flat_map(|at| [provisioning::no_shaper(at), faster(it, at)]).collect()
}

fn against_delay(it: Case, at: &Element) -> Levers {
    vec![
        router::cake(it, at),
        queues::fair_queuing(it, at),
        queues::patient_fair_queuing(it, at),
        queues::smaller_buffer(it, at),
    ]
}

/// For a flow that suffers in a queue that others fill.
fn protection(it: Case) -> Levers {
    it.longest_queue().map_or_else(Levers::new, |queue| protection_in(it, queue))
}

/// A queue behind it that stays empty has no say in what a policer drops, but a shaper has.
fn protection_at_policer(it: Case, at: &Element) -> Levers {
    let queue = it.line_queue(at.direction);
    let mut levers = vec![
        router::shaper_ahead(it, at.direction),
        router::cake(it, queue),
        router::shaper_with_priority(it, queue),
    ];
    if it.link(queue).and_then(|link| link.delay_mean_s) > Some(HELD_DOWN_S) {
        levers.extend(protection_in(it, queue));
    }
    levers
}

fn protection_in(it: Case, queue: &Element) -> Levers {
    let mut levers = against_delay(it, queue);
    levers.insert(2, queues::priority(it, queue));
    if queue.direction == Direction::Down {
        // A shaper after the line costs more goodput than the ISP's own queue does.
        levers[..4].rotate_left(1);
        levers.push(router::shaper_with_priority(it, queue));
    }
    if it.link(queue).is_some_and(|link| link.ack_utilization > link.utilization / 2.0) {
        levers.push(queues::ack_filter(it, queue));
    }
    levers
}
