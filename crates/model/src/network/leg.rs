//! The part of a path that a packet travels in one step.

use super::Watcher;
use super::doomed::{Doomed, Loss};
use super::serializer::Serializer;
use crate::config::Direction;
use crate::hint::seldom;
use crate::packet::Packet;
use crate::stages::Membership;
use crate::units::{Span, Time};

/// Where a leg ends.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub enum Stop {
    Pipe(usize),
    Transmitter(usize, Membership),
    Host(Direction),
    /// The core link, where it lies outside the network.
    Trunk(Direction),
}

/// Only a leg that ends in a pipe or at the trunk takes time.
#[derive(Clone, Debug)]
pub struct Leg {
    pub delay: Span,
    /// Each serializer, with the delay after it.
    pub serializers: Vec<(usize, Span)>,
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
        (size, is_ack): (u16, bool),
        serializers: &mut [Serializer],
        doomed: &mut Doomed,
        watcher: &mut impl Watcher,
    ) -> Option<Time> {
        let mut time = sets_out + self.delay;
        for &(index, delay) in &self.serializers {
            let serializer = &mut serializers[index];
            if !watcher.hears_links()
                && let Some(crossed) = serializer.offer_routine(now, time, size, is_ack)
            {
                time = crossed + delay;
            } else {
                seldom();
                // A copy, so that the packet of the usual case can stay in registers.
                time =
                    offer(now, time, &{ *packet }, (index, serializer), doomed, watcher)? + delay;
            }
        }
        Some(time)
    }
}

#[inline(never)]
fn offer(
    now: Time,
    arrives: Time,
    packet: &Packet,
    (index, serializer): (usize, &mut Serializer),
    doomed: &mut Doomed,
    watcher: &mut impl Watcher,
) -> Option<Time> {
    let doom = |(due, cause)| doomed.push(due, Loss { serializer: index, cause, packet: *packet });
    serializer.offer(now, arrives, packet, watcher).map_err(doom).ok()
}
