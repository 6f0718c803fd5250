//! The copies of one flow on one path, which the diagnosis takes as one transfer.

use std::ops::Range;

use linelab_diagnosis::{Ramp, Transport};
use linelab_model::config::{Flow, OnOff, Scenario, Subscriber, Traffic, Transfers};
use linelab_model::packet::{Packet, Protocol};
use linelab_model::tcp::{Profile, TcpConfig};
use linelab_model::units::{Span, Time};
use linelab_sim::Results;
use linelab_sim::averages::ratio;
use linelab_sim::results::FlowResult;

use crate::Subject;
use crate::trial::mean;
use crate::unsteady::round_bytes;

/// Transfers that each take more of the run than this may be piling up.
const BRIEF: f64 = 0.125;

pub struct Transfer<'a> {
    /// The subscriber's index.
    pub home: usize,
    pub subscriber: &'a Subscriber,
    pub flow: &'a Flow,
    /// Its places in the results, and what stands there.
    pub indices: Range<usize>,
    pub members: &'a [FlowResult],
    /// From the first moment that counts to the last, and how much of that a copy was under way.
    pub span_s: Range<f64>,
    pub busy_s: f64,
    /// The mean number under way in that time.
    pub connections: f64,
    bits: f64,
    warmup_s: f64,
    end_s: f64,
}

impl<'a> Transfer<'a> {
    /// In file order. An emulated run has results for the scenario's flows only if it ran them.
    pub fn all(scenario: &'a Scenario, results: &'a Results) -> Vec<Self> {
        let (mut all, mut first) = (Vec::new(), 0);
        for (home, subscriber) in scenario.subscribers.iter().enumerate() {
            for flows in
                subscriber.flows.chunk_by(|a, b| (&a.group, a.circuit) == (&b.group, b.circuit))
            {
                let (flow, indices) = (&flows[0], first..first + flows.len());
                let Some(members) = results.flows.get(indices.clone()) else { return all };
                first = indices.end;
                let mut transfer = Self {
                    home,
                    subscriber,
                    flow,
                    indices,
                    members,
                    span_s: 0.0..0.0,
                    busy_s: 0.0,
                    connections: 1.0,
                    bits: 0.0,
                    warmup_s: scenario.warmup.as_secs(),
                    end_s: flow.stop.map_or(f64::INFINITY, Span::as_secs).min(results.simulated_s),
                };
                transfer.add_up();
                all.push(transfer);
            }
        }
        all
    }

    fn add_up(&mut self) {
        // Transfers that all ended in the warm-up have no rates, but their times tell as much.
        if self.members.iter().all(|it| it.goodput_bps.is_none() && it.completion_s.is_some()) {
            self.warmup_s = 0.0;
        }
        let mut spans = Vec::with_capacity(self.members.len());
        for member in self.members {
            let from_s = member.start_s.max(self.warmup_s);
            let until_s = member.completion_s.map_or(self.end_s, |it| member.start_s + it);
            if until_s > from_s {
                let whole = 8.0 * member.delivered_bytes as f64;
                self.bits += member.goodput_bps.map_or(whole, |bps| bps * (until_s - from_s));
                spans.push(from_s..until_s);
            }
        }
        spans.sort_by(|a, b| a.start.total_cmp(&b.start));
        let Some(first) = spans.first() else { return };
        self.span_s = first.start..first.start;
        for span in &spans {
            self.busy_s += (span.end - span.start.max(self.span_s.end)).max(0.0);
            self.span_s.end = self.span_s.end.max(span.end);
        }
        self.connections = spans.iter().map(|it| it.end - it.start).sum::<f64>() / self.busy_s;
        self.connections *= f64::from(self.flow.application.program().parallel_connections());
    }

    pub fn copies(&self) -> usize {
        self.members.len()
    }

    pub fn is_of(&self, subject: &Subject) -> bool {
        self.subscriber.group == subject.subscriber && self.flow.group == subject.flow
    }

    pub fn subject(&self) -> Subject {
        Subject { subscriber: self.subscriber.group.clone(), flow: self.flow.group.clone() }
    }

    pub fn transport(&self) -> Transport {
        match self.flow.traffic {
            Traffic::Tcp { .. } => Transport::Tcp,
            Traffic::Udp { .. } => Transport::Stream,
            Traffic::Ping { .. } => Transport::Probe,
        }
    }

