//! What an event loop needs of a network, and what the network needs of the hosts.

use super::{Network, Watcher};
use crate::config::Direction;
use crate::packet::Packet;
use crate::units::Time;

/// Where hosts put their packets.
pub trait Inlet {
    /// The packet's route is one that goes this `way`.
    fn send(&mut self, now: Time, way: Direction, packet: &Packet, watcher: &mut impl Watcher);
}

/// The hosts, as a packet's end.
pub trait Addressee<W> {
    /// Just before a delivery: see [`Network::upcoming_packets`].
    fn expect<'a>(&self, upcoming: impl FnOnce() -> Option<[&'a Packet; 2]>);

    /// `replies` takes only packets that go against the `direction`. Says whether the loop must pause.
    fn receive(
        &mut self,
        now: Time,
        direction: Direction,
        packet: &Packet,
        replies: impl Inlet,
        watcher: &mut W,
    ) -> bool;
}

/// A [`Network`], whose methods of these names say what they do, or its [`Duplex`](super::Duplex).
pub trait Carrier: Inlet {
    fn deadline(&self) -> Time;

    /// Polls if the deadline is no later than `limit`, and gives it and what the hosts say.
    fn poll_by<W: Watcher>(
        &mut self,
        limit: Time,
        hosts: &mut impl Addressee<W>,
        watcher: &mut W,
    ) -> Option<(Time, bool)>;

    fn yield_to_shared_media(&mut self, now: Time);
}

impl<T: Inlet> Inlet for &mut T {
    #[inline(always)]
    fn send(&mut self, now: Time, way: Direction, packet: &Packet, watcher: &mut impl Watcher) {
        T::send(self, now, way, packet, watcher);
    }
}

impl Inlet for Network {
    #[inline(always)]
    fn send(&mut self, now: Time, _: Direction, packet: &Packet, watcher: &mut impl Watcher) {
        Network::send(self, now, packet, watcher);
    }
}

impl Carrier for Network {
    #[inline(always)]
    fn deadline(&self) -> Time {
        self.deadline()
    }

    #[inline(always)]
    fn poll_by<W: Watcher>(
        &mut self,
        limit: Time,
        hosts: &mut impl Addressee<W>,
        watcher: &mut W,
    ) -> Option<(Time, bool)> {
        let (now, mut packet) = (self.deadline(), Packet::default());
        if now > limit {
            return None;
        }
        let Some(direction) = self.poll(&mut packet, watcher) else {
            return Some((now, false));
        };
        hosts.expect(|| self.upcoming_packets());
        Some((now, hosts.receive(now, direction, &packet, self, watcher)))
    }

    #[inline(always)]
    fn yield_to_shared_media(&mut self, now: Time) {
        self.yield_to_shared_media(now);
    }
}
