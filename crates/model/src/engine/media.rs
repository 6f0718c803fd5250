//! The events of interfaces, and of the media's schedulers that they feed.

use super::interface::{Interface, MediumPort};
use super::{Network, Watcher};
use crate::buffer::Backlog;
use crate::event_queue::EventQueue;
use crate::medium::{Ports, Scheduler};
use crate::packet::Packet;
use crate::stages::Membership;
use crate::units::Time;

/// A medium that decides when frames leave.
pub struct ScheduledMedium {
    pub scheduler: Box<dyn Scheduler>,
    /// The interface behind each port.
    pub ports: Vec<usize>,
}

impl Network {
    #[inline(never)]
    pub(super) fn enqueue(
        &mut self,
        now: Time,
        index: usize,
        packet: &Packet,
        member: Membership,
        watcher: &mut impl Watcher,
    ) {
        self.interfaces[index].offer(now, packet, member, watcher);
        if packet.size > self.interfaces[index].told_mtu {
            self.tell_too_big(now, packet, self.interfaces[index].told_mtu, watcher);
        }
        if let Some(medium) = self.attend(now, index, watcher) {
            self.refresh_medium(medium);
        }
        self.refresh_side();
    }

    /// At one instant, drops come first, then departures from interfaces, which make room for
    /// arrivals from pipes, and media last.
    #[inline]
    pub(super) fn side_comes_before(&self, pipe_due: Time) -> bool {
        self.side < pipe_due
            || self.drops.deadline().min(self.interface_events.first().0) == pipe_due
    }

    /// Handles the earliest event outside the pipes, and gives a packet that moves on.
    #[inline(never)]
    pub(super) fn poll_side(&mut self, watcher: &mut impl Watcher) -> Option<Packet> {
        let (now, (due, index)) = (self.side, self.interface_events.first());
        let mut packet = None;
        if self.drops.deadline() == now {
            self.drop_pending(watcher);
        } else if due == now {
            packet = self.interfaces[index].poll(now, watcher);
            if let Some(medium) = self.attend(now, index, watcher) {
                self.refresh_medium(medium);
            }
        } else {
            let (_, medium) = self.medium_events.first();
            self.yield_to_shared_media(now);
            let crossed =
                self.with_scheduler(medium, watcher, |scheduler, ports| scheduler.poll(now, ports));
            if let Some(crossed) = crossed {
                let index = self.media[medium].ports[crossed.port];
                self.feeder = self.pipes.len() + index;
                packet = self.interfaces[index].finish(now, crossed.used_bytes, watcher);
                self.attend(now, index, watcher);
            }
            self.refresh_medium(medium);
        }
        self.refresh_side();
        packet
    }

    #[inline(always)]
    pub(super) fn refresh_medium(&mut self, medium: usize) {
        self.medium_events.set(medium, self.media[medium].scheduler.deadline());
    }

    #[inline(always)]
    pub(super) fn refresh_side(&mut self) {
        let timers = self.interface_events.first().0.min(self.medium_events.first().0);
        self.side = self.drops.deadline().min(timers);
    }

    /// Follows up a change in an interface. Gives the medium that this woke.
    #[inline(always)]
    fn attend(&mut self, now: Time, index: usize, watcher: &mut impl Watcher) -> Option<usize> {
        let interface = &self.interfaces[index];
        if let Some(deadline) = interface.deadline() {
            self.interface_events.update(index, deadline);
        }
        let MediumPort { medium, port } =
            interface.port().filter(|_| interface.backlog().packets > 0)?;
        self.with_scheduler(medium, watcher, |scheduler, ports| scheduler.wake(now, port, ports));
        Some(medium)
    }

    #[inline(always)]
    fn with_scheduler<T>(
        &mut self,
        medium: usize,
        watcher: &mut impl Watcher,
        call: impl FnOnce(&mut dyn Scheduler, &mut dyn Ports) -> T,
    ) -> T {
        let ScheduledMedium { scheduler, ports } = &mut self.media[medium];
        let (interfaces, events) = (&mut self.interfaces, &mut self.interface_events);
        call(scheduler.as_mut(), &mut PortView { ports, interfaces, events, watcher })
    }
}

/// The interfaces as a scheduler sees them.
struct PortView<'a, W> {
    ports: &'a [usize],
    interfaces: &'a mut [Interface],
    events: &'a mut EventQueue,
    watcher: &'a mut W,
}

impl<W: Watcher> Ports for PortView<'_, W> {
    fn backlog(&self, port: usize) -> Backlog {
        self.interfaces[self.ports[port]].backlog()
    }

    fn take(&mut self, now: Time, port: usize) -> Option<u32> {
        let index = self.ports[port];
        let wire_bytes = self.interfaces[index].take(now, self.watcher);
        if let Some(deadline) = self.interfaces[index].deadline() {
            self.events.update(index, deadline);
        }
        wire_bytes
    }
}
