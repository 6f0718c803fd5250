//! The sender's state, its handshake, and what it does with an ACK.

mod burst;
mod pacer;
mod path_mtu;
mod recovery;
mod scoreboard;
mod send_buffer;
mod stream;
mod timer;
mod transmit;
mod usage;

use burst::Burst;
use pacer::Pacer;
use recovery::Episode;
use scoreboard::{Scoreboard, Tally};
use send_buffer::SendBuffer;
use stream::Stream;
use timer::Timer;
use usage::Usage;

use super::{FIRST_ACE, TIMESTAMP_TICK, Timestamps};
use crate::packet::{Ecn, Flags, Packet, Seq};
use crate::random::Random;
use crate::tcp::congestion::{self, Controller, Sample, Start, State, Window};
use crate::tcp::delivery::Delivery;
use crate::tcp::rtt::Rtt;
use crate::tcp::stalls::{Stall, Stalls};
use crate::tcp::{SenderInfo, TcpConfig, wire};
use crate::units::{Bytes, Rate, Span, Time};

#[derive(Debug)]
pub struct Sender {
    board: Scoreboard,
    window: Window,
    state: State,
    phase: Phase,
    mss: u32,
    header: u8,
    /// Of every segment, and of new data.
    flags: Flags,
    data_ecn: Ecn,
    /// The ECN flags of an ACK that tells of no new mark.
    ace: u8,
    timestamps: Timestamps,
    /// From SND.UNA, in bytes and in whole segments.
    peer_window: u32,
    peer_segments: u32,
    stream: Stream,
    burst: Burst,
    /// Lost segments that the pacer has already let go.
    repairs_due: u32,
    /// Nothing more can leave before the next ACK or timer.
    blocked: bool,
    usage: Usage,
    pacer: Pacer,
    timer: Timer,
    rtt: Rtt,
    buffer: SendBuffer,
    /// Absent until the handshake is over.
    controller: Option<Box<dyn Controller>>,
    /// Kept only for a controller that wants rate samples.
    delivery: Option<Box<Delivery>>,
    stall: Stall,
    /// The next new segment tells the receiver that its congestion marks were heeded.
    owes_cwr: bool,
    episode: Episode,
    stalls: Stalls,
    retransmits: u64,
    bytes_retransmitted: u64,
    timeouts: u64,
    config: TcpConfig,
    random: Random,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    SynDue,
    SynSent(Time),
    AckDue,
    Established,
}

/// What an ACK has told the sender, before loss detection.
struct News {
    tally: Tally,
    /// The cumulative ACK moved.
    advanced: bool,
    /// It reports a segment that arrived twice (RFC 2883).
    duplicate: bool,
    /// Classic ECN's echo, and accurate ECN's count.
    marked: bool,
    marks: u32,
    echo: Option<u32>,
}

impl Sender {
    pub fn new(config: &TcpConfig, write_size: Option<Bytes>, mut random: Random) -> Self {
        let mss = config.mss();
        let rtt = Rtt::new(config);
        let ace = if config.is_l4s() { FIRST_ACE } else { 0 };
        let ssthresh = config.initial_threshold.map_or(u32::MAX, |size| size.0 as u32 / mss);
        Self {
            board: Scoreboard::default(),
            window: Window {
                cwnd: config.initial_window,
                ssthresh,
                fraction: 0.0,
                holding_back: false,
            },
            state: State::Open,
            phase: Phase::SynDue,
            mss,
            header: config.header_bytes() as u8,
            flags: Flags::ACK.with(Timestamps::new(config).flag()).with(Flags::of_ace(ace)),
            data_ecn: config.data_ecn(),
            ace,
            timestamps: Timestamps::new(config),
            peer_window: 0,
            peer_segments: 0,
            stream: Stream::new(mss),
            burst: Burst::default(),
            repairs_due: 0,
            blocked: false,
            usage: Usage::default(),
            pacer: Pacer::new(config),
            timer: Timer::new(&rtt, &mut random),
            rtt,
            buffer: SendBuffer::new(config, write_size),
            controller: None,
            delivery: None,
            stall: Stall::None,
            owes_cwr: false,
            episode: Episode::default(),
            stalls: Stalls::default(),
            retransmits: 0,
            bytes_retransmitted: 0,
            timeouts: 0,
            config: config.clone(),
            random,
        }
    }

    /// How many segments lie between SND.UNA and `seq`.
    #[inline(always)]
    fn segments_to(&self, seq: Seq) -> u32 {
        let unacked = self.board.unacked();
        let bytes = seq.beyond(wire::seq_at(self.stream.offset(unacked)));
        self.stream.segments_in(unacked, bytes.max(0) as u32)
    }

