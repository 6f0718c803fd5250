//! The event loop, over a network and its hosts: the whole of a scenario, or one subscriber's part.

use linelab_model::config::Direction;
use linelab_model::engine::{Carrier, CoreLink, Network, Receipt};
use linelab_model::packet::Packet;
use linelab_model::units::Time;

use super::prefetch;
use crate::hosts::Hosts;
use crate::numbering::is_outside;
use crate::observer::{Observer, Taps};
use crate::statistics::Tally;

/// Why the event loop returned.
pub enum Pause {
    Reached,
    Outside(Direction, Packet),
    FlowsFinished,
    /// It has handled as many events as it was allowed.
    Spent,
    /// It cannot vouch for its results, and must start again [whole](super::Simulation::whole).
    Unsure,
}

pub struct Partition {
    pub now: Time,
    pub network: Network,
    pub hosts: Hosts,
    /// Data packets and pings dropped, by the sender's slot.
    pub dropped: Vec<u64>,
    /// For the packets that the core link has of it.
    pub receipt: Option<Receipt>,
}

impl Partition {
    pub fn new(network: Network, hosts: Hosts) -> Self {
        Self { now: Time::ZERO, dropped: vec![0; hosts.flows.len()], network, hosts, receipt: None }
    }

    /// The time of the next event, or of the next packet for the core link.
    #[inline]
    pub fn deadline(&self) -> Time {
        self.network.deadline().min(self.network.next_handoff()).min(self.hosts.timers.deadline())
    }

    /// Runs through `until`, and takes what it handles off `events`.
    #[inline]
    pub fn advance<const DETAILED: bool>(
        &mut self,
        until: Time,
        events: &mut u64,
        taps: &mut Taps,
    ) -> Pause {
        let Self { now, network, hosts, dropped, .. } = self;
        let observer = &mut taps.observer::<DETAILED>(dropped);
        if !DETAILED
            && let Some(pause) =
                network.as_duplex(|it| run(it, hosts, now, until, events, observer))
        {
            return pause;
        }
        run(network, hosts, now, until, events, observer)
    }

    /// Takes back the packets that the core link collected here.
    #[inline]
    pub fn take_back<const DETAILED: bool>(&mut self, core: &CoreLink, taps: &mut Taps) {
        let Self { now, network, hosts, dropped, receipt } = self;
        let Some(receipt) = receipt.take() else { return };
        let mut observer = taps.observer::<DETAILED>(dropped);
        core.hand_back(*now, receipt, network, &mut observer, |time, packet| {
            hosts.backdate_drop(time, packet);
        });
    }

    pub fn tally(&self, now: Time, index: usize) -> Tally {
        self.hosts.tally(now, index, &self.dropped)
    }

    pub fn end_warmup(&mut self, now: Time) {
        for index in 0..self.hosts.flows.len() {
            self.hosts.flows[index].at_warmup = self.tally(now, index);
        }
        self.network.restart_usage(now);
    }
}

#[inline(never)]
fn run<const DETAILED: bool>(
    network: &mut impl Carrier,
    hosts: &mut Hosts,
    clock: &mut Time,
    until: Time,
    events: &mut u64,
    observer: &mut Observer<DETAILED>,
) -> Pause {
    let until = until.min(Time(Time::NEVER.0 - 1));
    let (mut packet, mut left) = (Packet::default(), *events);
    let pause = loop {
        let timer_due = hosts.timers.deadline();
        let Some(after) = left.checked_sub(1) else {
            break if network.deadline().min(timer_due) > until {
                Pause::Reached
            } else {
                Pause::Spent
            };
        };
        let polled = network.poll_by(timer_due.min(until), &mut packet, observer);
        let finished = if let Some((now, arrival)) = polled {
            debug_assert!(now >= *clock, "time runs forwards");
            (*clock, left) = (now, after);
            let Some(direction) = arrival else { continue };
            if DETAILED && is_outside(packet.flow) {
                break Pause::Outside(direction, packet);
            }
            prefetch::upcoming_connections(network, direction, hosts);
            hosts.handle_packet(now, direction, &packet, network, observer)
        } else if timer_due <= until {
            debug_assert!(timer_due >= *clock, "time runs forwards");
            (*clock, left) = (timer_due, after);
            network.yield_to_shared_media(timer_due);
            hosts.handle_timer(timer_due, network, observer)
        } else {
            break Pause::Reached;
        };
        if finished {
            break Pause::FlowsFinished;
        }
    };
    if let Pause::Reached = pause {
        *clock = until.max(*clock);
    }
    *events = left;
    pause
}
