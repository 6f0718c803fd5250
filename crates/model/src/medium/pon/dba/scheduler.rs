//! The upstream under dynamic allocation. In every period each ONT sends one burst, in which each
//! of its T-CONTs has a report and then its grant.
//!
//! An empty T-CONT costs no event and no work, and neither does a period in which all are empty.

use super::olt::Olt;
use super::turns::Turns;
use crate::medium::pon::Pon;
use crate::medium::pon::burst::{Burst, Frame, Packer};
use crate::medium::{Crossed, Ports, Scheduler, Wakes};
use crate::settings::Subscriber;
use crate::units::{Span, Time};

pub struct Dba {
    olt: Olt,
    packer: Packer,
    period: Span,
    lanes: Vec<Lane>,
    /// Those that have the step [`Step::AwaitPeriod`].
    waiting: Vec<usize>,
    /// This period's start and, for each port that the OLT has planned for, what the grants up to
    /// its own take.
    period_start: Time,
    granted: Vec<(usize, Span)>,
    turns: Turns,
    /// The start of the next period; never while the PON is idle.
    next_period: Time,
}

/// One T-CONT.
#[derive(Clone, Copy, Default)]
struct Lane {
    /// Where its grant would start in a period that had no others.
    offset: Span,
    /// Its burst, in the period that ends then.
    burst: Burst,
    burst_period_end: Time,
    /// The frame under way, and its size in one piece.
    frame: Option<(Frame, u32)>,
    next: Step,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Step {
    #[default]
    Idle,
    /// It has something to send, and nothing more to do in this period.
    AwaitPeriod,
    Report,
    Send,
    Finish,
}

impl Dba {
    pub fn new(pon: &Pon, subscribers: &[Subscriber]) -> Self {
        let olt = Olt::new(pon, subscribers);
        let (mut lanes, mut offset) = (Vec::new(), Span::ZERO);
        for ont in olt.onts() {
            offset += pon.burst_gap();
            for _ in ont {
                offset += pon.report_time();
                lanes.push(Lane { offset, ..Lane::default() });
            }
        }
        Self {
            olt,
            packer: Packer::new(pon),
            period: pon.allocation_period,
            turns: Turns::new(lanes.len()),
            lanes,
            waiting: Vec::new(),
            period_start: Time::ZERO,
            granted: Vec::new(),
            next_period: Time::NEVER,
        }
    }

    #[inline(never)]
    fn begin_period(&mut self, start: Time) {
        self.olt.plan(start);
        (self.period_start, self.next_period) = (start, start + self.period);
        self.granted.clear();
        let mut taken = Span::ZERO;
        for (port, grant) in self.olt.grants() {
            let lane = &mut self.lanes[port];
            (lane.burst, lane.burst_period_end) =
                (Burst::new(start + lane.offset + taken, grant), self.next_period);
            taken += self.packer.end_of(&lane.burst) - lane.burst.start;
            self.granted.push((port, taken));
        }
        let overhead = self.lanes.last().map_or(Span::ZERO, |lane| lane.offset);
        debug_assert!(overhead + taken <= self.period, "the bursts overrun their period");
        while let Some(port) = self.waiting.pop() {
            let start = self.burst_start(port);
            self.schedule(port, (Step::Report, start));
        }
    }

    /// A port without a grant has its empty burst laid out only when it needs it.
    #[inline(always)]
    fn burst_start(&mut self, port: usize) -> Time {
        let lane = &mut self.lanes[port];
        if lane.burst_period_end != self.next_period {
            let earlier = &self.granted[..self.granted.partition_point(|it| it.0 < port)];
            let taken = earlier.last().map_or(Span::ZERO, |it| it.1);
            lane.burst = Burst::new(self.period_start + lane.offset + taken, 0);
            lane.burst_period_end = self.next_period;
        }
        lane.burst.start
    }

    /// Uses what is left of the port's burst. Gives its next step, and when.
    #[inline(always)]
    fn send(&mut self, now: Time, port: usize, ports: &mut dyn Ports) -> (Step, Time) {
        let lane = &mut self.lanes[port];
        match self.packer.opening(&mut lane.burst, now) {
            None => return (Step::AwaitPeriod, Time::NEVER),
            Some(opening) if opening > now => return (Step::Send, opening),
            Some(_) => {}
        }
        if lane.frame.is_none() {
            lane.frame = ports.take(now, port).map(|bytes| (Frame::new(bytes), bytes));
        }
        let Some((frame, _)) = &mut lane.frame else { return (Step::Idle, Time::NEVER) };
        match self.packer.pack(&mut lane.burst, frame) {
            Some(end) => (Step::Finish, end),
            None => {
                self.olt.handle_cut(port);
                (Step::AwaitPeriod, Time::NEVER)
            }
        }
    }

    /// Gives the backlog that it reports.
    #[inline(always)]
    fn report(&mut self, now: Time, port: usize, ports: &dyn Ports) -> u64 {
        let under_way = self.lanes[port].frame.map_or(0, |(frame, _)| frame.bytes_left);
        let backlog = ports.backlog(port).wire_bytes + u64::from(under_way);
        self.olt.handle_report(now, port, backlog);
        backlog
    }

    #[inline(always)]
    fn schedule(&mut self, port: usize, (step, time): (Step, Time)) {
        self.lanes[port].next = step;
        self.turns.set(port, time);
        if step == Step::AwaitPeriod {
            self.waiting.push(port);
        }
    }
}

impl Scheduler for Dba {
    fn wakes(&self) -> Wakes {
        Wakes::FirstInAnyOrder
    }

    fn as_any(&mut self) -> Option<&mut dyn std::any::Any> {
        Some(self)
    }

    #[inline(always)]
    fn wake(&mut self, now: Time, port: usize, ports: &mut dyn Ports) {
        if self.lanes[port].next != Step::Idle {
            return;
        }
        if self.next_period == Time::NEVER {
            self.begin_period(now - Span(now.0 % self.period.0));
        }
        let start = self.burst_start(port);
        let next = if now <= start { (Step::Report, start) } else { self.send(now, port, ports) };
        self.schedule(port, next);
    }

    #[inline(always)]
    fn deadline(&self) -> Time {
        self.turns.first().0.min(self.next_period)
    }

    #[inline(always)]
    fn poll(&mut self, now: Time, ports: &mut dyn Ports) -> Option<Crossed> {
        let (time, port) = self.turns.first();
        if time > now {
            if self.waiting.is_empty() && time == Time::NEVER {
                self.olt.handle_idle();
                self.next_period = Time::NEVER;
            } else {
                self.begin_period(now);
            }
            return None;
        }
        let step = self.lanes[port].next;
        if step == Step::Finish {
            self.schedule(port, (Step::Idle, Time::NEVER));
            let (_, used_bytes) = self.lanes[port].frame.take()?;
            return Some(Crossed { port, used_bytes });
        }
        let has_backlog = step != Step::Report || self.report(now, port, ports) > 0;
        let next =
            if has_backlog { self.send(now, port, ports) } else { (Step::Idle, Time::NEVER) };
        self.schedule(port, next);
        None
    }
}
