//! A medium at work: it takes frames from the queues that feed it, and says when each has crossed.

use std::any::Any;

use crate::buffer::Backlog;
use crate::units::Time;

/// The queues that feed a medium. Downstream there is a port per subscriber; upstream one
/// per T-CONT, in the order of subscribers, where a subscriber without T-CONTs has one.
pub trait Ports {
    fn backlog(&self, port: usize) -> Backlog;

    /// Takes the port's next frame, whose first byte goes out at `now`, and gives its framed
    /// size. `None`: the queue has nothing for now, and the medium will be woken when it has.
    fn take(&mut self, now: Time, port: usize) -> Option<u32>;
}

/// The last byte of the frame taken from `port` has crossed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crossed {
    pub port: usize,
    /// What it used of the port's rate: under fixed and random grants, with the headers of
    /// further fragments and any rest of a burst that was too short to use.
    pub used_bytes: u32,
}

/// Which arrivals a scheduler needs to be woken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wakes {
    All,
    /// Only those at an empty queue, and it then looks at no other port.
    First,
    /// The same, and those of different ports at one instant may come in any order.
    FirstInAnyOrder,
}

/// Decides when frames leave. A port has at most one frame under way.
pub trait Scheduler: Send {
    /// The port has something to send. Called after every arrival and after every [`Crossed`]
    /// that leaves a backlog, so possibly while the port's frame is still under way.
    fn wake(&mut self, now: Time, port: usize, ports: &mut dyn Ports);

    /// The engine is quicker where it need not tell of every arrival.
    fn wakes(&self) -> Wakes {
        Wakes::All
    }

    /// Itself, if the engine has a loop of its own for this type.
    #[doc(hidden)]
    fn as_any(&mut self) -> Option<&mut dyn Any> {
        None
    }

    fn deadline(&self) -> Time;

    /// Called at exactly `deadline`, as often as that stays `now`.
    fn poll(&mut self, now: Time, ports: &mut dyn Ports) -> Option<Crossed>;
}
