//! Packets that have crossed the line, on their way to their hosts.

use std::collections::VecDeque;

use linelab_model::packet::{Flags, Protocol};
use linelab_model::units::{Span, Time};

use super::clock::Clock;
use super::device::Ring;
use super::store::Store;
use crate::fidelity::Tally;
use crate::release::Release;
use crate::wire::Offload;

/// Segments further apart than this are never merged.
const NEIGHBOURS: Span = Span::micros(100);

#[derive(Clone, Copy)]
pub struct Due {
    pub time: Time,
    pub handle: u32,
    pub flags: Flags,
}

pub struct Outbox {
    release: Release,
    waiting: VecDeque<Due>,
    going: Vec<Due>,
    /// TCP has come since nothing waited.
    has_tcp: bool,
}

impl Outbox {
    pub fn new(release: Release) -> Self {
        Self { release, waiting: VecDeque::new(), going: Vec::new(), has_tcp: false }
    }

    pub fn push(&mut self, due: Due, protocol: Protocol) {
        self.has_tcp = protocol == Protocol::Tcp || self.has_tcp && !self.waiting.is_empty();
        self.waiting.push_back(due);
    }

    pub fn deadline(&self) -> Time {
        self.waiting.front().map_or(Time::NEVER, |due| self.release.time_for(due.time))
    }

    /// When the line pauses, if the oldest packet has not gone and no host has sent after `heard`.
    pub fn pause_at(&self, heard: Time) -> Time {
        self.deadline().max(heard) + self.release.patience(self.has_tcp)
    }

    pub fn deliver(&mut self, store: &mut Store, ring: &Ring, clock: &Clock, tally: &mut Tally) {
        let Some(oldest) = self.waiting.front() else { return };
        let horizon = self.release.horizon(clock.now(), oldest.time);
        let count = self.waiting.partition_point(|due| due.time <= horizon);
        self.going.clear();
        self.going.extend(self.waiting.drain(..count));
        // Hosts are independent, so their packets need not break up each other's runs.
        self.going.sort_by_key(|due| store[due.handle].device);
        let mut rest = &self.going[..];
        while !rest.is_empty() {
            let (batch, more) = leading_batch(store, rest);
            rest = &rest[batch.len()..];
            let first = &mut store[batch[0].handle].frame;
            let offload = if let [_, .., last] = batch {
                tally.merged += batch.len() as u64;
                first.lead(more, last.flags)
            } else {
                first.finish();
                Offload::default()
            };
            let (first, now) = (&store[batch[0].handle], clock.now());
            let payloads = batch[1..].iter().map(|due| store[due.handle].frame.payload());
            if ring.send(first.device, first.frame.bytes(), payloads, offload).is_err() {
                tally.device_drops += batch.len() as u64;
            }
            for due in batch {
                tally.record_delivery(now - due.time);
                store.free(due.handle);
            }
        }
    }
}

/// The packets that can go as one, and the payload of those after the first.
fn leading_batch<'a>(store: &Store, due: &'a [Due]) -> (&'a [Due], usize) {
    let first = &store[due[0].handle];
    let (mut count, mut more) = (1, 0);
    for pair in due.windows(2).take_while(|_| first.merges) {
        let [last, next] = [pair[0], pair[1]].map(|due| &store[due.handle].frame);
        if pair[1].time - pair[0].time > NEIGHBOURS
            || first.frame.bytes().len() + more + next.payload().len() > u16::MAX.into()
            || !first.frame.merges(last, next)
        {
            break;
        }
        (count, more) = (count + 1, more + next.payload().len());
    }
    (&due[..count], more)
}
