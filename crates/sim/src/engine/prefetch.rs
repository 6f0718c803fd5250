//! Fetches the hosts' and the partitions' state ahead of its use. [`linelab_model::engine::prefetch`]
//! says why.

use std::mem::offset_of;

use linelab_model::engine::prefetch::{few, prefetch, prefetch_beyond, prefetch_part};
use linelab_model::engine::{CoreLink, Receipt};
use linelab_model::packet::Packet;

use super::partition::Partition;
use crate::connection::Endpoints;
use crate::hosts::Hosts;

/// The state of more connections, or partitions, no longer fits a processor's nearer caches.
const MAX_CACHED_CONNECTIONS: usize = 256;
const MAX_CACHED_PARTITIONS: usize = 128;
/// Turns ahead at which a partition's packets, its tables and the partition itself are fetched.
/// Each fetch tells where the one before it lies.
const TURNS_AHEAD: [usize; 3] = [1, 3, 4];

#[inline(always)]
pub fn upcoming_connections<'a>(hosts: &Hosts, upcoming: impl FnOnce() -> Option<[&'a Packet; 2]>) {
    if hosts.connections.len() > MAX_CACHED_CONNECTIONS
        && let Some([near, later]) = upcoming()
    {
        let of = |packet: &Packet| {
            hosts.connections.get((packet.handle as usize).wrapping_sub(hosts.flows.len()))
        };
        // The sender and what both ends need, or that and the receiver.
        let [common, receiver] = [offset_of!(Endpoints, transfer), offset_of!(Endpoints, receiver)];
        match of(later) {
            Some(ends) if later.payload() > 0 => {
                prefetch_part(ends, common, size_of_val(ends) - common)
            }
            Some(ends) => prefetch_part(ends, 0, receiver),
            None => {}
        }
        match hosts.has_boxed_ends.then(|| of(near)).flatten() {
            Some(Some(ends)) if near.payload() > 0 => {
                ends.receiver.boxed().into_iter().for_each(prefetch)
            }
            Some(Some(ends)) => ends.sender.boxed().into_iter().for_each(prefetch),
            _ => {}
        }
    }
}

/// Packets lie between one timer and the next.
#[inline(always)]
pub fn next_timer(hosts: &Hosts) {
    if hosts.connections.len() > MAX_CACHED_CONNECTIONS {
        let index = hosts.timers.prefetch_first().wrapping_sub(hosts.flows.len());
        hosts.connections.get(index).into_iter().for_each(prefetch);
    }
}

/// For a turn that will use most of them. Each pass tells where the next one's state lies.
#[inline(never)]
pub fn all_connections(hosts: &Hosts) {
    for ends in &hosts.connections {
        prefetch_part(ends, 0, 1);
        prefetch_part(ends, offset_of!(Endpoints, transfer), 128);
    }
    for ends in hosts.connections.iter().flatten() {
        ends.sender.boxed().into_iter().for_each(prefetch);
        ends.receiver.boxed().into_iter().for_each(prefetch);
    }
    for ends in hosts.connections.iter().flatten() {
        let [oldest, newest, controller] = ends.sender.outlying();
        for record in [oldest, newest].into_iter().flatten() {
            [0, 4, 8].into_iter().for_each(|places| prefetch_beyond(record, places));
        }
        controller.into_iter().for_each(|it| prefetch_part(it, 0, 192));
    }
}

/// The partitions whose turns follow. Fetches that came all at once would only queue, so a turn
/// spreads them out.
pub struct NextTurns<'a> {
    next: Option<&'a Partition>,
    soon: Option<&'a Partition>,
}

impl<'a> NextTurns<'a> {
    /// `due` starts with the partition whose turn it is, and `later` are all those after that one.
    #[inline(always)]
    pub fn new(
        due: &[usize],
        later: &'a [Partition],
        core: Option<&CoreLink>,
        receipt: Option<Receipt>,
    ) -> Self {
        // Without a core link, turns are so long that the start of one hardly counts.
        let core = core.filter(|_| due[0] + later.len() >= MAX_CACHED_PARTITIONS);
        let [next, soon, last] = TURNS_AHEAD
            .map(|turns| core.and(due.get(turns)).map(|other| &later[other - due[0] - 1]));
        last.into_iter().for_each(prefetch);
        core.zip(receipt).into_iter().for_each(|(core, receipt)| core.prefetch(receipt));
        Self { next, soon }
    }

    #[inline(always)]
    pub fn fetch_tables(&self) {
        self.soon.inspect(|soon| soon.network.prefetch_tables());
    }

    /// As many as in its last turn.
    #[inline(always)]
    pub fn fetch_packets(&self) {
        self.next.inspect(|next| {
            next.network.prefetch_packets(next.receipt.map_or(1, Receipt::packets))
        });
    }

    #[inline(always)]
    pub fn fetch_connections(&self) {
        self.soon.inspect(|soon| few(&soon.hosts.connections).for_each(prefetch));
    }
}
