//! The event loop, over a network and its hosts: the whole of a scenario, or one subscriber's part.

use linelab_model::config::Direction;
use linelab_model::engine::{Addressee, Carrier, CoreLink, Inlet, Network, Polled, Receipt};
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

impl<const DETAILED: bool> Addressee<Observer<'_, DETAILED>> for Hosts {
    #[inline(always)]
    fn may_run_ahead(&self) -> bool {
        self.has_no_milestones
    }

    #[inline(always)]
    fn deadline(&self) -> Time {
        self.timers.deadline()
    }

    #[inline(always)]
    fn expect<'a>(&self, upcoming: impl FnOnce() -> Option<[&'a Packet; 2]>) {
        prefetch::upcoming_connections(self, upcoming);
    }

    #[inline(always)]
    fn receive(
        &mut self,
        now: Time,
        direction: Direction,
        packet: &Packet,
        replies: impl Inlet,
        observer: &mut Observer<DETAILED>,
    ) -> bool {
        if DETAILED && is_outside(packet.flow) {
            self.outside = Some((direction, *packet));
            return true;
        }
        self.handle_packet(now, direction, packet, replies, observer)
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
    let mut left = *events;
    let pause = loop {
        let timer_due = hosts.timers.deadline();
        if left == 0 {
            let is_over = network.deadline().min(timer_due) > until;
            break if is_over { Pause::Reached } else { Pause::Spent };
        }
        let polled = network.poll_by(timer_due.min(until), hosts, observer);
        let Polled { time, events, must_pause } = if let Some(polled) = polled {
            polled
        } else if timer_due <= until {
            network.yield_to_shared_media(timer_due);
            let finished = hosts.handle_timer(timer_due, network, observer);
            prefetch::next_timer(hosts);
            Polled::one(timer_due, finished)
        } else {
            break Pause::Reached;
        };
        debug_assert!(time >= *clock, "time runs forwards");
        (*clock, left) = (time, left.saturating_sub(events));
        if must_pause {
            let outside = hosts.outside.take();
            break outside
                .map_or(Pause::FlowsFinished, |(way, packet)| Pause::Outside(way, packet));
        }
    };
    if let Pause::Reached = pause {
        *clock = until.max(*clock);
    }
    *events = left;
    pause
}
