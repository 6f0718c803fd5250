//! Fetches the hosts' and the partitions' state ahead of its use. [`linelab_model::engine::prefetch`]
//! says why.

use linelab_model::config::Direction;
use linelab_model::engine::prefetch::{few, prefetch, prefetch_beyond, prefetch_part};
use linelab_model::engine::{Carrier, CoreLink, Receipt};
use linelab_model::packet::Packet;

use super::partition::Partition;
use crate::hosts::Hosts;

/// The state of more connections, or partitions, no longer fits a processor's nearer caches.
const MAX_CACHED_CONNECTIONS: usize = 256;
const MAX_CACHED_PARTITIONS: usize = 128;
/// How much of a connection one packet needs.
const END_BYTES: usize = 192;
/// Turns ahead at which a partition's packets, its tables and the partition itself are fetched.
/// Each fetch tells where the one before it lies.
const TURNS_AHEAD: [usize; 3] = [1, 3, 4];

#[inline(always)]
pub fn upcoming_connections(network: &impl Carrier, direction: Direction, hosts: &Hosts) {
    if hosts.connections.len() > MAX_CACHED_CONNECTIONS
        && let Some([near, later]) = network.upcoming_packets(direction)
    {
        let of = |packet: &Packet| {
            hosts.connections.get((packet.handle as usize).wrapping_sub(hosts.flows.len()))
        };
        if let Some(ends) = of(later) {
            // The sender and what both ends need, or that and the receiver.
            prefetch_part(
                ends,
                if later.payload() > 0 { size_of_val(ends) - END_BYTES } else { 0 },
                END_BYTES,
            );
        }
        match of(near) {
            Some(Some(ends)) if near.payload() > 0 => prefetch(ends.receiver.boxed()),
            Some(Some(ends)) => prefetch(ends.sender.boxed()),
            _ => {}
        }
    }
}

/// For a turn that will use most of them. Each pass tells where the next one's state lies.
#[inline(never)]
pub fn all_connections(hosts: &Hosts) {
    hosts.connections.iter().for_each(prefetch);
    for ends in hosts.connections.iter().flatten() {
        prefetch(ends.sender.boxed());
        prefetch(ends.receiver.boxed());
    }
    for ends in hosts.connections.iter().flatten() {
        let [oldest, newest, controller] = ends.sender.outlying();
        for record in [oldest, newest].into_iter().flatten() {
            [0, 4, 8].into_iter().for_each(|places| prefetch_beyond(record, places));
        }
        controller.into_iter().for_each(prefetch);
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
