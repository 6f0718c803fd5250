//! Delayed acknowledgements (RFC 5681 §4.2). The application reads at once, so the window is fixed.

use super::SYN_OPTION_BYTES;
use crate::packet::{Flags, Packet};
use crate::tcp::reassembly::{Arrival, Reassembly};
use crate::tcp::{ReceiverInfo, TcpConfig, wire};
use crate::units::{Span, Time};

#[derive(Clone, Debug)]
pub struct Receiver {
    header: u8,
    stream: Reassembly,
    deadline: Time,
    ack_delay: Span,
    acks_sent: u64,
    /// Segments still to come before an ACK is due.
    countdown: u32,
    ack_every: u32,
    window: u32,
    mss: u16,
    ack_bytes: u8,
    reply: Reply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reply {
    None,
    Ack,
    SynAck,
}

impl Receiver {
    pub fn new(config: &TcpConfig) -> Self {
        let ack_every = config.segments_per_ack();
        Self {
            header: config.header_bytes() as u8,
            stream: Reassembly::default(),
            deadline: Time::NEVER,
            ack_delay: config.ack_delay,
            acks_sent: 0,
            // A first window of one segment would otherwise wait for the timer.
            countdown: if ack_every.is_some() { 1 } else { u32::MAX },
            ack_every: ack_every.unwrap_or(u32::MAX),
            window: config.receive_limit().0 as u32,
            mss: config.mss() as u16,
            ack_bytes: config.ack_bytes() as u8,
            reply: Reply::None,
        }
    }

    #[inline(always)]
    pub fn handle_segment(&mut self, now: Time, segment: &Packet) {
        let payload = segment.payload();
        if payload == 0 {
            if segment.flags.any(Flags::SYN) {
                self.reply = Reply::SynAck;
            }
            return;
        }
        let start = wire::offset_of(segment.seq, self.stream.next());
        self.countdown -= 1;
        if self.stream.insert(start, payload) != Arrival::InOrder || self.countdown == 0 {
            self.acknowledge();
        } else if self.deadline == Time::NEVER {
            self.deadline = now + self.ack_delay;
        }
    }

    #[inline]
    pub fn handle_timeout(&mut self, now: Time) {
        if now >= self.deadline {
            self.acknowledge();
        }
    }

    pub fn acknowledge_now(&mut self, now: Time) {
        if self.deadline != Time::NEVER {
            self.deadline = now;
        }
    }

    #[inline]
    fn acknowledge(&mut self) {
        self.reply = Reply::Ack;
        self.countdown = self.ack_every;
        self.deadline = Time::NEVER;
    }

    /// There is at most one reply.
    #[inline(always)]
    pub fn transmit_all(&mut self, _now: Time, mut send: impl FnMut(Packet)) {
        match std::mem::replace(&mut self.reply, Reply::None) {
            Reply::None => {}
            Reply::Ack => {
                self.acks_sent += 1;
                send(wire::ack(self.stream.next(), self.ack_bytes, self.window));
            }
            Reply::SynAck => send(wire::syn_ack(self.header + SYN_OPTION_BYTES, self.window)),
        }
    }

    #[inline]
    pub fn deadline(&self) -> Time {
        self.deadline
    }

    #[inline]
    pub fn delivered_bytes(&self) -> u64 {
        self.stream.next()
    }

    pub fn info(&self) -> ReceiverInfo {
        let segments = self.stream.next().div_ceil(self.mss.into());
        ReceiverInfo { segments, acks_sent: self.acks_sent }
    }
}
