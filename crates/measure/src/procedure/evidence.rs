//! What a test shows of its one TCP flow, for the diagnosis.

use linelab_diagnosis::{Evidence, Hop, Place, Rivals, Window};
use linelab_model::topology::{Host, Party, Role};

use super::leg::Leg;
use super::queue::Queue;
use crate::analysis::{Idle, Transfer};
use crate::measurement::{Discipline, Obstacle, Way};

pub struct Seen<'a> {
    pub way: &'a Way,
    pub leg: &'a Leg,
    pub single: &'a Transfer,
    pub idle: &'a Idle,
    pub ceiling_bps: f64,
    pub reverse_bps: Option<f64>,
    pub queue: Option<Queue>,
    /// Other traffic made packets wait while the test was idle.
    pub was_busy: bool,
}

/// The host that sends the leg's data, or the one that receives it.
pub fn host(leg: &Leg, sends: bool) -> Place {
    let (name, owner) = match leg.host(sends) {
        Obstacle::ThisHost => ("this host", Party::Subscriber),
        _ => ("server", Party::ServerOwner),
    };
    Place::host(Host { name: name.into(), owner }, leg.direction)
}

impl Seen<'_> {
    pub fn evidence(&self) -> Evidence {
        let Transfer { run, sent, queueing, busy: [sender, receiver], .. } = self.single;
        // The test's own messages are small, and cross the line sooner than a segment.
        let rtt_idle_s = self.idle.mean_s + 8.0 * f64::from(sent.mss) / self.ceiling_bps;
        let rtt_s = run.tcp_rtt_s.or(queueing.map(|it| it.rtt_s));
        let [receive_window, send_buffer] = self.windows();
        Evidence {
            goodput_bps: Some(run.goodput_bps),
            bytes: Some(run.bytes as f64),
            // Behind a policer, the line's own rate is unseen.
            line_bps: Some(self.ceiling_bps).filter(|_| self.way.policer.is_none()),
            segment_bytes: Some(f64::from(sent.mss)).filter(|&bytes| bytes > 0.0),
            rtt_idle_s: Some(rtt_idle_s),
            added_delay_s: rtt_s.map(|rtt_s| (rtt_s - rtt_idle_s).max(0.0)),
            loss: self.resent(),
            receive_window,
            send_buffer,
            still_ramping: Some(self.is_ramping()),
            busy_host: Some((host(self.leg, sender > receiver), sender.max(*receiver))),
            path: vec![self.narrowest()],
            return_path: vec![self.way_back()],
            ..Evidence::default()
        }
    }

    fn resent(&self) -> Option<f64> {
        self.single.run.efficiency.map(|share| 1.0 - share)
    }

    fn narrowest(&self) -> Hop {
        let policer = self.way.policer;
        let place = policer.map(|policer| Place {
            name: None,
            role: Some(Role::Policer),
            direction: self.leg.direction,
            rate_bps: Some(policer.rate_bps),
            owner: Party::Isp,
            queue_owner: Party::Isp,
        });
        let is_managed = self.queue.map(|it| it.discipline != Discipline::Fifo);
        // What a managed queue holds says nothing of its buffer.
        let queue_s = self.full_queue_s().filter(|_| is_managed == Some(false));
        let queue_bytes = (queue_s.map(|queue_s| queue_s * self.ceiling_bps / 8.0))
            .filter(|&bytes| bytes >= f64::from(self.way.packet_bytes));
        Hop {
            place,
            capacity_bps: Some(self.ceiling_bps),
            wait_s: self.single.queueing.map(|it| it.forward_s),
            buffer_bytes: policer.map(|it| it.burst_bytes as f64).or(queue_bytes),
            dropped: self.resent().filter(|_| policer.is_some() || self.has_short_buffer()),
            random_loss: self.random_loss(),
            is_managed,
            // Flows that yield to a flood leave it the whole line, but not one like themselves.
            own: self.was_busy.then(|| Rivals {
                share: (1.0 - self.single.run.goodput_bps / self.ceiling_bps).max(0.0),
                ..Rivals::default()
            }),
            ..Hop::default()
        }
    }

    fn way_back(&self) -> Hop {
        let Transfer { run, sent, acks_per_byte, queueing, .. } = self.single;
        let ack_bytes = f64::from(sent.packet_bytes.saturating_sub(sent.mss));
        let acks_bps = run.goodput_bps * acks_per_byte * ack_bytes;
        Hop {
            ack_utilization: self.reverse_bps.map(|bps| acks_bps / bps),
            wait_s: queueing.map(|it| it.reverse_s),
            ..Hop::default()
        }
    }

    /// Linux grows both with the flow, so only one that the flow has reached is a limit.
    fn windows(&self) -> [Window; 2] {
        let Transfer { run, window_limited, send_buffer_limited, flight_bytes, .. } = self.single;
        let window = |sends, bytes: Option<f64>, held: f64| {
            let used = bytes
                .zip(run.tcp_rtt_s)
                .map(|(bytes, rtt_s)| run.goodput_bps * rtt_s / 8.0 / bytes);
            // A window that a slow reader has shut stands far below the flow's rate.
            let is_reached =
                used.is_some_and(|used| used < 1.3 && (used > 0.85 || used > 0.6 && held > 0.5));
            Window {
                host: Some(host(self.leg, sends)),
                bytes: bytes.filter(|_| is_reached),
                usable: None,
                time_share: Some(held).filter(|&held| is_reached && held > 0.0),
            }
        };
        let receive = window(false, run.receive_window_bytes, *window_limited);
        // The flight shows the send buffer's size only while nothing else bounds it.
        let is_own = receive.bytes.is_none() && *send_buffer_limited > 0.2;
        [receive, window(true, is_own.then_some(*flight_bytes), *send_buffer_limited)]
    }

    fn random_loss(&self) -> Option<f64> {
        let (random, half_rate) = (self.leg.random_loss(), self.leg.half_rate.as_ref());
        let resent = self.resent().filter(|&share| share > 0.0)?;
        if self.leg.has_hangover() {
            return Some(random.share());
        }
        // Just below capacity, a host's uneven timing is enough to overflow a short buffer.
        if self.has_short_buffer() || self.way.policer.is_some() {
            return half_rate.map(|half| half.losses.share());
        }
        // UDP could have missed such loss by chance, and the buffer had room.
        let is_rare = self.single.retransmitted_bytes > 0.0 && resent * random.offered < 5.0;
        Some(if random.lost == 0.0 && is_rare { resent } else { random.share() })
    }

    /// What the line queued when UDP overflowed it.
    fn full_queue_s(&self) -> Option<f64> {
        self.queue.filter(|queue| !queue.is_lower_bound).map(|queue| match queue.discipline {
            Discipline::Fifo => queue.top_s,
            _ => self.single.queueing.map_or(queue.top_s, |it| it.forward_s),
        })
    }

    fn has_short_buffer(&self) -> bool {
        self.full_queue_s().is_some_and(|queue_s| queue_s < self.idle.mean_s)
    }

    /// Still recovering from a slow start that overran the buffer, or growing with nothing lost.
    fn is_ramping(&self) -> bool {
        let Transfer { run, cwnd_growth, retransmitted_bytes, seconds, queueing, .. } = self.single;
        let queued = queueing.is_some_and(|queue| queue.forward_s > 0.1 * self.idle.mean_s);
        let restarted = run.ssthresh_bytes.is_some_and(|bytes| run.cwnd_bytes < Some(bytes / 2.0));
        let overshot =
            self.resent().is_some_and(|it| it > if queued || restarted { 0.0 } else { 0.01 });
        overshot || *retransmitted_bytes == 0.0 && (*cwnd_growth > 1.02 || *seconds < 2.0)
    }
}
