//! What a flow's data does to the buffers and buckets on its path.
//!
//! A sender that does not pace sends bursts, and its window travels as one train at the rate of its
//! bottleneck. Slow start sends faster than that train's ACKs come.

use linelab_model::tcp::Profile;
use linelab_model::units::Span;

use super::acks;
use super::obstacle::{Kind, Obstacle};
use super::situation::Situation;
use crate::path::{Hop, Passage};
use crate::share::Grant;
use crate::tcp::{Bucket, Connection, Limits, bbr, control};

/// A flow's data at one hop.
#[derive(Clone, Copy)]
struct Arrival<'a> {
    connection: &'a Connection<'a>,
    hop: &'a Hop<'a>,
    at: &'a Passage,
    grant: &'a Grant,
    /// With the wait of its ACKs.
    rtt: f64,
    /// What the hop sends, for all its flows.
    drain: f64,
    /// The slowest hop before it; infinite if there is none.
    feed: f64,
    /// The rate at which ACKs release a window.
    train: f64,
    /// What is in flight when the writer wakes.
    waking_level: f64,
    /// The segments that one bunch of ACKs releases.
    bunch: f64,
}

/// `others` are the flow's other limits.
pub fn obstacles(situation: &Situation, connection: &Connection, others: &Limits) -> Vec<Obstacle> {
    let Situation { layout, group, .. } = *situation;
    let by_acks = situation.acks().filter(|(at, _)| !at.filtered);
    let by_acks = by_acks.map(|(at, _)| situation.capacity(at) * connection.stride);
    let train = by_acks.fold(situation.train(&group.data), f64::min).max(others.rate);
    let waking_level = group.buffers(connection.tcp).waking_level();
    let bunch = connection.stride + train * acks::gap(situation, connection);
    let mut found = Vec::new();
    for (place, (at, grant)) in situation.data().enumerate() {
        let (hop, feed) = (&layout.hops[at.hop], situation.train(&group.data[..place]));
        let (rtt, drain) = (connection.rtt + others.wait, situation.capacity(at));
        let arrival =
            Arrival { connection, hop, at, grant, rtt, drain, feed, train, waking_level, bunch };
        if let Some(policer) = hop.policer {
            let limits = arrival.in_bucket(policer.burst.0 as f64 / at.framed_bytes);
            found.push(Obstacle::at(at.hop, Kind::Bucket, limits));
        } else if hop.buffer.is_some() {
            found.push(Obstacle::at(at.hop, Kind::Buffer, arrival.in_queue()));
            if hop.claim.is_none() {
                let feed_bps = feed.is_finite().then_some(8.0 * at.framed_bytes * feed);
                found.push(Obstacle::at(at.hop, Kind::Bursts { feed_bps }, arrival.in_buffer()));
            }
        }
    }
    found
}

