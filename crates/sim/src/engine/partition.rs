//! The event loop, over a network and its hosts: the whole of a scenario, or one subscriber's part.

use linelab_model::config::Direction;
use linelab_model::engine::{CoreLink, Network, Receipt};
use linelab_model::packet::Packet;
use linelab_model::units::Time;

use super::prefetch;
use crate::hosts::Hosts;
use crate::numbering::is_outside;
use crate::observer::Taps;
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
    #[inline(never)]
    pub fn advance<const DETAILED: bool>(
        &mut self,
        until: Time,
        events: &mut u64,
        taps: &mut Taps,
    ) -> Pause {
        let Self { network, hosts, dropped, .. } = self;
        let mut observer = taps.observer::<DETAILED>(dropped);
        let until = until.min(Time(Time::NEVER.0 - 1));
        let (mut packet, mut left) = (Packet::default(), *events);
        let pause = loop {
            let (packet_due, timer_due) = (network.deadline(), hosts.timers.deadline());
            let mut begin = |now: Time| {
                if now > until {
                    self.now = self.now.max(until);
                    return Err(Pause::Reached);
                }
                debug_assert!(now >= self.now, "time runs forwards");
                left = left.checked_sub(1).ok_or(Pause::Spent)?;
                self.now = now;
                Ok(now)
            };
            let finished = if packet_due <= timer_due {
                let now = match begin(packet_due) {
                    Ok(now) => now,
                    Err(pause) => break pause,
                };
                let Some(direction) = network.poll(&mut packet, &mut observer) else { continue };
                if DETAILED && is_outside(packet.flow) {
                    break Pause::Outside(direction, packet);
                }
                prefetch::upcoming_connections(network, hosts);
                hosts.handle_packet(now, direction, &packet, network, &mut observer)
            } else {
                let now = match begin(timer_due) {
                    Ok(now) => now,
                    Err(pause) => break pause,
                };
                network.yield_to_shared_media(now);
                hosts.handle_timer(now, network, &mut observer)
            };
            if finished {
                break Pause::FlowsFinished;
            }
        };
        *events = left;
        pause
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
