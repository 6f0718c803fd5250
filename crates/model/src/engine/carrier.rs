//! What an event loop needs of a network.

use super::{Network, Watcher};
use crate::config::Direction;
use crate::packet::Packet;
use crate::units::Time;

/// A [`Network`], whose methods of these names say what they do, or its [`Duplex`](super::Duplex).
pub trait Carrier {
    fn deadline(&self) -> Time;

    /// Polls if the deadline is no later than `limit`, and gives it too.
    fn poll_by(
        &mut self,
        limit: Time,
        packet: &mut Packet,
        watcher: &mut impl Watcher,
    ) -> Option<(Time, Option<Direction>)>;

    /// The packet's route is one that goes this `way`.
    fn send(&mut self, now: Time, way: Direction, packet: &Packet, watcher: &mut impl Watcher);

    /// The last packet came in this direction.
    fn upcoming_packets(&self, direction: Direction) -> Option<[&Packet; 2]>;

    fn yield_to_shared_media(&mut self, now: Time);
}

impl Carrier for Network {
    #[inline(always)]
    fn deadline(&self) -> Time {
        self.deadline()
    }

    #[inline(always)]
    fn poll_by(
        &mut self,
        limit: Time,
        packet: &mut Packet,
        watcher: &mut impl Watcher,
    ) -> Option<(Time, Option<Direction>)> {
        let now = self.deadline();
        if now <= limit { Some((now, self.poll(packet, watcher))) } else { None }
    }

    #[inline(always)]
    fn send(&mut self, now: Time, _: Direction, packet: &Packet, watcher: &mut impl Watcher) {
        self.send(now, packet, watcher);
    }

    #[inline(always)]
    fn upcoming_packets(&self, _: Direction) -> Option<[&Packet; 2]> {
        self.upcoming_packets()
    }

    #[inline(always)]
    fn yield_to_shared_media(&mut self, now: Time) {
        self.yield_to_shared_media(now);
    }
}
