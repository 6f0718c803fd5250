//! TCP and QUIC endpoints. The data sender opens the connection. Above it is an
//! [application](crate::application), which writes bytes, and below it a congestion controller.
//!
//! After `new` and after every `handle_*`, the host calls `transmit_all`, fills in each packet's
//! `flow` and `route`, and then reads `deadline`. It may call `handle_timeout` early, when nothing
//! is due.

mod classic;
mod config;
/// Open to `explain`, and no part of the promised interface.
#[doc(hidden)]
pub mod congestion;
mod delivery;
mod linux;
mod os;
mod quic;
mod reassembly;
mod rtt;
mod settings;
mod stalls;
#[cfg(test)]
mod tests;
mod timing;
mod wire;

pub use config::{LINUX_RECEIVE_BUFFER, LINUX_SEND_BUFFER, MAX_WINDOW, TcpConfig};
pub use os::{Host, Os, OsDefaults};
/// Open to `explain`, and no part of the promised interface.
#[doc(hidden)]
pub use rtt::Rtt;
pub use settings::{AckEvery, Congestion, Profile, TcpSettings, Transport};

use crate::cold::out_of_line;
use crate::packet::Packet;
use crate::random::Random;
use crate::units::{Bytes, Rate, Span, Time};

/// What `TCP_INFO` would say of a sender.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SenderInfo {
    pub mss: u32,
    pub cwnd_bytes: u64,
    pub ssthresh_bytes: Option<u64>,
    pub flight_bytes: u64,
    pub peer_window_bytes: u64,
    pub smoothed_rtt: Option<Span>,
    pub latest_rtt: Option<Span>,
    pub min_rtt: Option<Span>,
    /// The sum and number of all RTT samples so far.
    pub rtt_sum_s: f64,
    pub rtt_samples: u64,
    /// Data segments and their payload, retransmissions included.
    pub segments_sent: u64,
    pub bytes_sent: u64,
    pub retransmits: u64,
    pub bytes_retransmitted: u64,
    pub timeouts: u64,
    /// Time spent held back by the peer's window, and by the send buffer.
    pub window_limited: Span,
    pub send_buffer_limited: Span,
}

/// What a receiver has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ReceiverInfo {
    /// Data segments delivered in order.
    pub segments: u64,
    pub acks_sent: u64,
}

/// The end that opens the connection and sends the data.
#[derive(Debug)]
pub struct Sender(End<classic::Sender, linux::Sender, quic::Sender>);

/// The end that acknowledges. Its application reads all that arrives.
#[derive(Debug)]
pub struct Receiver(End<classic::Receiver, linux::Receiver, quic::Receiver>);

/// The others' larger state is boxed, so that a classic endpoint stays small.
#[derive(Debug)]
#[repr(u8)]
enum End<Classic, Linux, Quic> {
    Classic(Classic),
    Linux(Box<Linux>),
    Quic(Box<Quic>),
}

impl Sender {
    /// The state that a packet needs of it, if that lies elsewhere in memory.
    #[inline(always)]
    pub fn boxed(&self) -> Option<&impl std::fmt::Debug> {
        if let End::Linux(end) = &self.0 { Some(&**end) } else { None }
    }

    /// What that part leads to: its records of the oldest and the newest segment, and its controller.
    #[inline]
    pub fn outlying(&self) -> [Option<&dyn std::fmt::Debug>; 3] {
        if let End::Linux(end) = &self.0 { end.outlying() } else { [None; 3] }
    }
}

impl Receiver {
    /// As [`Sender::boxed`].
    #[inline(always)]
    pub fn boxed(&self) -> Option<&impl std::fmt::Debug> {
        if let End::Linux(end) = &self.0 { Some(&**end) } else { None }
    }
}

macro_rules! either {
    ($self:expr, $end:ident => $call:expr) => {
        match $self {
            End::Classic($end) => $call,
            End::Linux($end) => $call,
            End::Quic($end) => $call,
        }
    };
}

/// The same, with the larger ends' code out of line.
macro_rules! either_apart {
    ($self:expr, $end:ident => $call:expr) => {
        match $self {
            End::Classic($end) => $call,
            other => out_of_line(move || match other {
                End::Linux($end) => $call,
                End::Quic($end) => out_of_line(move || $call),
                End::Classic(_) => unreachable!(),
            }),
        }
    };
}

impl Sender {
    /// A sender with a whole transfer to send. Without a `size` it sends until `finish`.
    pub fn new(config: &TcpConfig, size: Option<Bytes>, random: Random) -> Self {
        let mut sender = Self::open(config, None, random);
        sender.write(Time::ZERO, size.unwrap_or(Bytes(u64::MAX)));
        sender.close();
        sender
    }

    /// Its SYN is ready at once, and it has nothing else to send yet.
    /// See [`write_size`](crate::application::Program::write_size).
    pub fn open(config: &TcpConfig, write_size: Option<Bytes>, random: Random) -> Self {
        Self(match config.profile {
            _ if config.is_quic() => End::Quic(Box::new(quic::Sender::new(config, random))),
            Profile::Classic => End::Classic(classic::Sender::new(config)),
            Profile::Linux => End::Linux(Box::new(linux::Sender::new(config, write_size, random))),
        })
    }

