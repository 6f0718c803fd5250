//! A network in which all packets of one direction go the same way, in one leg from host to host.
//! That is so for a plain line whose flows have one round trip. No packet's route needs looking up.

use super::fifo_link::FifoLink;
use super::leg::{self, Leg, Stop};
use super::pending_drops::{Loss, PendingDrops};
use super::pipe::Pipe;
use super::sharing::Outlet;
use super::{Carrier, Network, Watcher};
use crate::cold::seldom;
use crate::config::Direction;
use crate::packet::{Packet, Route};
use crate::units::{Span, Time};

/// The core link, a port, the line and the LAN port.
const MAX_LINKS: usize = 4;

/// It tells a watcher only of drops.
pub struct Duplex<'a> {
    /// By direction.
    lanes: [Lane<'a>; 2],
    /// The direction that wins a tie.
    first: Direction,
    drops: &'a mut PendingDrops,
    yielded_at: &'a mut Time,
}

struct Lane<'a> {
    /// When the pipe's head is.
    due: Time,
    pipe: &'a mut Pipe,
    delay: Span,
    /// As in the [`Leg`].
    fifo_links: [Option<(&'a mut FifoLink, usize, Span)>; MAX_LINKS],
    /// If the leg ends at a port.
    outlet: Option<&'a mut Outlet>,
}

impl Network {
    /// Each direction's leg and pipe, if all paths that start at these legs go by them.
    pub(super) fn find_lanes(&self, starts: &[usize]) -> Option<[(usize, usize); 2]> {
        let mut lanes = [None; 2];
        for &start in starts {
            let Leg { stop, fifo_links, .. } = &self.legs[start];
            let pipe = match *stop {
                Stop::Pipe(pipe) if fifo_links.len() <= MAX_LINKS => pipe,
                Stop::Port(direction, _) => self.outlets.by_direction[direction as usize].pipe,
                _ => return None,
            };
            lanes[self.pipes[pipe].host? as usize] = Some((start, pipe));
        }
        Some([lanes[0]?, lanes[1]?]).filter(|_| self.pipes.len() == 2)
    }

    /// Lends itself as a [`Duplex`], if it is one.
    #[inline(always)]
    pub fn as_duplex<T>(&mut self, call: impl FnOnce(&mut Duplex) -> T) -> Option<T> {
        let [(down, down_pipe), (up, up_pipe)] = self.lanes?;
        let legs = [&self.legs[down], &self.legs[up]];
        let [down_outlet, up_outlet] = &mut self.outlets.by_direction;
        let [down, up] = self.pipes.get_disjoint_mut([down_pipe, up_pipe]).ok()?;
        let mut lanes = [Lane::new(legs[0], down, down_outlet), Lane::new(legs[1], up, up_outlet)];
        for (index, fifo_link) in self.fifo_links.iter_mut().enumerate() {
            let place =
                |way: usize| Some((way, legs[way].fifo_links.iter().position(|it| it.0 == index)?));
            if let Some((way, place)) = place(0).or_else(|| place(1)) {
                lanes[way].fifo_links[place] =
                    Some((fifo_link, index, legs[way].fifo_links[place].1));
            }
        }
        let first = if down_pipe < up_pipe { Direction::Down } else { Direction::Up };
        let (drops, yielded_at) = (&mut self.drops, &mut self.outlets.yielded_at);
        let mut duplex = Duplex { lanes, first, drops, yielded_at };
        let result = call(&mut duplex);
        self.pipe_events.set(down_pipe, duplex.lanes[0].due);
        self.pipe_events.set(up_pipe, duplex.lanes[1].due);
        self.refresh_side();
        Some(result)
    }
}

impl<'a> Lane<'a> {
    #[inline]
    fn new(leg: &Leg, pipe: &'a mut Pipe, outlet: &'a mut Outlet) -> Self {
        let outlet = matches!(leg.stop, Stop::Port(..)).then_some(outlet);
        Self { due: pipe.due(), pipe, delay: leg.delay, fifo_links: Default::default(), outlet }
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
        let mut links = self.lanes.iter_mut().flat_map(|lane| &mut lane.fifo_links).flatten();
        let (link, ..) = links.find(|link| link.1 == fifo_link).expect("it is on the way");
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
            return outlet.note(time, kind, self.yielded_at);
        }
        for (fifo_link, index, delay) in lane.fifo_links.iter_mut().map_while(Option::as_mut) {
            let link = (*index, &mut **fifo_link);
            match leg::cross((now, time), &slot.packet, kind, link, self.drops, watcher) {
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
        *self.yielded_at = now;
    }
}
