//! How flows start, repeat, stop and end.

use linelab_model::engine::Inlet;
use linelab_model::units::{Span, Time};

use super::{Hosts, Request};
use crate::connection::Address;
use crate::flow::Source;
use crate::observer::Observer;

/// How often a sized UDP flow that has sent everything checks for packets still under way.
const DRAIN_CHECK: Span = Span::millis(1);

impl Hosts {
    #[inline(never)]
    pub(super) fn handle_flow_timer<const DETAILED: bool>(
        &mut self,
        now: Time,
        index: usize,
        network: &mut impl Inlet,
        observer: &mut Observer<DETAILED>,
    ) -> bool {
        let flow = &mut self.flows[index];
        let stop = flow.stop;
        if now >= stop {
            return self.stop_flow(now, index, observer.dropped);
        }
        let next = match &mut flow.source {
            Source::Datagrams(datagrams) => {
                if datagrams.source.deadline() <= now {
                    flow.settled.sent_packets += 1;
                    flow.address.send(
                        now,
                        flow.address.direction,
                        datagrams.source.poll_transmit(),
                        network,
                        observer,
                    );
                }
                let under_way =
                    flow.settled.sent_packets - datagrams.received - observer.dropped[index];
                match datagrams.source.deadline() {
                    Time::NEVER if under_way == 0 => {
                        let last_arrival = datagrams.last_arrival;
                        return self.end_flow(
                            last_arrival.unwrap_or(now),
                            index,
                            last_arrival.is_some(),
                            observer.dropped,
                        );
                    }
                    Time::NEVER => now + DRAIN_CHECK,
                    next => next,
                }
            }
            Source::Client(_) => return self.run_client(now, index, observer.dropped),
            _ => self.start_transfer(now, index, observer.dropped),
        };
        self.timers.set(index, next.min(stop));
        false
    }

    /// What it has sent is still delivered. Says whether that was the run's last flow.
    pub(super) fn stop_flow(&mut self, now: Time, index: usize, dropped: &[u64]) -> bool {
        self.read_responses(index);
        for slot in self.flows[index].slots.clone() {
            if let Some(endpoints) = self.connection_mut(slot) {
                endpoints.sender.finish();
                endpoints.transfer.session.stop();
                endpoints.application_due = Time::NEVER;
            }
            self.wake(now, slot);
        }
        self.end_flow(now, index, false, dropped)
    }

    /// Opens the flow's next connection if one is due and allowed, and says when to try again.
    fn start_transfer(&mut self, now: Time, index: usize, dropped: &mut Vec<u64>) -> Time {
        let flow = &mut self.flows[index];
        if let Source::Repeated(repeats) = &flow.source {
            if repeats.arrivals.deadline() > now {
                return repeats.arrivals.deadline();
            } else if flow.slots.len() - flow.free_slots.len() >= repeats.max_connections {
                return Time::NEVER;
            }
        }
        let again = if matches!(flow.source, Source::Repeated(_)) { now } else { Time::NEVER };
        self.open_connection(now, index, dropped);
        again
    }

    /// Gives its slot.
    pub(super) fn open_connection(
        &mut self,
        now: Time,
        index: usize,
        dropped: &mut Vec<u64>,
    ) -> u32 {
        let slot = self.flows[index].free_slots.pop().unwrap_or_else(|| {
            let slot = self.new_slot(dropped);
            self.flows[index].slots.push(slot);
            slot
        });
        let (flow, number) = (&mut self.flows[index], (self.first_flow + index) as u32);
        let id = self.numbering.of_flow(number, flow.connections_opened);
        flow.connections_opened += 1;
        let (tcp, size, requested) = match &mut flow.source {
            Source::Single { tcp, size } => (&*tcp, *size, now),
            Source::Client(asking) => (&asking.tcp, None, now),
            Source::Repeated(repeats) => {
                let (arrived, size) = repeats.take_arrival(self.warmup_end);
                (&repeats.tcp, Some(size), arrived)
            }
            Source::Datagrams(_) => unreachable!("datagram flows open no connections"),
        };
        let (address, random) = (Address { id, slot, ..flow.address }, flow.random.fork());
        let (application, path_mtu) = (&flow.application, flow.path_mtu);
        let endpoints = Request {
            address,
            flow: Some(number),
            tcp,
            path_mtu,
            application,
            size,
            requested,
            random,
        }
        .into_endpoints();
        self.open(now, endpoints);
        slot
    }

    /// What an application waited for has come, or its sender has heard that all has arrived.
    #[cold]
    pub(super) fn handle_milestone(
        &mut self,
        now: Time,
        slot: u32,
        dropped: &mut Vec<u64>,
    ) -> bool {
        if self.connection_mut(slot).as_mut().is_some_and(|one| one.run_application(now)) {
            self.wake(now, slot);
        }
        let Some(endpoints) = self.connection_mut(slot) else { return false };
        let arrived = endpoints.receiver.delivered_bytes() >= endpoints.goal_bytes;
        let (requested, done) = (endpoints.transfer.requested, endpoints.sender.is_done());
        if arrived {
            endpoints.goal_bytes = u64::MAX;
        }
        let Some(number) = endpoints.flow else { return false };
        let index = number as usize - self.first_flow;
        if done && let Some(closed) = self.connection_mut(slot).take() {
            self.timers.set(slot as usize, Time::NEVER);
            let flow = &mut self.flows[index];
            flow.settled = flow.settled + closed.tally(now);
            flow.free_slots.push(slot);
            if flow.ended.is_none() && matches!(flow.source, Source::Repeated(_)) {
                self.timers.set(index, now);
            }
        }
        let is_running = self.flows[index].ended.is_none();
        match &mut self.flows[index].source {
            Source::Client(_) if is_running => self.run_client(now, index, dropped),
            Source::Repeated(repeats) if arrived && requested >= self.warmup_end => {
                repeats.completions.record(now - requested);
                false
            }
            Source::Single { .. } if arrived => self.end_flow(now, index, true, dropped),
            _ => false,
        }
    }

    /// Says whether that was the run's last flow.
    fn end_flow(&mut self, now: Time, index: usize, completed: bool, dropped: &[u64]) -> bool {
        if self.flows[index].ended.is_some() {
            return false;
        }
        let tally = self.tally(now, index, dropped);
        let flow = &mut self.flows[index];
        (flow.ended, flow.completed) = (Some((now, tally)), completed);
        self.timers.set(index, Time::NEVER);
        let awaited = self.waits_for_all || flow.sized;
        self.unfinished -= usize::from(awaited);
        awaited && self.unfinished == 0
    }
}
