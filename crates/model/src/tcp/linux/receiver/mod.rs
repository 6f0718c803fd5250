//! When Linux acknowledges: delayed, quick and compressed ACKs.

mod autotune;
mod marks;
mod run;
mod sack;

use std::hint::select_unpredictable;

use autotune::Autotuning;
use marks::MarkCounter;
use run::Run;
use sack::SackBlocks;

use super::Timestamps;
use crate::cold::out_of_line;
use crate::packet::{Ecn, Flags, Packet};
use crate::random::Random;
use crate::tcp::reassembly::{Arrival, Reassembly};
use crate::tcp::timing::Timing;
use crate::tcp::{ReceiverInfo, TcpConfig, wire};
use crate::units::{Span, Time};

/// Immediate ACKs at the start, after a silence and after a needless retransmission.
const QUICK_ACKS: u32 = 16;
/// After a congestion mark, and in the smallest window.
const MIN_QUICK_ACKS: u32 = 2;
/// Duplicate ACKs beyond the first three wait for others, up to a number and a time.
const PROMPT_DUPLICATES: u32 = 3;
const MAX_COMPRESSED: u32 = 44;
const MAX_COMPRESSION_DELAY: Span = Span::millis(1);

/// The segments that a compressed ACK covers, of those that arrive at this `rate`.
pub fn compressed_stride(rate: f64) -> f64 {
    (1.0 + rate * MAX_COMPRESSION_DELAY.as_secs()).min(MAX_COMPRESSED.into()).floor()
}

#[derive(Debug)]
pub struct Receiver {
    stream: Reassembly,
    /// The end of the furthest segment that has arrived.
    highest: u64,
    /// RCV.NXT in the last ACK.
    acknowledged: u64,
    /// An ACK is due when more than this is unacknowledged.
    unacknowledged_limit: u64,
    /// The application's read of a pushed segment sends the ACK. A set `ack_every` overrides it.
    heeds_push: bool,
    /// ACKs wait while data lies unread. A set `ack_every` overrides this too.
    heeds_reader: bool,
    deadline: Time,
    ack_delay: Span,
    timing: Timing,
    coalesces: bool,
    /// Segments of this turn that the next may yet join.
    run: Option<Run>,
    /// An ACK is due once the application has read what this turn brought.
    awaits_read: bool,
    quick_acks: u32,
    last_arrival: Time,
    /// Without data for this long, the sender may be starting again: our own time-out.
    silence: Span,
    /// From the SYN-ACK to the next segment. Zero until then.
    handshake_rtt: Span,
    duplicates: u32,
    compressed: u32,
    timestamps: Timestamps,
    last_echo: u32,
    uses_ecn: bool,
    /// The ECN flags of the next ACK, and its own code point.
    feedback: Flags,
    ack_ecn: Ecn,
    /// Present under accurate ECN.
    counter: Option<MarkCounter>,
    header: u8,
    window: Autotuning,
    blocks: SackBlocks,
    mss: u32,
    ack_bytes: u8,
    fixed_ack_size: bool,
    acks_sent: u64,
}

impl Receiver {
    pub fn new(config: &TcpConfig, random: Random) -> Self {
        let mss = config.mss();
        let segments_per_ack = config.segments_per_ack();
        let counter = config.is_l4s().then(MarkCounter::default);
        Self {
            stream: Reassembly::default(),
            highest: 0,
            acknowledged: 0,
            unacknowledged_limit: segments_per_ack
                .map_or(u64::MAX, |count| u64::from(count - 1) * u64::from(mss)),
            heeds_push: segments_per_ack == Some(2) && config.receiver_os().acks_pushes,
            heeds_reader: segments_per_ack == Some(2),
            deadline: Time::NEVER,
            ack_delay: config.ack_delay,
            timing: Timing::new(config.host_timing.then_some(random)),
            coalesces: config.host_timing && config.coalesce == Some(true),
            run: None,
            awaits_read: false,
            quick_acks: 0,
            last_arrival: Time::ZERO,
            silence: config.min_rto,
            handshake_rtt: Span::ZERO,
            duplicates: 0,
            compressed: 0,
            timestamps: Timestamps::new(config),
            last_echo: 0,
            uses_ecn: config.ecn,
            feedback: counter.map_or(Flags::NONE, MarkCounter::flags),
            ack_ecn: config.control_ecn(),
            counter,
            header: config.header_bytes() as u8,
            window: Autotuning::new(config),
            blocks: SackBlocks::default(),
            mss,
            ack_bytes: config.ack_bytes() as u8,
            fixed_ack_size: config.ack_size.is_some(),
            acks_sent: 0,
        }
    }

