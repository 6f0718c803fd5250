//! The state of a Reno or NewReno sender. Windows and offsets are in bytes.

mod feedback;
mod transmit;

use crate::tcp::rtt::Rtt;
use crate::tcp::stalls::{Stall, Stalls};
use crate::tcp::{Congestion, SenderInfo, TcpConfig};
use crate::units::{ByteClock, Bytes, Rate, Span, Time};

const NOT_TIMING: u64 = u64::MAX;

/// Holds what ACKs and losses touch. The rest is in [`Seldom`].
#[derive(Clone, Debug)]
pub struct Sender {
    header: u8,
    /// SND.UNA and SND.NXT. A time-out takes `next` back, and `highest` remembers where it was.
    unacked: u64,
    next: u64,
    highest: u64,
    end: u64,
    rto_deadline: Time,
    rto: Span,
    /// When the pacer lets a waiting segment go.
    pacing_deadline: Time,
    /// The ACK that ends the round trip being timed.
    timed_offset: u64,
    cwnd: u32,
    ssthresh: u32,
    /// Allowed beyond `cwnd`, for segments that duplicate ACKs show to have left the network.
    inflation: u32,
    /// Congestion avoidance adds a segment for each `cwnd` of this.
    growth_credit: u32,
    peer_window: u32,
    send_buffer: u32,
    mss: u32,
    duplicates: u32,
    phase: Phase,
    urgent: Urgent,
    stall: Stall,
    paced: bool,
    new_reno: bool,
    limited_transmit: bool,
    rtt: Rtt,
    timed_since: Time,
    /// `highest` when fast recovery began: RFC 6582's `recover`.
    recover: u64,
    /// Duplicate ACKs below this may stem from a time-out's needless retransmissions.
    trust_duplicates_from: u64,
    retransmits: u64,
    bytes_retransmitted: u64,
    seldom: Box<Seldom>,
}

#[derive(Clone, Debug)]
struct Seldom {
    /// `unacked` at the last time-out.
    timed_out_at: Option<u64>,
    /// The application will write no more.
    closed: bool,
    initial_window: u32,
    pacer: ByteClock,
    release: Time,
    stalls: Stalls,
    timeouts: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Connecting,
    Open,
    /// Fast recovery, before and after its first partial ACK.
    Recovery,
    PartlyRecovered,
}

/// A segment that leaves whatever the windows say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Urgent {
    None,
    Syn,
    HandshakeAck,
    Retransmission,
}

impl Sender {
    pub fn new(config: &TcpConfig) -> Self {
        let rtt = Rtt::new(config);
        Self {
            header: config.header_bytes() as u8,
            unacked: 0,
            next: 0,
            highest: 0,
            end: 0,
            rto_deadline: Time::NEVER,
            rto: rtt.initial_timeout(),
            pacing_deadline: Time::NEVER,
            timed_offset: NOT_TIMING,
            cwnd: config.initial_window * config.mss(),
            ssthresh: config.initial_threshold.map_or(u32::MAX, |size| size.0 as u32),
            inflation: 0,
            growth_credit: 0,
            peer_window: 0,
            send_buffer: config.send_buffer.map_or(u32::MAX, |size| size.0 as u32),
            mss: config.mss(),
            duplicates: 0,
            phase: Phase::Connecting,
            urgent: Urgent::Syn,
            stall: Stall::None,
            paced: false,
            new_reno: config.congestion == Congestion::NewReno,
            limited_transmit: config.limited_transmit,
            rtt,
            timed_since: Time::ZERO,
            recover: 0,
            trust_duplicates_from: 0,
            retransmits: 0,
            bytes_retransmitted: 0,
            seldom: Box::new(Seldom {
                timed_out_at: None,
                closed: false,
                initial_window: config.initial_window * config.mss(),
                pacer: ByteClock::new(Rate(u64::MAX)),
                release: Time::ZERO,
                stalls: Stalls::default(),
                timeouts: 0,
            }),
        }
    }

    #[inline]
    fn flight(&self) -> u32 {
        (self.next - self.unacked) as u32
    }

    #[inline]
    pub fn deadline(&self) -> Time {
        self.rto_deadline.min(self.pacing_deadline)
    }

    pub fn write(&mut self, now: Time, bytes: Bytes) {
        if self.seldom.closed {
            return;
        }
        // RFC 5681 §4.1. The last segment to be timed left in the last round of sending.
        if self.unacked == self.end && now - self.timed_since > self.rto {
            self.cwnd = self.cwnd.min(self.seldom.initial_window);
        }
        self.end = self.end.saturating_add(bytes.0);
    }

    pub fn close(&mut self) {
        self.seldom.closed = true;
    }

    pub fn finish(&mut self) {
        self.end = self.highest;
        self.close();
    }

    pub fn limit_pacing(&mut self, rate: Rate) {
        self.paced = true;
        self.seldom.pacer = ByteClock::new(rate);
    }

    #[inline]
    pub fn is_drained(&self) -> bool {
        self.unacked == self.end
    }

    pub fn is_done(&self) -> bool {
        self.is_drained() && self.seldom.closed && self.phase != Phase::Connecting
    }

    pub fn info(&self, now: Time) -> SenderInfo {
        let seldom = &self.seldom;
        SenderInfo {
            mss: self.mss,
            cwnd_bytes: self.cwnd.into(),
            ssthresh_bytes: (self.ssthresh != u32::MAX).then_some(self.ssthresh.into()),
            flight_bytes: self.flight().into(),
            peer_window_bytes: self.peer_window.into(),
            segments_sent: self.highest.div_ceil(self.mss.into()) + self.retransmits,
            bytes_sent: self.highest + self.bytes_retransmitted,
            retransmits: self.retransmits,
            bytes_retransmitted: self.bytes_retransmitted,
            timeouts: seldom.timeouts,
            window_limited: seldom.stalls.total(now, self.stall, Stall::PeerWindow),
            send_buffer_limited: seldom.stalls.total(now, self.stall, Stall::SendBuffer),
            ..self.rtt.info()
        }
    }
}
