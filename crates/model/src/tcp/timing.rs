//! How long hosts take to answer.
//!
//! A host works in turns, as interrupt moderation makes it, and its reading program now and then
//! loses the processor. The time that the sender takes over an ACK is added to the ACK's own, which
//! keeps all of this at one end. The figures are from captures at both ends of emulated lines.

use std::collections::VecDeque;

use crate::packet::Packet;
use crate::random::{Fraction, Random};
use crate::units::{Span, Time};

/// The least time between turns.
const TURN: [Span; 2] = [Span::micros(100), Span::micros(120)];
/// From a segment's arrival at a resting host to its turn.
const WAKING: [Span; 2] = [Span::micros(30), Span::micros(90)];
/// What both hosts take longer after a rest, with sleeping processors and cold caches. The head of
/// a clump of segments is held up by it every round, which keeps the clump together.
const COLD_START: [Span; 2] = [Span::micros(50), Span::micros(170)];
const LONG_REST: Span = Span::millis(5);
/// From an ACK's arrival to the data that it releases.
const SENDER_RESPONSE: [Span; 2] = [Span::micros(20), Span::micros(120)];
/// The reader's pauses: their length, and the mean time between them.
const PAUSE: [Span; 2] = [Span::micros(1_000), Span::micros(3_500)];
const BETWEEN_PAUSES: Span = Span::secs(4);

#[derive(Debug)]
pub struct Timing {
    /// Absent: the hosts answer in no time.
    random: Option<Random>,
    next: Turn,
    /// The latest turn, and when its ACKs leave.
    turn: Time,
    departure: Time,
    /// The reader's current or next pause.
    pause: [Time; 2],
    /// The ACKs that have yet to leave. There is seldom more than one.
    first: (Time, Packet),
    later: VecDeque<(Time, Packet)>,
}

/// One turn's times, by where they all lie in their ranges.
#[derive(Clone, Copy, Debug, Default)]
struct Turn(Fraction);

impl Turn {
    #[inline]
    fn spacing(self) -> Span {
        between(TURN, self.0)
    }

    #[inline]
    fn waking_after(self, rest: Span) -> Span {
        between(WAKING, self.0)
            + if rest < LONG_REST { Span::ZERO } else { between(COLD_START, self.0) }
    }
}

#[inline]
fn between([least, most]: [Span; 2], share: Fraction) -> Span {
    Span(least.0 + share.of((most - least).0))
}

#[cold]
fn next_pause(now: Time, random: &mut Random) -> [Time; 2] {
    let start = now + BETWEEN_PAUSES.scaled(random.exponential(1.0));
    [start, start + between(PAUSE, random.fraction())]
}

pub fn mean_turn() -> Span {
    between(TURN, Fraction::HALF)
}

/// How many of the reader's pauses in a second last longer than this.
pub fn pauses_longer_than(length: Span) -> f64 {
    let [least, most] = PAUSE.map(Span::as_secs);
    ((most - length.as_secs()) / (most - least)).clamp(0.0, 1.0) / BETWEEN_PAUSES.as_secs()
}

pub fn mean_delay(rest: Span) -> Span {
    Turn(Fraction::HALF).waking_after(rest) + between(SENDER_RESPONSE, Fraction::HALF)
}

impl Timing {
    pub fn new(mut random: Option<Random>) -> Self {
        let next = random.as_mut().map(|it| Turn(it.fraction())).unwrap_or_default();
        let (turn, departure, pause, later) = Default::default();
        Self {
            random,
            next,
            turn,
            departure,
            pause,
            first: (Time::NEVER, Packet::default()),
            later,
        }
    }

    /// Whether what arrives now is handled together with the segment before it.
    #[inline]
    pub fn is_same_turn(&self, now: Time) -> bool {
        now < self.turn
    }

    /// Sets the turn for what arrives now.
    #[inline(always)]
    pub fn begin_turn(&mut self, now: Time) {
        let Some(random) = &mut self.random else { return self.departure = now };
        let moderated = self.turn + self.next.spacing();
        self.turn =
            if now < moderated { moderated } else { now + self.next.waking_after(now - self.turn) };
        let departure = self.turn + between(SENDER_RESPONSE, random.fraction());
        self.departure = self.departure.max(departure);
        if now >= self.pause[1] {
            self.pause = next_pause(now, random);
        }
        self.next = Turn(random.fraction());
    }

    /// When the latest turn's ACKs leave.
    #[inline]
    pub fn departure(&self) -> Time {
        self.departure
    }

    /// When the reader is back, if it is away in the latest turn.
    #[inline]
    pub fn reader_back(&self) -> Option<Time> {
        (self.pause[0] < self.turn && self.turn < self.pause[1]).then_some(self.pause[1])
    }

    #[inline]
    pub fn send(&mut self, packet: Packet) {
        match self.first.0 {
            Time::NEVER => self.first = (self.departure, packet),
            _ => self.later.push_back((self.departure, packet)),
        }
    }

    #[inline]
    pub fn poll_transmit(&mut self, now: Time) -> Option<Packet> {
        if self.first.0 > now {
            return None;
        }
        let packet = self.first.1;
        match self.later.pop_front() {
            Some(next) => self.first = next,
            None => self.first.0 = Time::NEVER,
        }
        Some(packet)
    }

    #[inline]
    pub fn deadline(&self) -> Time {
        self.first.0
    }
}
