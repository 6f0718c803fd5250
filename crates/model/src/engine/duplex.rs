//! A network in which all packets of one direction go the same way, in one leg from host to host.
//! That is so for a plain line whose flows have one round trip. No packet's route needs looking up.

use super::fifo_link::FifoLink;
use super::leg::{self, Stop};
use super::pending_drops::{Loss, PendingDrops};
use super::pipe::Pipe;
use super::sharing::Outlet;
use super::{Carrier, LinkIndex, Network, Watcher};
use crate::cold::seldom;
use crate::config::Direction;
use crate::packet::{Packet, Route};
use crate::units::{Span, Time};

/// It tells a watcher only of drops.
pub struct Duplex<'a> {
    /// By direction.
    lanes: [Lane<'a>; 2],
    /// The direction that wins a tie.
    first: Direction,
    drops: PendingDrops,
    yielded_at: Time,
}

struct Lane<'a> {
    /// When the pipe's head is.
    due: Time,
    pipe: Pipe,
    /// As in the leg, whose links these are.
    delay: Span,
    delays: &'a [(usize, Span)],
    fifo_links: &'a mut [FifoLink],
    /// If the leg ends at a port.
    outlet: Option<&'a mut Outlet>,
}

impl Network {
    /// Notes each direction's leg and pipe, if all paths that start at these legs go by them.
    pub(super) fn find_lanes(&mut self, starts: &[usize]) {
        let mut lanes = [None; 2];
        for &start in starts {
            let pipe = match self.legs[start].stop {
                Stop::Pipe(pipe) => pipe,
                Stop::Port(direction, _) => self.outlets.by_direction[direction as usize].pipe,
                _ => return,
            };
            let Some(direction) = self.pipes[pipe].host else { return };
            lanes[direction as usize] = Some((start, pipe));
        }
        if let ([Some(down), Some(up)], 2) = (lanes, self.pipes.len()) {
            let on_the_way = [down.0, up.0].map(|leg| &self.legs[leg].fifo_links);
            self.put_first(on_the_way.into_iter().flatten().map(|link| link.0).collect());
            self.lanes = Some([down, up]);
        }
    }

    /// Numbers the FIFO links afresh, from these on.
    fn put_first(&mut self, mut order: Vec<usize>) {
        let rest: Vec<_> = (0..self.fifo_links.len()).filter(|it| !order.contains(it)).collect();
        order.extend(rest);
        let renumber = |index: &mut usize| {
            *index = order.iter().position(|it| it == index).expect("all are there");
        };
        self.legs.iter_mut().flat_map(|leg| &mut leg.fifo_links).for_each(|it| renumber(&mut it.0));
        for link in &mut self.links {
            if let LinkIndex::FifoLink(index) = link {
                renumber(index);
            }
        }
        let mut old: Vec<_> = self.fifo_links.drain(..).map(Some).collect();
        self.fifo_links.extend(order.iter().filter_map(|&index| old[index].take()));
    }

    /// Lends itself as a [`Duplex`], if it is one. What a packet needs moves there for the while,
    /// which spares it pointers.
    #[inline(always)]
    pub fn as_duplex<T>(&mut self, call: impl FnOnce(&mut Duplex) -> T) -> Option<T> {
        let ways = self.lanes?;
        let (mut fifo_links, mut outlets) =
            (&mut self.fifo_links[..], self.outlets.by_direction.iter_mut());
        let lanes = ways.map(|(leg, pipe)| {
            let (leg, pipe) = (&self.legs[leg], std::mem::take(&mut self.pipes[pipe]));
            let fifo_links = fifo_links.split_off_mut(..leg.fifo_links.len()).expect("it has them");
            let outlet = outlets.next().filter(|_| matches!(leg.stop, Stop::Port(..)));
            Lane {
                due: pipe.due(),
                pipe,
                delay: leg.delay,
                delays: &leg.fifo_links,
                fifo_links,
                outlet,
            }
        });
        let first = if ways[0].1 < ways[1].1 { Direction::Down } else { Direction::Up };
        let drops = std::mem::replace(&mut self.drops, PendingDrops::new());
        let mut duplex = Duplex { lanes, first, drops, yielded_at: self.outlets.yielded_at };
        let result = call(&mut duplex);
        for (lane, (_, pipe)) in duplex.lanes.into_iter().zip(ways) {
            self.pipe_events.set(pipe, lane.due);
            self.pipes[pipe] = lane.pipe;
        }
        (self.drops, self.outlets.yielded_at) = (duplex.drops, duplex.yielded_at);
        self.refresh_side();
        Some(result)
    }
}

