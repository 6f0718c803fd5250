//! The part of a path that a packet travels in one step.

use super::Watcher;
use super::fifo_link::FifoLink;
use super::pending_drops::{Loss, PendingDrops};
use crate::cold::seldom;
use crate::config::Direction;
use crate::packet::{Packet, Route};
use crate::stages::Membership;
use crate::units::{Span, Time};

/// Where a leg ends.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub enum Stop {
    Pipe(usize),
    Interface(usize, Membership),
    Host(Direction),
    /// The core link, where it lies outside the network.
    CoreLink(Direction),
    /// A line whose medium lies outside the network, and the leg after its pipe.
    Port(Direction, Route),
}

/// Only a leg that ends in a pipe, at the core link or at a port takes time.
#[derive(Clone, Debug)]
pub struct Leg {
    pub delay: Span,
    /// Each FIFO link, with the delay after it.
    pub fifo_links: Vec<(usize, Span)>,
    pub stop: Stop,
}

impl Leg {
    /// When a packet that `sets_out` then reaches the leg's end, unless it is dropped. Its size
    /// and kind come apart, because the compiler often knows them.
    #[inline(always)]
    pub fn travel(
        &self,
        (now, sets_out): (Time, Time),
        packet: &Packet,
        kind: (u16, bool),
        fifo_links: &mut [FifoLink],
        drops: &mut PendingDrops,
        watcher: &mut impl Watcher,
    ) -> Option<Time> {
        let mut time = sets_out + self.delay;
        for (index, delay) in &self.fifo_links {
            let link = (*index, &mut fifo_links[*index]);
            time = cross((now, time), packet, kind, link, drops, watcher)? + *delay;
        }
        Some(time)
    }
}

/// When a packet that `arrives` at a FIFO link then has crossed it, unless it is dropped.
#[inline(always)]
fn cross(
    (now, arrives): (Time, Time),
    packet: &Packet,
    (size, is_ack): (u16, bool),
    link: (usize, &mut FifoLink),
    drops: &mut PendingDrops,
    watcher: &mut impl Watcher,
) -> Option<Time> {
    if !watcher.hears_links()
        && let Some(crossed) = link.1.offer_routine(now, arrives, size, is_ack)
    {
        return Some(crossed);
    }
    seldom();
    offer(now, arrives, packet, link, drops, watcher)
}

/// The same for any packet.
#[inline(never)]
pub fn offer(
    now: Time,
    arrives: Time,
    packet: &Packet,
    (index, fifo_link): (usize, &mut FifoLink),
    drops: &mut PendingDrops,
    watcher: &mut impl Watcher,
) -> Option<Time> {
    let foretell =
        |(due, cause)| drops.push(due, Loss { fifo_link: index, cause, packet: *packet });
    fifo_link.offer(now, arrives, packet, watcher).map_err(foretell).ok()
}