    #[inline(always)]
    pub fn handle_segment(&mut self, now: Time, segment: &Packet) {
        let payload = segment.payload();
        let start = wire::offset_of(segment.seq, self.stream.next());
        let end = start + u64::from(payload);
        let same_turn = self.timing.is_same_turn(now);
        // A duplicate must be reported by itself (RFC 2883 §4).
        let joins = |run: &Run| run.goes_on_with(start, segment) && !self.stream.holds(start);
        if !same_turn {
            if self.is_in_turn() {
                self.end_turn();
            }
            self.timing.begin_turn(now);
        } else if !self.run.as_ref().is_none_or(joins) {
            out_of_line(|| self.end_run());
        }
        if (payload == 0 || self.highest == 0) && !self.open(now, segment) {
            return;
        }
        if now - std::mem::replace(&mut self.last_arrival, now) > self.silence {
            self.quicken(QUICK_ACKS);
        }
        self.highest = self.highest.max(end);
        self.read_timestamps(now, segment, start);
        let is_urgent = self.uses_ecn && self.read_marks(segment);
        let arrival = self.stream.insert(start, payload);
        let next = self.stream.next();
        if self.window.on_segment(now, payload, next, self.highest - next) {
            // A wider window is announced at once.
            self.quick_acks |= 1;
        }
        let run = Run::new(self.run.take(), start..end, arrival, segment);
        if self.coalesces && run.may_go_on() && !is_urgent {
            self.run = Some(run);
        } else {
            self.answer(run);
        }
    }

    #[inline(always)]
    fn end_turn(&mut self) {
        self.end_run();
        if self.awaits_read {
            self.acknowledge(self.last_arrival);
        }
    }

    #[inline(always)]
    fn end_run(&mut self) {
        if let Some(run) = self.run.take() {
            self.answer(run);
        }
    }

    /// Decides on an ACK, once for each run of segments.
    #[inline(always)]
    fn answer(&mut self, run: Run) {
        let now = self.last_arrival;
        let is_due = if run.arrival == Arrival::InOrder {
            self.on_order(now, run.pushed)
        } else {
            let is_due = self.on_disorder(now, run.arrival, run.bytes);
            self.blocks.encode();
            is_due
        };
        if is_due || self.quick_acks > 0 {
            self.acknowledge(now);
        }
    }

    #[inline(always)]
    fn calls_for_ack(&self, pushed: bool) -> bool {
        self.stream.next() - self.acknowledged > self.unacknowledged_limit
            || self.heeds_push && pushed
    }

    /// Says whether an ACK is due. While data lies unread the window cannot move, and it waits.
    #[inline(always)]
    fn on_order(&mut self, now: Time, pushed: bool) -> bool {
        let is_due = self.calls_for_ack(pushed);
        let latest = match self.timing.reader_back().filter(|_| self.heeds_reader) {
            None if is_due => {
                self.awaits_read = self.heeds_reader
                    && self.window.is_fully_open()
                    && self.timing.is_same_turn(now);
                return !self.awaits_read;
            }
            Some(back) if is_due => back,
            _ => now + self.ack_delay,
        };
        self.deadline = self.deadline.min(latest);
        false
    }

    /// Handles the segments up to the first with data, and says whether this one has some.
    #[cold]
    fn open(&mut self, now: Time, segment: &Packet) -> bool {
        if self.highest > 0 {
            return false;
        }
        self.timestamps.recent = segment.timestamps[0];
        if segment.flags.any(Flags::SYN) {
            let syn_ack = wire::syn_ack(self.timestamps.syn_bytes(self.header), self.advertise());
            // RFC 9768 §3.1.1: accurate ECN answers with the code point that the SYN had.
            let agreed = match self.counter {
                Some(_) => Flags::CWR.with(Flags::ECE),
                None if self.uses_ecn => Flags::ECE,
                None => Flags::NONE,
            };
            self.send(now, syn_ack, agreed);
            self.last_arrival = now;
        } else if self.handshake_rtt == Span::ZERO {
            self.handshake_rtt = now - self.last_arrival;
            self.silence = self.handshake_rtt + self.silence.max(self.handshake_rtt * 2);
            self.quicken(QUICK_ACKS);
        }
        segment.payload() > 0
    }

    /// Answers the next segments one by one. In a small window fewer are: those in its first half.
    #[cold]
    fn quicken(&mut self, wanted: u32) {
        let window_segments = self.advertise() / self.mss;
        let granted = (window_segments / 2).clamp(MIN_QUICK_ACKS, wanted);
        self.quick_acks = self.quick_acks.max(granted);
    }

    #[inline]
    fn advertise(&mut self) -> u32 {
        let next = self.stream.next();
        self.window.advertise(next, self.highest - next)
    }

    /// RFC 7323 §4.3, and one round-trip sample for each new echo.
    #[inline]
    fn read_timestamps(&mut self, now: Time, segment: &Packet, start: u64) {
        let [value, echo] = segment.timestamps;
        let is_next = start <= self.acknowledged;
        self.timestamps.recent = select_unpredictable(is_next, value, self.timestamps.recent);
        if echo != self.last_echo {
            self.last_echo = echo;
            self.window.on_rtt_sample(Timestamps::ticks_since(now, echo));
        }
    }