    #[inline(always)]
    pub fn handle_segment(&mut self, now: Time, segment: &Packet) {
        self.blocked = false;
        if segment.flags.any(Flags::SYN.with(Flags::TOO_BIG)) {
            return match segment.next_hop_mtu() {
                Some(mtu) => self.on_too_big(mtu),
                None => self.on_syn_ack(now, segment),
            };
        }
        if segment.ack.beyond(wire::seq_at(self.stream.offset(self.board.unacked()))) < 0 {
            return;
        }
        self.read_header(segment);
        let prior_in_flight = self.board.in_flight();
        let calm = self.state == State::Open && !self.episode.awaits_verdict();
        if calm
            && segment.sack_count == 0
            && segment.flags.ace() == self.ace
            && let Some(tally) = self.board.acknowledge_intact(now, self.segments_to(segment.ack))
        {
            let news = News {
                tally,
                advanced: true,
                duplicate: false,
                marked: false,
                marks: 0,
                echo: None,
            };
            let rtt = self.measure(now, &news);
            return self.act(now, &news, rtt, 0, prior_in_flight);
        }
        self.handle_troubled_ack(now, segment, prior_in_flight);
    }

    #[inline(never)]
    fn handle_troubled_ack(&mut self, now: Time, segment: &Packet, prior_in_flight: u32) {
        let news = self.read(now, segment);
        let rtt = self.measure(now, &news);
        let lost = self.recover(now, &news);
        self.act(now, &news, rtt, lost, prior_in_flight);
    }

    #[inline(always)]
    fn act(&mut self, now: Time, news: &News, rtt: Option<Span>, lost: u32, prior_in_flight: u32) {
        if news.tally.delivered > 0 {
            self.control(now, news, rtt, lost, prior_in_flight);
        }
        if news.advanced {
            self.restart_timer(now);
        }
        self.refill(now, news.tally.bursts_ended);
    }

    #[cold]
    fn on_syn_ack(&mut self, now: Time, segment: &Packet) {
        let Phase::SynSent(sent_at) = self.phase else { return };
        if self.timeouts == 0 {
            self.rtt.add(now - sent_at);
        } else if self.timestamps.enabled {
            self.rtt.add(Timestamps::age(now, segment.timestamps[1]));
        }
        self.timer.on_connected(&self.rtt);
        self.read_header(segment);
        self.phase = Phase::AckDue;
        let rtt = self.rtt.is_measured().then_some(self.rtt.latest);
        let start = Start { now, rtt, random: self.random.fork() };
        let controller = congestion::controller(&self.config, start);
        self.delivery = controller.pacing_rate().map(|_| Box::default());
        self.buffer.expect_growth(controller.max_growth());
        self.controller = Some(controller);
        self.buffer.refill(now, 0, 0, self.window.cwnd);
    }

    #[inline]
    fn read_header(&mut self, segment: &Packet) {
        self.timestamps.recent = segment.timestamps[0];
        if segment.window != self.peer_window {
            (self.peer_window, self.peer_segments) = (segment.window, segment.window / self.mss);
        }
    }

    /// Brings the scoreboard up to date.
    #[inline]
    fn read(&mut self, now: Time, segment: &Packet) -> News {
        let echo = self.timestamps.enabled.then_some(segment.timestamps[1]);
        let a_round_trip_ago = now - self.rtt.min;
        // The echo dates the segment that moved the cumulative ACK, but none that is only SACKed.
        let echoed = echo.map_or(now, |echo| now + TIMESTAMP_TICK - Timestamps::age(now, echo));
        let mut tally = Tally::new(now, a_round_trip_ago.min(echoed));
        let acked = self.segments_to(segment.ack);
        self.board.acknowledge(acked, &mut tally);
        tally.horizon = a_round_trip_ago;
        let unacked = self.board.unacked();
        for block in segment.sack_blocks() {
            let [start, end] =
                [block.start, block.end].map(|seq| unacked + u64::from(self.segments_to(seq)));
            self.board.sack(start..end, &mut tally);
        }
        self.board.conclude(&tally);
        let duplicate = segment.has_dsack();
        let (ace, is_accurate) = (segment.flags.ace(), self.config.is_l4s());
        let marks = if is_accurate {
            ace.wrapping_sub(std::mem::replace(&mut self.ace, ace)) % 8
        } else {
            0
        };
        let marked = !is_accurate && segment.flags.any(Flags::ECE);
        News { tally, advanced: acked > 0, duplicate, marked, marks: marks.into(), echo }
    }

    /// Feeds the time-out with the oldest segment's round trip, which includes the wait for a
    /// delayed ACK, and gives the newest segment's.
    #[inline(always)]
    fn measure(&mut self, now: Time, news: &News) -> Option<Span> {
        let (oldest, newest) = match news.tally.originals {
            Some((first, last)) if !news.tally.repaired => (now - first, now - last),
            // Karn's rule leaves only the timestamp (RFC 7323 §4).
            _ => {
                let age = Timestamps::age(now, news.echo.filter(|_| news.advanced)?);
                (age, age)
            }
        };
        self.rtt.add(oldest);
        self.rtt.min = self.rtt.min.min(newest);
        self.timer.on_sample(&self.rtt, &self.board);
        Some(newest)
    }

