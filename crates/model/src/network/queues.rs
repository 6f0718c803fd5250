//! The events of transmitters, and of the shared media that they feed.

use super::transmitter::Transmitter;
use super::{Network, Watcher};
use crate::agenda::Agenda;
use crate::config::Direction;
use crate::fifo::Backlog;
use crate::packet::Packet;
use crate::pon::{Ports, SharedMedium};
use crate::stages::Membership;
use crate::units::Time;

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
        self.transmitters[index].offer(now, packet, member, watcher);
        if let Some(direction) = self.attend(now, index, watcher) {
            self.shared[direction as usize].refresh();
        }
        self.refresh_side();
    }

    /// At one instant, drops come first, then departures from transmitters, which make room for
    /// arrivals from pipes, and shared media last.
    #[inline]
    pub(super) fn side_comes_before(&self, pipe_due: Time) -> bool {
        self.side < pipe_due || self.doomed.deadline().min(self.queues.first().0) == pipe_due
    }

    /// Handles the earliest event outside the pipes, and gives a packet that moves on.
    #[inline(never)]
    pub(super) fn poll_side(&mut self, watcher: &mut impl Watcher) -> Option<Packet> {
        let (now, (due, index)) = (self.side, self.queues.first());
        let mut packet = None;
        if self.doomed.deadline() == now {
            self.drop_doomed(watcher);
        } else if due == now {
            packet = self.transmitters[index].poll(now, watcher);
            if let Some(direction) = self.attend(now, index, watcher) {
                self.shared[direction as usize].refresh();
            }
        } else {
            let shared = usize::from(self.shared[0].deadline != now);
            let crossed =
                self.with_medium(shared, watcher, |medium, ports| medium.poll(now, ports));
            if let Some(crossed) = crossed {
                let index = self.shared[shared].ports[crossed.port];
                self.feeder = self.pipes.len() + index;
                packet = self.transmitters[index].finish(now, crossed.used_bytes, watcher);
                self.attend(now, index, watcher);
            }
            self.shared[shared].refresh();
        }
        self.refresh_side();
        packet
    }

    #[inline(always)]
    pub(super) fn refresh_side(&mut self) {
        let own = self.doomed.deadline().min(self.queues.first().0);
        self.side = match &self.shared[..] {
            [down, up] => own.min(down.deadline).min(up.deadline),
            _ => own,
        };
    }

    /// Follows up a change in a transmitter. Gives the direction of a medium that this woke.
    #[inline(always)]
    fn attend(&mut self, now: Time, index: usize, watcher: &mut impl Watcher) -> Option<Direction> {
        let transmitter = &self.transmitters[index];
        if let Some(deadline) = transmitter.deadline() {
            self.queues.update(index, deadline);
        }
        let (direction, port) = transmitter.port()?;
        // Only an upstream has reports to send while its frame is under way.
        let listens = direction == Direction::Up || !transmitter.is_busy();
        (listens && transmitter.backlog().packets > 0).then(|| {
            self.with_medium(direction as usize, watcher, |medium, ports| {
                medium.wake(now, port, ports)
            });
            direction
        })
    }

    #[inline(always)]
    fn with_medium<T>(
        &mut self,
        shared: usize,
        watcher: &mut impl Watcher,
        call: impl FnOnce(&mut dyn SharedMedium, &mut dyn Ports) -> T,
    ) -> T {
        let Shared { medium, ports, .. } = &mut self.shared[shared];
        let (transmitters, agenda) = (&mut self.transmitters, &mut self.queues);
        call(medium.as_mut(), &mut PortView { ports, transmitters, agenda, watcher })
    }
}

/// One direction of a PON.
pub struct Shared {
    medium: Box<dyn SharedMedium>,
    deadline: Time,
    /// The transmitter behind each port.
    pub ports: Vec<usize>,
}

impl Shared {
    pub fn new(medium: Box<dyn SharedMedium>) -> Self {
        Self { deadline: medium.deadline(), medium, ports: Vec::new() }
    }

    #[inline]
    fn refresh(&mut self) {
        self.deadline = self.medium.deadline();
    }
}

/// The transmitters as a shared medium sees them.
struct PortView<'a, W> {
    ports: &'a [usize],
    transmitters: &'a mut [Transmitter],
    agenda: &'a mut Agenda,
    watcher: &'a mut W,
}

impl<W: Watcher> Ports for PortView<'_, W> {
    fn backlog(&self, port: usize) -> Backlog {
        self.transmitters[self.ports[port]].backlog()
    }

    fn take(&mut self, now: Time, port: usize) -> Option<u32> {
        let index = self.ports[port];
        let wire_bytes = self.transmitters[index].take(now, self.watcher);
        if let Some(deadline) = self.transmitters[index].deadline() {
            self.agenda.update(index, deadline);
        }
        wire_bytes
    }
}
