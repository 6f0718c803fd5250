//! A network in which all packets of one direction go the same way, in one leg from host to host.
//! That is so for a plain line whose flows have one round trip. No packet's route needs looking up.

use super::fifo_link::FifoLink;
use super::leg::{self, Stop};
use super::pending_drops::{Loss, PendingDrops};
use super::pipe::Pipe;
use super::sharing::Outlet;
use super::{Addressee, Carrier, Inlet, LinkIndex, Network, Polled, Watcher};
use crate::cold::seldom;
use crate::config::Direction;
use crate::packet::{Packet, Route};
use crate::units::{Span, Time};

/// The packets that one direction may deliver in a row. The processor then guesses what comes next.
const LONGEST_RUN: u64 = 64;

/// It tells a watcher only of drops.
pub struct Duplex<'a> {
    /// By direction.
    lanes: [Lane<'a>; 2],
    /// The direction that wins a tie.
    first: Direction,
    common: Common,
}

struct Common {
    drops: PendingDrops,
    yielded_at: Time,
}

/// The way into one lane, which leaves the other's packets where they lie.
struct Entrance<'a, 'b>(&'a mut Lane<'b>, &'a mut Common);

struct Lane<'a> {
    /// When the pipe's head is.
    due: Time,
    pipe: Pipe,
    /// As in the leg, whose links these are.
    delay: Span,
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
            for &place in [down.0, up.0].iter().flat_map(|&leg| &self.legs[leg].fifo_links) {
                self.fifo_links[place.0].in_lane = place;
            }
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
            Lane { due: pipe.due(), pipe, delay: leg.delay, fifo_links, outlet }
        });
        let first = if ways[0].1 < ways[1].1 { Direction::Down } else { Direction::Up };
        let drops = std::mem::replace(&mut self.drops, PendingDrops::new());
        let common = Common { drops, yielded_at: self.outlets.yielded_at };
        let mut duplex = Duplex { lanes, first, common };
        let result = call(&mut duplex);
        for (lane, (_, pipe)) in duplex.lanes.iter_mut().zip(ways) {
            self.pipe_events.set(pipe, lane.due);
            std::mem::swap(&mut self.pipes[pipe], &mut lane.pipe);
        }
        Common { drops: self.drops, yielded_at: self.outlets.yielded_at } = duplex.common;
        self.refresh_side();
        Some(result)
    }
}

impl Duplex<'_> {
    /// As [`Carrier::poll_by`], where the next packet comes in this direction. Each direction has
    /// a copy of the hosts' code, in which the lanes' places are constants.
    #[inline(always)]
    fn poll_lane<W: Watcher>(
        &mut self,
        direction: Direction,
        limit: Time,
        hosts: &mut impl Addressee<W>,
        watcher: &mut W,
    ) -> Option<Polled> {
        let [down, up] = &mut self.lanes;
        let (lane, back) = if direction == Direction::Down { (down, up) } else { (up, down) };
        let (now, drop_due) = (lane.due, self.common.drops.deadline());
        if drop_due <= now {
            seldom();
            return (drop_due <= limit)
                .then(|| self.drop_pending(watcher))
                .map(|()| Polled::one(drop_due, false));
        } else if now > limit {
            return None;
        }
        // What the other end sends meanwhile would come behind these packets anyway.
        let (most, mut events) = (if hosts.may_run_ahead() { LONGEST_RUN } else { 1 }, 0);
        loop {
            hosts.expect(|| lane.pipe.upcoming());
            let (due, packet);
            (due, (packet, lane.due)) = (lane.due, lane.pipe.pop());
            let replies = Entrance(back, &mut self.common);
            let must_pause = hosts.receive(due, direction, packet, replies, watcher);
            events += 1;
            if must_pause || events == most || lane.due > limit || lane.due > hosts.deadline() {
                return Some(Polled { time: now, events, must_pause });
            }
        }
    }

    #[cold]
    fn drop_pending(&mut self, watcher: &mut impl Watcher) {
        let Some((now, Loss { fifo_link, cause, packet })) = self.common.drops.pop() else {
            return;
        };
        let mut links = self.lanes.iter_mut().flat_map(|lane| &mut *lane.fifo_links);
        let link = links.nth(fifo_link).expect("it is on the way");
        watcher.on_dropped(now, link.count_drop(cause), &packet, cause);
    }
}

impl Carrier for Duplex<'_> {
    #[inline(always)]
    fn deadline(&self) -> Time {
        self.lanes[0].due.min(self.lanes[1].due).min(self.common.drops.deadline())
    }

    #[inline(always)]
    fn poll_by<W: Watcher>(
        &mut self,
        limit: Time,
        hosts: &mut impl Addressee<W>,
        watcher: &mut W,
    ) -> Option<Polled> {
        let [down, up] = [self.lanes[0].due, self.lanes[1].due];
        if down < up || down == up && self.first == Direction::Down {
            self.poll_lane(Direction::Down, limit, hosts, watcher)
        } else {
            self.poll_lane(Direction::Up, limit, hosts, watcher)
        }
    }

    #[inline(always)]
    fn yield_to_shared_media(&mut self, now: Time) {
        self.common.yielded_at = now;
    }
}

impl Inlet for Duplex<'_> {
    #[inline(always)]
    fn send(&mut self, now: Time, way: Direction, packet: &Packet, watcher: &mut impl Watcher) {
        Entrance(&mut self.lanes[way as usize], &mut self.common).send(now, way, packet, watcher);
    }
}

impl Inlet for Entrance<'_, '_> {
    #[inline(always)]
    fn send(&mut self, now: Time, way: Direction, packet: &Packet, watcher: &mut impl Watcher) {
        let (Self(lane, common), kind) = (self, (packet.size, packet.only_acknowledges()));
        debug_assert_eq!(lane.pipe.host, Some(way));
        lane.pipe.write().packet = Packet { route: Route::default(), ..*packet };
        if let Some(outlet) = &mut lane.outlet {
            lane.pipe.commit();
            return outlet.note(now + lane.delay, kind, &mut common.yielded_at);
        }
        lane.travel(now, kind, &mut common.drops, watcher);
    }
}

impl Lane<'_> {
    /// Takes the packet in the pipe's vacant slot over the links, as its leg would.
    #[inline(always)]
    fn travel(
        &mut self,
        now: Time,
        (size, is_ack): (u16, bool),
        drops: &mut PendingDrops,
        watcher: &mut impl Watcher,
    ) {
        let mut time = now + self.delay;
        for link in self.fifo_links.iter_mut() {
            let crossed = if let Some(crossed) = link.offer_routine(now, time, size, is_ack) {
                crossed
            } else {
                seldom();
                let (packet, link) = (&self.pipe.vacant().packet, (link.in_lane.0, &mut *link));
                let Some(crossed) = leg::offer(now, time, packet, link, drops, watcher) else {
                    return;
                };
                crossed
            };
            time = crossed + link.in_lane.1;
        }
        if self.pipe.commit_for(time) {
            seldom();
            self.due = time;
        }
    }
}