    /// RFC 3168 §6.1.3. Says whether the segment must be answered before the next joins it.
    #[inline(never)]
    fn read_marks(&mut self, segment: &Packet) -> bool {
        if let Some(counter) = &mut self.counter {
            let is_due = counter.count(segment.ecn == Ecn::Congested);
            (self.feedback, self.quick_acks) =
                (counter.flags(), self.quick_acks.max(is_due.into()));
            return is_due;
        }
        if segment.flags.any(Flags::CWR) {
            self.feedback = Flags::NONE;
            self.quick_acks = self.quick_acks.max(1);
        }
        let newly_marked = segment.ecn == Ecn::Congested && self.feedback == Flags::NONE;
        if newly_marked {
            self.feedback = Flags::ECE;
        }
        // Only a retransmission is not ECN-capable.
        if newly_marked || segment.ecn == Ecn::NotCapable {
            self.quicken(MIN_QUICK_ACKS);
        }
        false
    }

    /// Says whether an ACK is due.
    #[inline(never)]
    fn on_disorder(&mut self, now: Time, arrival: Arrival, bytes: std::ops::Range<u64>) -> bool {
        let next = self.stream.next();
        match arrival {
            Arrival::Early(island) => {
                // A further block would push older news out of the option before it is sent.
                let crowded = island == bytes && self.blocks.count() >= 2 && self.compressed > 0;
                self.blocks.on_early(island);
                if self.acknowledged != next {
                    self.duplicates = 0;
                }
                self.duplicates += 1;
                let prompt = self.duplicates <= PROMPT_DUPLICATES;
                if !(prompt || crowded || self.compressed >= MAX_COMPRESSED) {
                    self.compress(now);
                    return false;
                }
            }
            Arrival::Duplicate => {
                match self.stream.island_at(bytes.start) {
                    Some(island) => self.blocks.on_early(island),
                    None => self.quicken(QUICK_ACKS),
                }
                self.blocks.on_duplicate(bytes);
            }
            Arrival::Repair | Arrival::InOrder => {
                self.blocks.forget(0..next);
                self.duplicates = 0;
            }
        }
        true
    }

    fn compress(&mut self, now: Time) {
        self.compressed += 1;
        let rtt = match self.window.rtt() {
            Span::ZERO => self.handshake_rtt,
            rtt => rtt.min(self.handshake_rtt),
        };
        let delay = (rtt / 3).clamp(Span::micros(1), MAX_COMPRESSION_DELAY);
        self.deadline = self.deadline.min(now + delay);
    }

    #[inline(always)]
    pub fn handle_timeout(&mut self, now: Time) {
        if self.timing.is_same_turn(now) && now < self.deadline {
            return;
        }
        self.end_turn();
        if now >= self.deadline {
            self.on_deadline(now);
        }
    }

    #[inline(never)]
    fn on_deadline(&mut self, now: Time) {
        if !self.timing.is_same_turn(now) {
            self.timing.begin_turn(now);
        }
        self.acknowledge(now);
    }

    #[inline(always)]
    pub fn transmit_all(&mut self, now: Time, mut send: impl FnMut(Packet)) {
        while let Some(packet) = self.timing.poll_transmit(now) {
            send(packet);
        }
    }

    pub fn acknowledge_now(&mut self, now: Time) {
        if self.stream.next() > self.acknowledged {
            self.deadline = self.deadline.min(now);
        }
    }

    #[inline(always)]
    fn acknowledge(&mut self, now: Time) {
        self.acknowledged = self.stream.next();
        self.deadline = Time::NEVER;
        (self.compressed, self.awaits_read) = (0, false);
        self.quick_acks = self.quick_acks.saturating_sub(1);
        self.acks_sent += 1;
        let (sack, sack_count) = self.blocks.take_option();
        // The option takes two bytes of padding, two of its own, and eight a block.
        let option = if sack_count == 0 || self.fixed_ack_size { 0 } else { 4 + 8 * sack_count };
        let ack = wire::ack(self.acknowledged, self.ack_bytes + option, self.advertise());
        self.send(now, Packet { sack, sack_count, ..ack }, self.feedback);
    }

    #[inline(always)]
    fn send(&mut self, now: Time, packet: Packet, feedback: Flags) {
        let flags = packet.flags.with(self.timestamps.flag()).with(feedback);
        let timestamps = self.timestamps.option(now);
        self.timing.send(Packet { flags, timestamps, ecn: self.ack_ecn, ..packet });
    }

    #[inline]
    fn is_in_turn(&self) -> bool {
        self.run.is_some() || self.awaits_read
    }

    #[inline]
    pub fn deadline(&self) -> Time {
        let is_silent = |run: &Run| {
            let is_routine = run.arrival == Arrival::InOrder && self.quick_acks == 0;
            is_routine && !self.awaits_read && !self.calls_for_ack(run.pushed)
        };
        // A turn that only starts the delayed ACK's timer needs no event: the next segment can end it.
        let turn_ends = match &self.run {
            Some(run) if is_silent(run) => {
                (self.last_arrival + self.ack_delay).max(self.timing.departure())
            }
            _ if self.is_in_turn() => self.timing.departure(),
            _ => Time::NEVER,
        };
        self.deadline.min(self.timing.deadline()).min(turn_ends)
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
