//! The real-time loop.
//!
//! Each packet enters the model at the time that the kernel stamped on it, and the model keeps its
//! own exact time. So waking late delays the packets then due, but changes no queue or rate.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use linelab_model::config::{Direction, Scenario};
use linelab_model::packet::{Flags, Packet};
use linelab_model::units::{Span, Time};
use linelab_sim::{World, WorldOptions};

use super::clock::{Clock, Reading};
use super::device::Ring;
use super::host_load::{host_load_since, host_times};
use super::outbox::{Due, Outbox};
use super::priority::{RELAY_PRIORITY, seek_punctuality};
use super::store::Store;
use crate::address::Subnet;
use crate::fidelity::Tally;
use crate::release::Release;
use crate::wire::{Flows, Segments};
use crate::{Options, Outcome, Tap};

/// Bounds on one turn, so that an overloaded relay still delivers, and still stops.
const MAX_ARRIVALS: usize = 256;
const LONGEST_STEP: Span = Span::millis(2);
const LONGEST_SLEEP: Span = Span::millis(10);
/// So many packets under way can make no burst.
const FEW_PACKETS: usize = 8;

/// After the commands have ended, the line runs until it has been empty for a moment.
const SETTLED: Span = Span::millis(20);
const LONGEST_DRAIN: Span = Span::secs(2);

struct Host {
    device: u32,
    /// Absent at the far end.
    subscriber: Option<usize>,
    /// Whether its line merges segments, by direction.
    merges: [bool; 2],
}

/// How much went on in the last whole window.
#[derive(Default)]
struct Activity {
    window_start: Time,
    /// Packets and turns: in this window so far, and in the last.
    counts: [(u32, u32); 2],
}

impl Activity {
    const WINDOW: Span = Span::millis(10);

    fn note_turn(&mut self, now: Time) {
        if now - self.window_start >= Self::WINDOW {
            *self = Self { window_start: now, counts: [(0, 0), self.counts[0]] };
        }
        self.counts[0].1 += 1;
    }

    fn note_packet(&mut self) {
        self.counts[0].0 += 1;
    }

    /// Little more than pings, whose every microsecond shows.
    fn is_quiet(&self) -> bool {
        self.counts[1].0 <= 4
    }

    /// Too much for a wake-up per event, be it real traffic or simulated.
    fn is_loaded(&self) -> bool {
        self.counts[1].0 >= 20 || self.counts[1].1 >= 36
    }
}

pub struct Relay {
    scenario: Scenario,
    world: World,
    store: Store,
    flows: Flows,
    subnet: Subnet,
    hosts: Vec<Host>,
    outbox: Outbox,
    /// When a host last sent.
    heard: Time,
    /// Once in a stall, or the packets of a sender that went on would close up.
    may_pause: bool,
    turn: Span,
    activity: Activity,
    tally: Tally,
    tap: Option<Tap>,
}

impl Relay {
    /// `devices` are the far end's, then those of the subscribers in `options`.
    pub fn new(scenario: &Scenario, options: Options, subnet: Subnet, devices: &[u32]) -> Self {
        let scenario = Scenario { duration: None, warmup: Span::ZERO, ..scenario.clone() };
        let merges = |subscriber: usize, direction: Direction| {
            let tcp = scenario.subscribers[subscriber].tcp(&scenario.tcp, direction);
            options.merge && tcp.coalesce == Some(true)
        };
        let subscribers = [None].into_iter().chain(options.subscribers.iter().copied().map(Some));
        let hosts = devices.iter().zip(subscribers).map(|(&device, subscriber)| Host {
            device,
            subscriber,
            merges: Direction::BOTH.map(|way| subscriber.is_some_and(|index| merges(index, way))),
        });
        let regenerating = scenario.subscribers.iter().any(|subscriber| {
            subscriber.down.regenerator.is_some() || subscriber.up.regenerator.is_some()
        });
        Self {
            hosts: hosts.collect(),
            world: World::new(
                &scenario,
                WorldOptions { flows: options.background, traces: options.traces },
            ),
            store: Store::new(scenario.tcp.mtu.into(), regenerating),
            tap: options.tap,
            flows: Flows::new(super::tuning::window_limit(&scenario.tcp)),
            subnet,
            outbox: Outbox::new(Release::new(&scenario, &options.subscribers)),
            heard: Time::ZERO,
            may_pause: true,
            turn: options.turn,
            activity: Activity::default(),
            tally: Tally::default(),
            scenario,
        }
    }

    /// Runs until `stop` is set and the line has drained.
    pub fn run(mut self, mut rings: [Ring; 2], stop: &AtomicBool) -> io::Result<Outcome> {
        seek_punctuality(RELAY_PRIORITY);
        let mut clock = Clock::start();
        let (mut stopped, mut last_active) = (Time::NEVER, Time::ZERO);
        let host_times = host_times();
        loop {
            let mut reading = clock.read();
            let caught_up = self.catch_up(&mut rings, &mut clock, &mut reading);
            let now = reading.now;
            if self.store.held() > 0 {
                last_active = now;
            }
            self.outbox.deliver(&mut self.store, &rings[0], &clock, &mut self.tally);
            self.activity.note_turn(now);
            if let Some(load) = clock.poll_load(now) {
                self.tally.relay_load = self.tally.relay_load.max(load);
            }
            if stop.load(Ordering::Relaxed) {
                stopped = stopped.min(now);
                if now > (last_active + SETTLED).min(stopped + LONGEST_DRAIN) {
                    self.tally.behind = now - self.world.now() + clock.lag();
                    break;
                }
            }
            if caught_up {
                self.rest(&mut clock, &rings, now)?;
            }
        }
        for ring in &rings {
            self.tally.device_drops += ring.take_drops()?;
        }
        self.tally.host_load = host_load_since(host_times);
        let run = self.world.finish();
        let fidelity = self.tally.judge(&self.scenario, &run.results);
        Ok(Outcome { run, fidelity, capture: self.tap.map(|tap| tap.capture) })
    }

