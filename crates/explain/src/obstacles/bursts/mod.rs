//! What a flow's data does to the buffers and buckets on its path.
//!
//! A sender that does not pace sends bursts, and its window travels as one train at the rate of its
//! bottleneck. Slow start sends faster than that train's ACKs come.

mod bucket;
mod buffer;
mod paced;

use linelab_model::tcp::Profile;

use super::acks;
use super::obstacle::{Kind, Obstacle};
use super::situation::Situation;
use crate::path::{Hop, Passage};
use crate::share::Grant;
use crate::tcp::{Connection, Limits, bbr, control};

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
    /// What is in flight when the writer wakes, and when it has written.
    waking_level: f64,
    reach: f64,
    /// Between which a run measures it.
    ages: [f64; 2],
    /// The segments that one bunch of ACKs releases.
    bunch: f64,
}

/// `others` are the flow's other limits.
pub fn obstacles(situation: &Situation, connection: &Connection, others: &Limits) -> Vec<Obstacle> {
    let Situation { layout, group, .. } = *situation;
    let by_acks = situation.acks().filter(|(at, _)| !at.filtered);
    let by_acks = by_acks.map(|(at, _)| situation.capacity(at) * connection.stride);
    let train = by_acks.fold(situation.train(&group.data), f64::min).max(others.rate);
    let (buffers, ages) = (group.buffers(connection.tcp), layout.ages(group));
    let (waking_level, reach) = (buffers.waking_level(), buffers.reach());
    let bunch = connection.stride + train * acks::gap(situation, connection);
    let mut found = Vec::new();
    for (place, (at, grant)) in situation.data().enumerate() {
        let (hop, feed) = (&layout.hops[at.hop], situation.feed(&group.data[..place]));
        let (rtt, drain) = (connection.rtt + others.wait, situation.capacity(at));
        let arrival = Arrival {
            connection,
            hop,
            at,
            grant,
            rtt,
            drain,
            feed,
            train,
            waking_level,
            bunch,
            reach,
            ages,
        };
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
        let is_linux = self.connection.tcp.profile == Profile::Linux;
        self.train * if is_linux { 2.0 } else { 1.0 + 1.0 / self.connection.covered() }
    }

    /// When Linux wakes the writer, all that the congestion window allows leaves at once.
    fn cliff(&self, room: f64) -> f64 {
        let refills = self.connection.tcp.has_linux_send_buffer();
        if refills { self.waking_level + room / self.excess(f64::INFINITY) } else { f64::INFINITY }
    }

    /// The segments by which ACKs that come together put the sender ahead of its train. Pacing
    /// spreads a bunch, but not the hosts' turns.
    fn jitter(&self) -> f64 {
        let Connection { tcp, stride, .. } = *self.connection;
        if tcp.pacing { 2.0 * tcp.ack_turn().as_secs() * self.train } else { self.bunch - stride }
    }

    /// The window whose offload bursts overflow this `room`. At worst two come together.
    fn offload_top(&self, room: f64) -> f64 {
        let (tcp, fits) = (self.connection.tcp, room / self.excess(f64::INFINITY));
        // What it sends in the time of that jitter comes on top of a burst.
        let together = 1.0 + self.jitter() / self.train / control::BURST_TIME;
        let burst = (fits / together.min(2.0)).max(control::MIN_BURST);
        match control::burst(tcp, self.grant.share.min(self.train)) <= burst {
            true => f64::INFINITY,
            false => (control::rate_with_bursts_of(tcp, burst) * self.rtt).max(fits).max(1.0),
        }
    }

    /// The same without pacing, when one ACK may release more than that.
    fn burst_top(&self, room: f64) -> f64 {
        let (stride, fits) = (self.connection.stride, room / self.excess(f64::INFINITY));
        // The ACK that opens the window releases one more than it covers.
        let released = if stride > control::MIN_BURST { stride + 1.0 } else { stride };
        if released > fits { fits + 1.0 } else { self.offload_top(room) }
    }

    /// The rate at which BBR's bursts lose more of this `room` than it bears.
    fn bbr_rate(&self, room: f64) -> f64 {
        let fits = (room / self.excess(f64::INFINITY)).max(1.0);
        control::rate_with_bursts_of(self.connection.tcp, fits / (1.0 - bbr::LOSS_TOLERANCE))
    }
}
