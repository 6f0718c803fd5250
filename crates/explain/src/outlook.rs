//! What a flow would get in the time that a run measures, with some of its obstacles or with all.

use linelab_model::topology::Role;

use crate::held::Held;
use crate::obstacles::{Kind, Obstacle, together};
use crate::path::{Chunking, Group, Layout, repeats};
use crate::tcp::{Course, Limits, bbr, control};

#[derive(Clone, Copy)]
pub struct Outlook<'a> {
    pub layout: &'a Layout<'a>,
    pub group: &'a Group<'a>,
    pub held: &'a Held<'a>,
}

impl Outlook<'_> {
    /// With empty queues.
    pub fn idle_rtt(&self) -> f64 {
        self.group.rtt + self.layout.access_delay()
    }

    pub fn all(&self) -> Limits {
        together(&self.held.obstacles)
    }

    /// The line and its medium, with nothing else in the way.
    pub fn line(&self) -> Limits {
        together(self.held.obstacles.iter().filter(|it| self.is_line(it)))
    }

    pub fn is_line(&self, obstacle: &Obstacle) -> bool {
        let role = self.layout.hops[obstacle.hop].role;
        obstacle.kind == Kind::Rate && matches!(role, Role::Line | Role::SharedMedium(_))
    }

    /// What the forward path leaves it.
    pub fn open(&self) -> Limits {
        together(self.held.obstacles.iter().filter(|it| it.is_rate()))
    }

    /// One flow's goodput in the long run.
    pub fn steady(&self, limits: &Limits) -> f64 {
        let rate = self.held.connection.map_or(limits.rate, |it| it.steady(limits));
        rate * self.group.useful_bits()
    }

    /// From the SYN to the last byte of so many.
    pub fn completion(&self, limits: &Limits, bytes: u64) -> f64 {
        match self.group.chunks {
            Some(chunks) => self.idle_rtt() + self.chunked_time(limits, &chunks),
            None => self.unbroken_time(limits, bytes as f64),
        }
    }

    fn chunked_time(&self, limits: &Limits, chunks: &Chunking) -> f64 {
        let (rtt, steady) = (self.idle_rtt() + limits.wait, self.steady(limits));
        // After a pause of a time-out the window starts again (RFC 2861).
        let restarts = self.group.tcp().is_some_and(|tcp| {
            let idle = (chunks.pause_s + chunks.period_s) / chunks.awaited;
            !bbr::is_used(tcp) && idle > control::timeout(tcp, rtt)
        });
        let chunk_time = |bytes: f64| match restarts {
            true => self.unbroken_time(limits, bytes) - self.idle_rtt(),
            false => 8.0 * bytes / steady + rtt / 2.0,
        };
        chunks.time(chunk_time).max(8.0 * chunks.bytes / steady)
    }

    fn unbroken_time(&self, limits: &Limits, bytes: f64) -> f64 {
        let segments = self.segments(bytes);
        match self.course(limits, (f64::INFINITY, segments)) {
            Some(course) => course.time_for(segments),
            None => 8.0 * bytes / self.steady(limits) + self.idle_rtt() / 2.0,
        }
    }

    /// One flow's goodput as a run counts it.
    pub fn expected(&self, limits: &Limits) -> f64 {
        if let Some(chunks) = self.group.chunks {
            return 8.0 * chunks.bytes / self.chunked_time(limits, &chunks);
        }
        let size = self.group.flow.size().map_or(f64::INFINITY, |it| self.segments(it.0 as f64));
        let [from, to] = self.layout.measured(self.group);
        let has_end = to.min(size).is_finite() && !repeats(self.group.flow);
        let Some(course) = has_end.then(|| self.course(limits, (to, size))).flatten() else {
            return self.steady(limits);
        };
        let done = if size.is_finite() { course.time_for(size) } else { f64::INFINITY };
        let (to, arrived) = if done <= to { (done, size) } else { (to, course.segments_by(to)) };
        // A transfer that is over before the warm-up is taken whole.
        let from = if to > from { from } else { 0.0 };
        let segments = arrived - course.segments_by(from);
        if to > from && to.is_finite() {
            (segments / (to - from)).min(limits.boost.map_or(limits.rate, |it| it.rate))
                * self.group.useful_bits()
        } else {
            self.steady(limits)
        }
    }

    /// With those that are lost.
    fn segments(&self, bytes: f64) -> f64 {
        8.0 * bytes / self.group.useful_bits()
    }

    fn course(&self, limits: &Limits, until: (f64, f64)) -> Option<Course> {
        // A bucket without a size stands for a policer's rate alone.
        let plain = Limits { rate: limits.share(), bucket: None, ..*limits };
        let limits =
            if limits.bucket.is_some_and(|it| it.size.is_finite()) { limits } else { &plain };
        Some(Course::of(&self.held.connection?, limits, self.idle_rtt(), until))
    }
}
