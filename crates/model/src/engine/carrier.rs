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
    /// Whether a packet at one end can wait while later ones reach the other: nothing but packets
    /// ties the ends.
    fn may_run_ahead(&self) -> bool;

    /// No timer is due before this.
    fn deadline(&self) -> Time;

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

pub struct Polled {
    /// Of the first event.
    pub time: Time,
    pub events: u64,
    pub must_pause: bool,
}

impl Polled {
    #[inline(always)]
    pub fn one(time: Time, must_pause: bool) -> Self {
        Self { time, events: 1, must_pause }
    }
}

/// A [`Network`], whose methods of these names say what they do, or its [`Duplex`](super::Duplex).
pub trait Carrier: Inlet {
    fn deadline(&self) -> Time;

    /// Polls if the deadline is no later than `limit`.
    fn poll_by<W: Watcher>(
        &mut self,
        limit: Time,
        hosts: &mut impl Addressee<W>,
        watcher: &mut W,
    ) -> Option<Polled>;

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
    ) -> Option<Polled> {
        let (now, mut packet) = (self.deadline(), Packet::default());
        if now > limit {
            return None;
        }
        let Some(direction) = self.poll(&mut packet, watcher) else {
            return Some(Polled::one(now, false));
        };
        hosts.expect(|| self.upcoming_packets());
        Some(Polled::one(now, hosts.receive(now, direction, &packet, self, watcher)))
    }

    #[inline(always)]
    fn yield_to_shared_media(&mut self, now: Time) {
        self.yield_to_shared_media(now);
    }
}
