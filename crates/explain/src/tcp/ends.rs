//! What the two ends' buffers allow in flight.

use linelab_model::tcp::TcpConfig;
use linelab_model::units::Bytes;

use super::control::MAX_BURST_BYTES;

/// Linux wakes a writer when this much of the send buffer is still in use.
const WAKING_FILL: f64 = 2.0 / 3.0;
/// Each 64 KiB in the buffer takes 832 B more.
const PAYLOAD_SHARE: f64 = MAX_BURST_BYTES / (MAX_BURST_BYTES + 832.0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Sender,
    Receiver,
}

/// The two ends' limits on what is in flight.
pub struct Buffers<'a> {
    pub tcp: &'a TcpConfig,
    pub write_size: Option<Bytes>,
}

impl Buffers<'_> {
    /// What they allow in each round trip of an empty path, and which of them allows less.
    pub fn each_round(&self) -> (f64, End) {
        match self.tcp.segments_per_ack() {
            // One ACK frees the whole buffer.
            None => self.allowed(|level, write| level + write),
            Some(_) => self.allowed(|level, write| (level / write).ceil() * write),
        }
    }

    /// What they allow in flight while it queues.
    pub fn largest(&self) -> f64 {
        self.allowed(|level, write| level + write / 2.0).0.max(self.each_round().0)
    }

    /// What they allow just after a write.
    pub fn reach(&self) -> f64 {
        self.allowed(|level, write| level + write).0
    }

    /// What is still in flight when the writer wakes. What it then writes may leave at once.
    pub fn waking_level(&self) -> f64 {
        self.allowed(|level, _| level).0
    }

    /// The segments of a round that must be acknowledged before the next write, if Linux's send
    /// buffer is the limit.
    pub fn awaited(&self) -> f64 {
        match self.each_round() {
            (window, End::Sender) => (window - self.waking_level()).max(0.0),
            _ => 0.0,
        }
    }

    /// `in_linux` gets the payload at which the writer wakes, and what it then writes.
    fn allowed(&self, in_linux: impl Fn(f64, f64) -> f64) -> (f64, End) {
        let mut send = self.tcp.send_limit().0 as f64;
        if self.tcp.has_linux_send_buffer() {
            let level = send * PAYLOAD_SHARE * WAKING_FILL;
            // A write that fills the buffer runs over by up to one block.
            let room = send * PAYLOAD_SHARE - level + MAX_BURST_BYTES;
            send = in_linux(level, self.write_size.map_or(room, |size| room.min(size.0 as f64)));
        }
        let receive = self.tcp.receive_limit().0 as f64;
        let end = if send < receive { End::Sender } else { End::Receiver };
        ((send.min(receive) / f64::from(self.tcp.mss())).floor(), end)
    }
}

/// Segments a second from a fixed window. Segments that do not make up an ACK wait for the next
/// round or for the timer, whichever comes first.
pub fn rate(tcp: &TcpConfig, window: f64, rtt: f64) -> f64 {
    let delay = tcp.ack_delay.as_secs();
    let odd = match tcp.segments_per_ack() {
        // Linux acknowledges the end of each burst.
        Some(2) if tcp.offload && window > 1.0 => 0.0,
        Some(count) => window % f64::from(count),
        None => window,
    };
    let timed = if odd == window || delay < rtt { odd / (rtt + delay) } else { 0.0 };
    (window - odd) / rtt + timed
}

/// The same under random `loss`. The window stands at a hole for one more round trip, and for another
/// if the repair is lost too.
pub fn rate_with_holes(window: f64, loss: f64, rtt: f64) -> f64 {
    let stalled = |holes: f64| 1.0 - 1.0 / (1.0 + holes);
    window / (rtt * (1.0 + stalled(window * loss) + stalled(window * loss * loss)))
}
