//! Whose the other traffic at each hop is: the subscriber's own, or the neighbours'.

use std::collections::{BTreeMap, BTreeSet};

use linelab_model::config::FlowKind;
use linelab_model::topology::Role;

use crate::fluid::Outcome;
use crate::held::{Company, Held};
use crate::path::{Group, Layout};

/// What crosses one element of the topology.
#[derive(Default)]
struct Load<'a> {
    total: f64,
    subscribers: f64,
    /// At one subscriber: the share of the element, and the flows that send data through it.
    by_home: BTreeMap<usize, (f64, f64)>,
    by_entry: BTreeMap<(usize, &'a str), (f64, f64)>,
    sending: BTreeSet<usize>,
}

pub fn add(layout: &Layout, groups: &[&Group], followed: &[Option<Outcome>], held: &mut [Held]) {
    let mut loads: BTreeMap<usize, Load> = BTreeMap::new();
    for ((group, held), followed) in groups.iter().zip(&*held).zip(followed) {
        let stride = held.connection.map_or(1.0, |it| it.stride);
        let rate = followed.map_or(held.rate, |it| it.goodput_bps / (8.0 * group.payload_bytes));
        let data = group.data.iter().map(|at| (at, rate, group.flow.kind != FlowKind::Ping));
        // ACKs beyond their grant are dropped.
        let acks = held.situation(layout, group).acks();
        let acks = acks.map(|(at, grant)| (at, rate.min(grant.share) / stride, false));
        for (at, packets, sends) in data.chain(acks) {
            let hop = &layout.hops[at.hop];
            let share = 8.0 * at.cost_bytes * group.flows * packets / hop.capacity;
            let load = loads.entry(hop.element).or_default();
            load.total += share * group.homes;
            let home = load.by_home.entry(group.home).or_default();
            for sum in [home, load.by_entry.entry(group.entry()).or_default()] {
                *sum = (sum.0 + share, sum.1 + if sends { group.flows } else { 0.0 });
            }
            if sends && load.sending.insert(group.home) {
                load.subscribers += group.homes;
            }
        }
    }
    for (group, held) in groups.iter().zip(held) {
        let company = |hop: usize| {
            let load = &loads[&layout.hops[hop].element];
            let (home, entry) = (load.by_home[&group.home], load.by_entry[&group.entry()]);
            let is_shared = matches!(layout.hops[hop].role, Role::Core | Role::SharedMedium(_));
            // Filtered ACKs, and the fluid's means over whole lives, may come to more than there is.
            let left = (1.0 - entry.0).max(0.0);
            Company {
                own: ((home.0 - entry.0).min(left), home.1 - entry.1),
                neighbours: match is_shared {
                    true => ((load.total - home.0).min(left), (load.subscribers - 1.0).max(0.0)),
                    false => (0.0, 0.0),
                },
            }
        };
        held.company = group.data.iter().map(|at| company(at.hop)).collect();
    }
}
