//! A network for each subscriber, and the media that their lines share.
//!
//! A packet for a line goes into a pipe at once, with no time. The medium sees only its `port`'s
//! note of it, and works out when it crosses; the pipe is told at the network's next turn. So a
//! packet is written once and read once, both while its subscriber's state is in the nearest cache.
//!
//! Every result is that of [`Network::new`], down to the order of ties, or else [`Unsure`] says so.

mod channel;
mod outlet;
mod port;
mod reroute;

pub(super) use outlet::{Outlet, Outlets};
pub(super) use port::Port;

use super::build::Builder;
use super::{Layout, Network, Reading, Watcher};
use crate::config::{Direction, Scenario};
use crate::packet::Packet;
use crate::topology::Topology;
use crate::units::{Span, Time};
use channel::Channel;

/// The result may hang on the order of two subscribers' events at one instant.
#[derive(Clone, Copy, Debug)]
pub struct Unsure;

pub struct SharedMedia {
    /// By direction.
    channels: [Channel; 2],
    lookahead: Span,
    /// Packets that were dropped, until their network's clock has passed the time.
    dropped: Vec<(Time, super::LinkId, Packet)>,
}

impl Network {
    /// A network for each subscriber, if the lines are plain drop-tail queues on shared media, and
    /// only a delay lies between them and the servers. Links and routes are as by [`Network::apart`].
    pub fn sharing(scenario: &Scenario) -> Option<(Vec<Self>, SharedMedia, Layout)> {
        let Scenario { subscribers, access, core, .. } = scenario;
        if core.rate.is_some() || subscribers.iter().any(|one| !one.tconts.is_empty()) {
            return None;
        }
        let [down, up] = Direction::BOTH.map(|way| {
            let medium = access.media.going(way);
            medium.shared(subscribers)?;
            Channel::new(medium.scheduler(scenario.service_group(subscribers))?, subscribers.len())
        });
        let (channels, dropped) = ([down?, up?], Vec::new());
        let mut media = SharedMedia { channels, lookahead: Span::MAX, dropped };
        let topology = Topology::of(scenario);
        let mut layout = Layout::without_routes(&topology);
        let (mut networks, mut ranks) = (Vec::new(), reroute::Ranks::new());
        for index in 0..subscribers.len() {
            let mut builder = Builder::new(&topology, &mut layout).with_ports();
            let mut routing = builder.route(index..index + 1, |_, _| unreachable!("no core link"));
            let [Some(down), Some(up)] = builder.take_ports() else { return None };
            let (pipes, lookahead) = reroute::through_ports(&mut routing, &mut ranks)?;
            networks.push(builder.finish(routing, Outlets::new(pipes, [&down, &up])));
            media.channels.iter_mut().zip([down, up]).for_each(|(it, port)| it.add(port));
            media.lookahead = media.lookahead.min(lookahead);
        }
        Some((networks, media, layout))
    }
}

impl SharedMedia {
    /// The longest window. In each, the downstream runs first, then the networks, and then the
    /// upstream.
    pub fn lookahead(&self) -> Span {
        self.lookahead
    }

    /// Runs one direction through `until`.
    pub fn run(&mut self, direction: Direction, until: Time) -> Result<(), Unsure> {
        self.channels[direction as usize].run(until)
    }

    /// Begins a subscriber's turn: its network learns what has crossed. Says how many packets have.
    pub fn attach(&mut self, subscriber: usize, network: &mut Network) -> usize {
        let mut crossed = 0;
        for (direction, channel) in Direction::BOTH.into_iter().zip(&mut self.channels) {
            let port = channel.caught_up(subscriber);
            let link = port.link();
            crossed += port.crossed().len();
            network.open_outlet(direction, port, |time, packet| {
                self.dropped.push((time, link, *packet))
            });
        }
        crossed
    }

    /// Whether any of the subscriber's packets have yet to be given a time.
    pub fn has_packets_of(&mut self, subscriber: usize) -> bool {
        self.channels.iter_mut().any(|channel| channel.caught_up(subscriber).undated() > 0)
    }

    /// Ends the turn. The watcher, and then `backdate`, hear of each drop that has become known.
    pub fn detach(
        &mut self,
        subscriber: usize,
        network: &mut Network,
        watcher: &mut impl Watcher,
        mut backdate: impl FnMut(Time, &Packet),
    ) {
        for (direction, channel) in Direction::BOTH.into_iter().zip(&mut self.channels) {
            channel.take_back(subscriber, network.close_outlet(direction));
        }
        for (time, link, packet) in self.dropped.drain(..) {
            watcher.on_dropped(time, link, &packet, super::DropCause::Overflow);
            backdate(time, &packet);
        }
    }

    /// As [`Network::restart_usage`]. Each network must have had a turn since the media last ran.
    pub fn restart_usage(&mut self, now: Time) {
        self.channels.iter_mut().flat_map(Channel::ports).for_each(|port| port.restart_usage(now));
    }

    /// Puts the lines' books among the networks', which are in order. The same holds.
    pub fn read(&mut self, now: Time, readings: Vec<Reading>) -> Vec<Reading> {
        let ports = self.channels.iter_mut().flat_map(Channel::ports);
        let mut lines: Vec<_> = ports.map(|port| (port.link().0, port.read(now))).collect();
        lines.sort_by_key(|line| line.0);
        let (mut others, mut all) = (readings.into_iter(), Vec::new());
        for (link, reading) in lines {
            all.extend(others.by_ref().take(link - all.len()));
            all.push(reading);
        }
        all.extend(others);
        all
    }
}