    pub fn tcp(&self) -> Option<&'a TcpConfig> {
        if let Traffic::Tcp { tcp, .. } = &self.flow.traffic { Some(tcp) } else { None }
    }

    pub fn mean(&self, of: impl Fn(&FlowResult) -> Option<f64>) -> Option<f64> {
        mean(self.members.iter().filter_map(of))
    }

    pub fn delivered_bytes(&self) -> f64 {
        self.members.iter().map(|it| it.delivered_bytes as f64).sum()
    }

    /// While any copy was under way.
    pub fn goodput_bps(&self) -> Option<f64> {
        ratio(self.bits, self.busy_s).filter(|_| self.transport() != Transport::Probe)
    }

    /// The round trip, or a stream's one-way delay.
    pub fn delay_s(&self) -> Option<f64> {
        self.mean(|flow| flow.rtt_mean_s.or(flow.delay_mean_s))
    }

    /// The mean time that each takes, of transfers that repeat.
    pub fn completion_s(&self) -> Option<f64> {
        self.mean(|flow| flow.transfers.as_ref()?.completion_mean_s)
    }

    /// A share of all the time, as one of the time in which a connection was open.
    pub fn while_open(&self, share: impl Fn(&FlowResult) -> Option<f64>) -> Option<f64> {
        self.mean(|flow| {
            let open_s = flow.transfers.as_ref();
            let open_s = open_s.and_then(|it| Some(it.completed as f64 * it.completion_mean_s?));
            let open = open_s.and_then(|open_s| ratio(open_s, self.busy_s));
            Some((share(flow)? / open.unwrap_or(1.0).min(1.0)).min(1.0))
        })
    }

    /// A full packet of its data, and what comes back for it.
    pub fn packets(&self) -> (Packet, Option<Packet>) {
        let datagram =
            |protocol, size| Packet::datagram(protocol, size, 0, Time::ZERO).over(self.flow.ip);
        match &self.flow.traffic {
            Traffic::Tcp { tcp, .. } => (
                tcp.packet(
                    self.subscriber.tcp_after_discovery(tcp, self.flow.direction).mtu,
                    tcp.header_bytes(),
                ),
                Some(tcp.packet(tcp.ack_bytes(), tcp.ack_bytes())),
            ),
            &Traffic::Udp { packet_size, .. } => (datagram(Protocol::Udp, packet_size), None),
            &Traffic::Ping { packet_size, .. } => {
                let ping = datagram(Protocol::Icmp, packet_size);
                (ping, Some(ping))
            }
        }
    }

    /// Whether it has packets like this one above an MTU, and lost any.
    pub fn exceeds(&self, mtu: u16, packet: &Packet) -> bool {
        let chunk = self.chunks().and_then(|chunks| chunks.iter().map(|it| it.size).max());
        let room = u64::from(mtu) - u64::from(packet.header);
        packet.size > mtu
            && self.flow.size().into_iter().chain(chunk).all(|size| size.0 > room)
            && self.members.iter().any(|it| it.loss != Some(0.0))
    }

    /// As goodput.
    pub fn offered_bps(&self) -> Option<f64> {
        if self.chunks().is_some() {
            return self.chunked_bps();
        }
        if let Traffic::Udp { rate, packet_size, on_off, .. } = self.flow.traffic {
            let payload = f64::from(self.packets().0.payload()) / f64::from(packet_size);
            return Some(
                self.connections * rate.as_bps() * payload * on_off.map_or(1.0, OnOff::duty),
            );
        }
        let mut counts = (0, 0, 0.0);
        for member in self.members {
            let it = member.transfers.as_ref()?;
            counts = (
                counts.0 + it.offered,
                counts.1 + it.completed,
                counts.2 + it.offered_bytes as f64,
            );
        }
        let (offered, completed, bytes) = counts;
        // The last to arrive are still under way, and one of those may be most of the bytes.
        // By Little's law, that is as many as arrive while one is sent.
        let usual_s = self.mean(|it| it.transfers.as_ref()?.completion_p50_s);
        let under_way = usual_s.map(|it| it / self.busy_s).filter(|&it| it < BRIEF).unwrap_or(0.0);
        let left = offered as f64 * (1.0 - under_way) - self.copies() as f64;
        let keeps_up = completed > 0 && completed as f64 >= left;
        if keeps_up {
            self.goodput_bps()
        } else {
            Some(ratio(8.0 * bytes, self.busy_s).unwrap_or(0.0))
        }
    }

    /// The most connections that a flow which repeats may have open.
    pub fn max_connections(&self) -> Option<f64> {
        let Traffic::Tcp { transfers: Transfers::Repeated { max_connections, .. }, .. } =
            self.flow.traffic
        else {
            return None;
        };
        Some(self.connections * f64::from(max_connections))
    }

    pub fn ramp(&self) -> Option<Ramp> {
        let tcp = self.tcp().filter(|_| self.max_connections().is_none())?;
        let counts_acks = tcp.profile == Profile::Classic && tcp.segments_per_ack() != Some(1);
        let start_s = self.mean(|flow| Some(flow.start_s))?;
        let ramp = Ramp {
            initial_bytes: f64::from(tcp.initial_window) * f64::from(self.packets().0.payload()),
            growth: if counts_acks { 1.5 } else { 2.0 },
            bytes: self.flow.size().map(|size| size.0 as f64),
            from_s: (self.warmup_s - start_s).max(0.0),
            until_s: self.end_s - start_s,
        };
        // After a long pause each chunk starts slowly again.
        let restarts = self.flow.application.program().longest_rest() > tcp.min_rto;
        Some(match self.chunks().filter(|_| restarts && self.paused() > Some(0.0)) {
            Some(chunks) => {
                let bytes = Some(round_bytes(chunks) as f64 / chunks.len() as f64);
                Ramp { bytes, from_s: 0.0, ..ramp }
            }
            None => ramp,
        })
    }
}