impl Arrival<'_> {
    /// The share of what comes at `rate` that the hop cannot pass on at once.
    fn excess(&self, rate: f64) -> f64 {
        (1.0 - self.drain / rate.min(self.feed)).max(0.0)
    }

    /// The rate at which slow start sends.
    fn doubled(&self) -> f64 {
        let Connection { tcp, stride, .. } = *self.connection;
        self.train * if tcp.profile == Profile::Linux { 2.0 } else { 1.0 + 1.0 / stride }
    }

    fn in_queue(&self) -> Limits {
        let Grant { share, depth, full, flows, .. } = *self.grant;
        // CoDel lets a queue stand for an interval before it drops, and the window goes on growing.
        let is_patient = self.hop.target.is_some() && !self.hop.queue.is_proportional();
        let rounds = if is_patient { acks::CODEL_INTERVAL / self.rtt } else { 0.0 };
        let growth = rounds * control::increase(self.connection.tcp, self.connection.stride);
        let (queue, buffer) = (depth * share, full * share);
        let queue = (queue + growth).min(buffer).max(queue);
        Limits { queue, buffer, queue_rate: share, flows, ..Limits::NONE }
    }

    fn in_bucket(&self, size: f64) -> Limits {
        let (tcp, Grant { flows, .. }) = (self.connection.tcp, *self.grant);
        let bucket = Some(Bucket { rate: f64::INFINITY, size: size / flows });
        let limits = Limits { bucket, flows, ..Limits::NONE };
        if tcp.pacing {
            return self.paced(size / self.excess(f64::INFINITY), limits);
        }
        // Tokens that come while a train passes pay for the rest of it.
        let top = (size / self.excess(self.train)).min(self.burst_top(size));
        Limits {
            top,
            cliff: self.cliff(size),
            overrun: size / self.excess(self.doubled()),
            ..limits
        }
    }

    fn in_buffer(&self) -> Limits {
        let (Self { hop, drain, .. }, Connection { tcp, stride, .. }) = (*self, *self.connection);
        // One more is being sent.
        let buffer = hop.buffer_packets(self.at.framed_bytes) + 1.0;
        // What arrives before its grant waits, and all of a burst that must be reported first.
        let request_time = hop.medium.request_time();
        let hold = hop.medium.grants().map_or(0.0, |it| (request_time + it.period).as_secs());
        let room = buffer - self.train.min(drain) * hold;
        if room < 0.0 {
            let window_rate =
                if tcp.pacing { buffer / hold / self.grant.flows } else { f64::INFINITY };
            let top = if tcp.pacing { f64::INFINITY } else { buffer };
            return Limits { window_rate, top, ..Limits::NONE };
        }
        let waiting = self.excess(f64::INFINITY);
        if tcp.pacing {
            return self.paced(room / waiting, Limits::NONE);
        }
        // A window that fits the buffer is safe however it arrives.
        let top = self.burst_top(room).min(self.bunch_top(room)).max(buffer);
        let first_burst = control::burst(tcp, 2.0 * buffer / self.rtt).max(stride) * waiting;
        let overrun = ((room - first_burst).max(0.0) / self.excess(self.doubled())).max(buffer);
        // One ACK covers a pause of the reader, and releases all that arrived in it. A pause meets
        // the train for the share of the time that the train is passing.
        let pauses =
            tcp.pauses_longer_than(Span::from_secs((room / waiting / self.train).min(1.0)));
        let overrun = if self.excess(self.doubled()) > 0.0 { overrun } else { f64::INFINITY };
        // The first window leaves at once.
        let overrun =
            if f64::from(tcp.initial_window) * waiting > buffer { buffer } else { overrun };
        Limits { top, cliff: self.cliff(room), overrun, loss: pauses / self.train, ..Limits::NONE }
    }

    /// When Linux wakes the writer, all that the congestion window allows leaves at once.
    fn cliff(&self, room: f64) -> f64 {
        let refills = self.connection.tcp.has_linux_send_buffer();
        if refills { self.waking_level + room / self.excess(f64::INFINITY) } else { f64::INFINITY }
    }

    /// The window whose bursts overflow this `room`.
    fn burst_top(&self, room: f64) -> f64 {
        let Connection { tcp, stride, .. } = *self.connection;
        let fits = room / self.excess(f64::INFINITY);
        match stride {
            _ if stride > fits => fits.max(1.0),
            _ if control::burst(tcp, self.grant.share.min(self.train)) <= fits => f64::INFINITY,
            _ => (control::rate_with_bursts_of(tcp, fits) * self.rtt).max(fits).max(1.0),
        }
    }

    /// The window that overflows it with what each bunch has beyond this `room`.
    fn bunch_top(&self, room: f64) -> f64 {
        let fits = room / self.excess(f64::INFINITY);
        fits / (1.0 - fits / self.bunch).max(0.0)
    }

    /// A paced sender's bursts grow with its rate until they lose more than it bears.
    fn paced(&self, fits: f64, limits: Limits) -> Limits {
        let tcp = self.connection.tcp;
        let borne = if bbr::is_used(tcp) { bbr::LOSS_TOLERANCE } else { 0.0 };
        Limits {
            window_rate: control::rate_with_bursts_of(tcp, fits.max(1.0) / (1.0 - borne)),
            ..limits
        }
    }
}