impl Duplex<'_> {
    /// As [`Carrier::poll_by`], where the next packet comes in this direction.
    #[inline(always)]
    fn poll_lane(
        &mut self,
        direction: Direction,
        limit: Time,
        packet: &mut Packet,
        watcher: &mut impl Watcher,
    ) -> Option<(Time, Option<Direction>)> {
        let (lane, drop_due) = (&mut self.lanes[direction as usize], self.drops.deadline());
        if drop_due <= lane.due {
            seldom();
            return (drop_due <= limit)
                .then(|| self.drop_pending(watcher))
                .map(|()| (drop_due, None));
        } else if lane.due > limit {
            return None;
        }
        let now = std::mem::replace(&mut lane.due, lane.pipe.pop(packet));
        Some((now, Some(direction)))
    }

    #[cold]
    fn drop_pending(&mut self, watcher: &mut impl Watcher) {
        let Some((now, Loss { fifo_link, cause, packet })) = self.drops.pop() else { return };
        let mut links = self.lanes.iter_mut().flat_map(|lane| &mut *lane.fifo_links);
        let link = links.nth(fifo_link).expect("it is on the way");
        watcher.on_dropped(now, link.count_drop(cause), &packet, cause);
    }
}

impl Carrier for Duplex<'_> {
    #[inline(always)]
    fn deadline(&self) -> Time {
        self.lanes[0].due.min(self.lanes[1].due).min(self.drops.deadline())
    }

    #[inline(always)]
    fn poll_by(
        &mut self,
        limit: Time,
        packet: &mut Packet,
        watcher: &mut impl Watcher,
    ) -> Option<(Time, Option<Direction>)> {
        let [down, up] = [self.lanes[0].due, self.lanes[1].due];
        if down < up || down == up && self.first == Direction::Down {
            self.poll_lane(Direction::Down, limit, packet, watcher)
        } else {
            self.poll_lane(Direction::Up, limit, packet, watcher)
        }
    }

    #[inline(always)]
    fn send(&mut self, now: Time, way: Direction, packet: &Packet, watcher: &mut impl Watcher) {
        let (lane, kind) =
            (&mut self.lanes[way as usize], (packet.size, packet.only_acknowledges()));
        let (slot, mut time) = (lane.pipe.vacant(), now + lane.delay);
        slot.packet = Packet { route: Route::default(), ..*packet };
        if let Some(outlet) = &mut lane.outlet {
            lane.pipe.commit();
            return outlet.note(time, kind, &mut self.yielded_at);
        }
        for (fifo_link, (index, delay)) in lane.fifo_links.iter_mut().zip(lane.delays) {
            let link = (index, fifo_link);
            match leg::cross((now, time), &slot.packet, kind, link, &mut self.drops, watcher) {
                Some(crossed) => time = crossed + *delay,
                None => return,
            }
        }
        slot.due = time;
        if lane.pipe.commit() {
            seldom();
            lane.due = time;
        }
    }

    #[inline(always)]
    fn upcoming_packets(&self, direction: Direction) -> Option<[&Packet; 2]> {
        self.lanes[direction as usize].pipe.upcoming()
    }

    #[inline(always)]
    fn yield_to_shared_media(&mut self, now: Time) {
        self.yielded_at = now;
    }
}