    #[inline(always)]
    fn control(&mut self, now: Time, news: &News, rtt: Option<Span>, lost: u32, prior: u32) {
        let reducing = matches!(self.state, State::Reducing | State::Recovery);
        let (unacked, in_flight) = (self.board.unacked(), self.board.in_flight());
        let fills_window = self.usage.fills(&self.window);
        let sample = Sample {
            now,
            delivered: news.tally.delivered,
            lost,
            marked: news.marks,
            rtt,
            unacked,
            next: self.board.next(),
            prior_in_flight: prior,
            in_flight,
            state: self.state,
            may_grow: news.advanced && !reducing && fills_window,
            fills_window,
            next_release: self.pacer.next_release(),
            delivery: (self.delivery.as_mut()).map(|delivery| {
                let newest = news.tally.newest.map(|it| (it.number, it.at));
                delivery.on_ack(now, news.tally.delivered, newest, unacked, self.rtt.min)
            }),
        };
        if let Some(controller) = &mut self.controller {
            controller.on_ack(&mut self.window, &sample);
        }
        match &mut self.delivery {
            Some(delivery) if self.window.holding_back => delivery.on_app_limited(in_flight),
            None if reducing => self.reduce(sample.delivered, news.advanced && lost == 0),
            _ => {}
        }
    }

    #[inline(always)]
    fn refill(&mut self, now: Time, bursts_delivered: u32) {
        let ran_dry = self.buffer.written() == self.board.next();
        if self.buffer.refill(now, self.board.unacked(), bursts_delivered, self.window.cwnd)
            && ran_dry
            && self.board.in_flight() < self.window.cwnd
            && self.board.lost() == 0
            && let Some(delivery) = &mut self.delivery
        {
            delivery.on_app_limited(self.board.in_flight());
        }
    }

    #[inline]
    pub fn deadline(&self) -> Time {
        self.timer.deadline().min(self.pacer.deadline)
    }

    #[inline]
    pub fn outlying(&self) -> [Option<&dyn std::fmt::Debug>; 3] {
        let [oldest, newest] = self.board.ends();
        [oldest, newest, self.controller.as_deref().map(|it| it as _)]
    }

    pub fn write(&mut self, now: Time, bytes: Bytes) {
        if self.stream.is_closed() || bytes.0 == 0 {
            return;
        }
        if self.is_drained() {
            self.resume(now);
        }
        self.stream.write(bytes, self.board.unacked(), self.board.next());
        self.blocked = false;
    }

    /// After a pause the window halves for each time-out that has passed, down to the initial one
    /// (RFC 2861 §3). A controller that paces needs no such care.
    fn resume(&mut self, now: Time) {
        let Some(controller) = &mut self.controller else { return };
        let idle = now - self.pacer.release;
        controller.on_resume(now, idle);
        let timeouts = idle.0 / self.timer.rto().0;
        if timeouts > 0 && self.delivery.is_none() {
            let Window { cwnd, ssthresh, .. } = self.window;
            self.window.ssthresh = ssthresh.max(cwnd / 4 * 3);
            self.window.cwnd = (cwnd >> timeouts.min(31)).max(cwnd.min(self.config.initial_window));
        }
    }

    pub fn close(&mut self) {
        self.stream.close();
    }

    pub fn finish(&mut self) {
        self.stream.truncate(self.board.next());
        self.blocked = false;
    }

    pub fn limit_pacing(&mut self, rate: Rate) {
        self.pacer.limit(rate.as_bps() / f64::from(8 * self.mss));
    }

    #[inline]
    pub fn is_drained(&self) -> bool {
        self.board.unacked() == self.stream.end()
    }

    pub fn is_done(&self) -> bool {
        self.is_drained() && self.stream.is_closed() && self.controller.is_some()
    }

    pub fn info(&self, now: Time) -> SenderInfo {
        let bytes = |segments: u32| u64::from(segments) * u64::from(self.mss);
        let Window { cwnd, ssthresh, .. } = self.window;
        SenderInfo {
            mss: self.mss,
            cwnd_bytes: bytes(cwnd),
            ssthresh_bytes: (ssthresh != u32::MAX).then_some(bytes(ssthresh)),
            flight_bytes: bytes(self.board.in_flight()),
            peer_window_bytes: self.peer_window.into(),
            segments_sent: self.board.next() + self.retransmits,
            bytes_sent: self.stream.offset(self.board.next()) + self.bytes_retransmitted,
            retransmits: self.retransmits,
            bytes_retransmitted: self.bytes_retransmitted,
            timeouts: self.timeouts,
            window_limited: self.stalls.total(now, self.stall, Stall::PeerWindow),
            send_buffer_limited: self.stalls.total(now, self.stall, Stall::SendBuffer),
            ..self.rtt.info()
        }
    }
}