    /// The application has so much more to send. It is ignored after `close` or `finish`.
    pub fn write(&mut self, now: Time, bytes: Bytes) {
        either!(&mut self.0, end => end.write(now, bytes))
    }

    /// The application will write no more.
    pub fn close(&mut self) {
        either!(&mut self.0, end => end.close())
    }

    #[inline(always)]
    pub fn handle_segment(&mut self, now: Time, segment: &Packet) {
        either!(&mut self.0, end => end.handle_segment(now, segment))
    }

    #[inline]
    pub fn handle_timeout(&mut self, now: Time) {
        either!(&mut self.0, end => end.handle_timeout(now))
    }

    /// Hands over all that may leave now. Packets are built where `send` puts them.
    #[inline(always)]
    pub fn transmit_all(&mut self, now: Time, send: impl FnMut(Packet)) {
        either!(&mut self.0, end => end.transmit_all(now, send))
    }

    #[inline(always)]
    pub fn deadline(&self) -> Time {
        either!(&self.0, end => end.deadline())
    }

    /// `handle_segment` and `transmit_all` in one. Gives `deadline` and `is_drained`.
    #[inline(always)]
    pub fn respond(
        &mut self,
        now: Time,
        segment: &Packet,
        send: impl FnMut(Packet),
    ) -> (Time, bool) {
        either_apart!(&mut self.0, end => {
            end.handle_segment(now, segment);
            end.transmit_all(now, send);
            (end.deadline(), end.is_drained())
        })
    }

    /// `handle_timeout` and `transmit_all` in one. Gives `deadline`.
    #[inline(never)]
    pub fn expire(&mut self, now: Time, send: impl FnMut(Packet)) -> Time {
        either!(&mut self.0, end => {
            end.handle_timeout(now);
            end.transmit_all(now, send);
            end.deadline()
        })
    }

    /// Offers no new data. What was sent is still delivered.
    pub fn finish(&mut self) {
        either!(&mut self.0, end => end.finish())
    }

    /// Paces the payload at no more than this, as `SO_MAX_PACING_RATE` does.
    pub fn limit_pacing(&mut self, rate: Rate) {
        either!(&mut self.0, end => end.limit_pacing(rate))
    }

    /// All that was written has been acknowledged.
    #[inline]
    pub fn is_drained(&self) -> bool {
        either!(&self.0, end => end.is_drained())
    }

    /// It is closed, and everything was acknowledged.
    pub fn is_done(&self) -> bool {
        either!(&self.0, end => end.is_done())
    }

    pub fn info(&self, now: Time) -> SenderInfo {
        either!(&self.0, end => end.info(now))
    }
}

impl Receiver {
    /// A receiver that answers in no time, whatever `host_timing` says.
    pub fn new(config: &TcpConfig) -> Self {
        Self::open(&TcpConfig { host_timing: false, ..config.clone() }, Random::new(0, "unused"))
    }

    /// `random` is for its host's timing.
    pub fn open(config: &TcpConfig, random: Random) -> Self {
        Self(match config.profile {
            _ if config.is_quic() => End::Quic(Box::new(quic::Receiver::new(config, random))),
            Profile::Classic => End::Classic(classic::Receiver::new(config)),
            Profile::Linux => End::Linux(Box::new(linux::Receiver::new(config, random))),
        })
    }

    #[inline(always)]
    pub fn handle_segment(&mut self, now: Time, segment: &Packet) {
        either!(&mut self.0, end => end.handle_segment(now, segment))
    }

    #[inline]
    pub fn handle_timeout(&mut self, now: Time) {
        either!(&mut self.0, end => end.handle_timeout(now))
    }

    /// Hands over all that may leave now. Packets are built where `send` puts them.
    #[inline(always)]
    pub fn transmit_all(&mut self, now: Time, send: impl FnMut(Packet)) {
        either!(&mut self.0, end => end.transmit_all(now, send))
    }

    #[inline(always)]
    pub fn deadline(&self) -> Time {
        either!(&self.0, end => end.deadline())
    }

    /// `handle_segment` and `transmit_all` in one. Gives `deadline` and `delivered_bytes`.
    #[inline(always)]
    pub fn respond(
        &mut self,
        now: Time,
        segment: &Packet,
        send: impl FnMut(Packet),
    ) -> (Time, u64) {
        either_apart!(&mut self.0, end => {
            end.handle_segment(now, segment);
            end.transmit_all(now, send);
            (end.deadline(), end.delivered_bytes())
        })
    }

    /// `handle_timeout` and `transmit_all` in one. Gives `deadline`.
    #[inline(always)]
    pub fn expire(&mut self, now: Time, send: impl FnMut(Packet)) -> Time {
        either!(&mut self.0, end => {
            end.handle_timeout(now);
            end.transmit_all(now, send);
            end.deadline()
        })
    }

    /// An ACK that is being held back falls due, as when the application has something to send.
    pub fn acknowledge_now(&mut self, now: Time) {
        either!(&mut self.0, end => end.acknowledge_now(now))
    }

    /// Payload delivered in order.
    #[inline]
    pub fn delivered_bytes(&self) -> u64 {
        either!(&self.0, end => end.delivered_bytes())
    }

    pub fn info(&self) -> ReceiverInfo {
        either!(&self.0, end => end.info())
    }
}