    fn rest(&self, clock: &mut Clock, rings: &[Ring; 2], now: Time) -> io::Result<()> {
        let crossing = self.scenario.core.rtt / 2;
        let until = self.world.deadline().min(self.outbox.deadline()).min(now + LONGEST_SLEEP);
        // On a line with next to no delay, a turn would add to every lone packet's round trip.
        let in_turns =
            self.activity.is_loaded() && (crossing >= self.turn || self.store.held() > FEW_PACKETS);
        if in_turns && until < now + self.turn {
            return clock.wait(now + self.turn, &[], false);
        }
        // What arrives meanwhile can wait, if it cannot have crossed the line by then.
        let sockets = rings.each_ref().map(Ring::socket);
        let inputs = if until - now <= crossing.min(LONGEST_STEP) { &[][..] } else { &sockets };
        clock.wait(until, inputs, self.activity.is_quiet())
    }

    /// Brings the model up to the reading, with the packets that arrived before it. Returns
    /// whether it got there.
    fn catch_up(
        &mut self,
        rings: &mut [Ring; 2],
        clock: &mut Clock,
        reading: &mut Reading,
    ) -> bool {
        let step_end = self.world.deadline() + LONGEST_STEP;
        for _ in 0..MAX_ARRIVALS {
            let arrivals = rings.iter().enumerate().filter_map(|(index, ring)| {
                let arrival = ring.peek()?;
                Some((reading.time_of(arrival.stamp)?, index, arrival))
            });
            let next = arrivals.min_by_key(|found| found.0);
            let time = next.as_ref().map_or(reading.now, |found| found.0);
            if let Some(paused) = self.advance(time.min(step_end)) {
                clock.pause(reading, time - paused);
                self.tally.record_pause(time - paused);
                self.may_pause = false;
            } else if time > step_end {
                return false;
            }
            let Some((_, index, arrival)) = next else {
                self.may_pause = true;
                return true;
            };
            self.heard = self.world.now();
            let mtu = self.scenario.tcp.mtu.into();
            let segments = arrival.ip.and_then(|ip| Segments::of(ip, arrival.offload, mtu));
            if segments.and_then(|segments| self.admit(arrival.device, &segments)).is_none() {
                self.tally.refused += 1;
            }
            rings[index].release();
        }
        false
    }

    /// `None` if the packet is for no host.
    fn admit(&mut self, device: u32, segments: &Segments) -> Option<()> {
        let destination = segments.destination();
        // A host's chatter with its own link, such as router solicitations, stays off the line.
        if destination.is_multicast() {
            return Some(());
        }
        let (direction, near, host) =
            match self.hosts.iter().position(|host| host.device == device)? {
                0 => self.subnet.host_at(destination).map(|host| (Direction::Down, host, host))?,
                sender => (Direction::Up, sender, 0),
            };
        let subscriber = self.hosts.get(near)?.subscriber?;
        let route = self.world.route(subscriber, direction);
        let told = self.scenario.subscribers[subscriber].line(direction).told_mtu().map(|_| device);
        let merges = self.hosts[near].merges[direction as usize];
        for index in 0..segments.count() {
            let Some(handle) = self.store.take() else {
                self.tally.device_drops += 1;
                continue;
            };
            let slot = &mut self.store[handle];
            segments.cut(index, &mut slot.frame);
            (slot.device, slot.merges, slot.told) = (self.hosts[host].device, merges, told);
            let packet = Packet { route, handle, ..self.flows.admit(&mut slot.frame, direction) };
            self.capture(handle, direction == Direction::Down);
            self.activity.note_packet();
            self.world.inject(packet, &mut self.store);
        }
        Some(())
    }

    /// Stops short, and says when, if a stall has kept the line and its hosts waiting.
    fn advance(&mut self, until: Time) -> Option<Time> {
        let may_pause = self.may_pause && self.store.held() > FEW_PACKETS;
        loop {
            let pause_at = if may_pause { self.outbox.pause_at(self.heard) } else { Time::NEVER };
            let stop = until.min(pause_at.max(self.world.now()));
            let Some((direction, packet)) = self.world.advance(stop, &mut self.store) else {
                return (stop < until).then_some(stop);
            };
            let borrowed = packet.flags.any(Flags::REGENERATED);
            let own = if borrowed { self.store.copy(packet.handle) } else { Some(packet.handle) };
            let Some(handle) = own else {
                self.tally.device_drops += 1;
                continue;
            };
            let time = self.world.now();
            let slot = &mut self.store[handle];
            match packet.next_hop_mtu().zip(slot.told) {
                Some((mtu, sender)) => {
                    slot.frame.turn_into_too_big(mtu);
                    slot.device = sender;
                }
                None => slot.frame.apply(&packet),
            }
            self.capture(handle, direction == Direction::Up);
            self.outbox.push(Due { time, handle, flags: packet.flags }, packet.protocol);
        }
    }

    fn capture(&mut self, handle: u32, at_far_end: bool) {
        if let Some(tap) = self.tap.as_mut().filter(|tap| tap.at_far_end == at_far_end) {
            let mut frame = self.store[handle].frame.clone();
            frame.finish();
            tap.capture.record(self.world.now(), frame.bytes(), frame.bytes().len());
        }
    }
}
