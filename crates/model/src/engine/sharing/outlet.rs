//! A network's end of its two [`Port`]s.

use super::port::{AHEAD, Moment, Note, Port};
use crate::cold::seldom;
use crate::config::Direction;
use crate::engine::Network;
use crate::engine::prefetch::prefetch_part;
use crate::framing::Framer;
use crate::packet::Packet;
use crate::units::{Span, Time};

pub struct Outlets {
    pub by_direction: [Outlet; 2],
    /// When the shared upstream last had its chance to go first, if nothing has arrived since.
    pub yielded_at: Time,
}

#[derive(Default)]
pub struct Outlet {
    notes: Vec<Note>,
    framer: Framer,
    /// The last size of each kind of packet, and that with framing.
    framed: [(u16, u32); 2],
    largest_wire_bytes: u32,
    /// The pipe that holds the port's packets, and how long after crossing they leave it.
    pub pipe: usize,
    lag: Span,
}

impl Default for Outlets {
    fn default() -> Self {
        Self { by_direction: Default::default(), yielded_at: Time::NEVER }
    }
}

impl Outlets {
    pub fn new(pipes: [(usize, Span); 2], ports: [&Port; 2]) -> Self {
        let by_direction = [0, 1].map(|way| {
            let (pipe, lag) = pipes[way];
            Outlet { framer: ports[way].framer(), pipe, lag, ..Outlet::default() }
        });
        Self { by_direction, ..Self::default() }
    }
}

impl Outlet {
    /// Tells the port of the packet that has just been put in its pipe.
    #[inline(always)]
    pub fn note(&mut self, arrives: Time, (size, is_ack): (u16, bool), yielded_at: &mut Time) {
        // What goes down arrives later than now.
        let is_after_medium = *yielded_at == arrives;
        *yielded_at = if is_after_medium { Time::NEVER } else { *yielded_at };
        let framed = &mut self.framed[usize::from(is_ack)];
        if framed.0 != size {
            seldom();
            *framed = (size, self.framer.wire_bytes(size.into()));
            self.largest_wire_bytes = self.largest_wire_bytes.max(framed.1);
        }
        let (moment, wire_bytes) = (Moment::new(arrives, is_after_medium), framed.1);
        self.notes.push(Note { moment, wire_bytes, is_ack });
        prefetch_part(&self.notes[..], size_of_val(&self.notes[..]) + AHEAD * size_of::<Note>(), 1);
    }
}

impl Network {
    /// The event that begins is of a kind that comes after the shared media's: a host's timer, or
    /// one of a home's own medium.
    #[inline(always)]
    pub fn yield_to_shared_media(&mut self, now: Time) {
        self.outlets.yielded_at = now;
    }

    /// Takes a packet that `arrives` at a port then.
    #[inline(always)]
    pub(in crate::engine) fn let_out(
        &mut self,
        arrives: Time,
        direction: Direction,
        write: impl FnOnce(&mut Packet),
        kind: (u16, bool),
    ) {
        let Outlets { by_direction, yielded_at } = &mut self.outlets;
        let outlet = &mut by_direction[direction as usize];
        let pipe = &mut self.pipes[outlet.pipe];
        write(&mut pipe.write().packet);
        pipe.commit();
        outlet.note(arrives, kind, yielded_at);
    }

    /// Dates the packets that have crossed, hands over those dropped, and borrows the port's notes.
    pub(super) fn open_outlet(
        &mut self,
        direction: Direction,
        port: &mut Port,
        dropped: impl FnMut(Time, &Packet),
    ) {
        let outlet = &mut self.outlets.by_direction[direction as usize];
        let pipe = &mut self.pipes[outlet.pipe];
        pipe.remove(port.dropped(), dropped);
        let due = pipe.date(port.undated(), port.crossed(), |note| note.moment.time() + outlet.lag);
        pipe.prefetch(4);
        self.pipe_events.update(outlet.pipe, due);
        port.forget_told();
        outlet.notes = std::mem::take(&mut port.notes);
    }

    /// For [`Port::take_back`].
    pub(super) fn close_outlet(&mut self, direction: Direction) -> (Vec<Note>, u32) {
        let outlet = &mut self.outlets.by_direction[direction as usize];
        (std::mem::take(&mut outlet.notes), outlet.largest_wire_bytes)
    }
}
