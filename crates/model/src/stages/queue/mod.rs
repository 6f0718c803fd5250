//! Queue disciplines. A new one is a file that implements [`Queue`], or [`classes::Scheduler`] if
//! it serves classes, and a line in [`build`].

mod atm;
mod cake;
mod cbq;
mod classes;
mod cobalt;
mod codel;
mod control_law;
mod custom;
mod docsis_lld;
mod docsis_pie;
mod dual;
mod dualpi2;
mod fq_codel;
mod pie;
mod priority;
mod round_robin;
mod tins;
mod wrr;

use super::lanes::{Entry, Lanes};
use super::{Membership, QueueKind, Setting};
use crate::buffer::Backlog;
use crate::packet::{Ecn, Packet};
use crate::settings::Line;
use crate::units::{Span, Time};

pub use classes::of as classes_of;
pub use cobalt::BLUE_STEPS;
pub use control_law::ControlLaw;
pub use pie::MAX_BURST as PIE_MAX_BURST;

pub fn build(line: &Line, setting: &mut Setting) -> Box<dyn Queue> {
    match line.queue {
        QueueKind::Fifo => Box::new(DropTail),
        QueueKind::Priority => priority::build(line, setting),
        QueueKind::Custom => custom::build(line, setting),
        QueueKind::Wrr => wrr::build(line, setting),
        QueueKind::Cbq => cbq::build(line, setting),
        QueueKind::Atm => atm::build(line, setting),
        QueueKind::Codel => codel::build(line),
        QueueKind::FqCodel => fq_codel::build(line),
        QueueKind::Pie => pie::build(line, setting),
        QueueKind::Cake => cake::build(line, setting),
        QueueKind::Dualpi2 => dualpi2::build(line, setting),
        QueueKind::DocsisPie => docsis_pie::build(line, setting),
        QueueKind::DocsisLld => docsis_lld::build(line, setting),
    }
}

/// The defaults are those of one drop-tail lane. An ACK filter may empty a lane at any time.
pub trait Queue: std::fmt::Debug + Send {
    /// Before any packet: the sender and the receiver of each flow group.
    fn meet_hosts(&mut self, _hosts: Vec<[usize; 2]>) {}

    /// Before any packet: their mean wait for the medium, which is no sign of congestion.
    fn allow_for(&mut self, _access_delay: Span) {}

    /// Comes before `lane`.
    fn on_arrival(&mut self, _now: Time) {}

    fn lane(&mut self, _packet: &Packet, _member: Membership) -> usize {
        0
    }

    /// Whether a lane that holds `backlog` has room, by a limit of its own.
    fn lane_admits(&self, _lane: usize, _backlog: Backlog, _wire_bytes: u32) -> bool {
        true
    }

    /// Whether to drop an arrival although there is room for it. This may mark it instead.
    fn drops_early(&mut self, _now: Time, _packet: &mut Packet, _lanes: &Lanes) -> bool {
        false
    }

    /// The buffer is full: drops something that waits, or returns `false` to refuse the arrival.
    fn make_room(&mut self, _now: Time, _lane: usize, _bytes: u32, _lanes: &mut Lanes) -> bool {
        false
    }

    fn on_queued(&mut self, _lane: usize) {}

    fn dequeue(&mut self, _now: Time, lanes: &mut Lanes) -> Option<Entry> {
        lanes.pop(0)
    }

    /// After `dequeue` gave nothing: when it will give something.
    fn ready_at(&self, _lanes: &Lanes) -> Time {
        Time::NEVER
    }

    /// The bytes of the frame last dequeued that crossed earlier, between those of other frames.
    fn sent_ahead(&self) -> u32 {
        0
    }
}

#[derive(Debug)]
struct DropTail;

impl Queue for DropTail {}

/// Signals congestion in the IP header, if the packet's transport will listen (RFC 3168 §5).
fn mark(packet: &mut Packet) -> bool {
    let capable = packet.ecn != Ecn::NotCapable;
    if capable {
        packet.ecn = Ecn::Congested;
    }
    capable
}
