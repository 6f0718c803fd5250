//! The bytes that the application has written, cut into numbered segments.

use std::collections::VecDeque;
use std::ops::Range;

use crate::units::Bytes;

/// Segments are full, but for the last that left before the application wrote more.
#[derive(Debug)]
pub struct Stream {
    mss: u32,
    /// What has been written, in bytes and in segments.
    size: u64,
    end: u64,
    closed: bool,
    latest: Run,
    /// The runs before it that are not yet acknowledged, oldest first.
    earlier: VecDeque<Run>,
}

/// Where a run of full segments starts. Its last one may be short.
#[derive(Clone, Copy, Debug, Default)]
struct Run {
    number: u64,
    offset: u64,
}

impl Stream {
    pub fn new(mss: u32) -> Self {
        let (latest, earlier) = Default::default();
        Self { mss, size: 0, end: 0, closed: false, latest, earlier }
    }

    /// The number after the last segment.
    #[inline]
    pub fn end(&self) -> u64 {
        self.end
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// `unacked` and `next` are SND.UNA and SND.NXT. A short segment that has not left is topped up.
    pub fn write(&mut self, bytes: Bytes, unacked: u64, next: u64) {
        let mss = u64::from(self.mss);
        if next == self.end && !(self.size - self.latest.offset).is_multiple_of(mss) {
            let run = Run { number: self.end, offset: self.size };
            self.earlier.push_back(std::mem::replace(&mut self.latest, run));
        }
        let begun = self.earlier.partition_point(|run| run.number <= unacked);
        self.earlier.drain(..begun.saturating_sub(1));
        self.size = self.size.saturating_add(bytes.0);
        self.end = self.latest.number + (self.size - self.latest.offset).div_ceil(mss);
    }

    /// Cuts all from the `outstanding` segments on to a smaller `mss`, and gives the number that
    /// now follows them. One that fits may yet be acknowledged, and so keeps its bounds.
    pub fn recut(&mut self, mss: u32, outstanding: Range<u64>) -> u64 {
        let mut bounds = Vec::new();
        for number in outstanding.clone() {
            let (start, end) = (self.offset(number), self.offset(number + 1));
            if end - start <= mss.into() {
                bounds.extend([start, end]);
            }
        }
        bounds.push(self.offset(outstanding.end));
        self.latest = Run { number: outstanding.start, offset: self.offset(outstanding.start) };
        self.earlier.clear();
        self.mss = mss;
        let number_at =
            |run: Run, offset: u64| run.number + (offset - run.offset).div_ceil(mss.into());
        for offset in bounds {
            if offset > self.latest.offset {
                let run = Run { number: number_at(self.latest, offset), offset };
                self.earlier.push_back(std::mem::replace(&mut self.latest, run));
            }
        }
        self.end = number_at(self.latest, self.size);
        self.latest.number
    }

    pub fn close(&mut self) {
        self.closed = true;
    }

    /// Takes back the segments from `next` on, and closes.
    pub fn truncate(&mut self, next: u64) {
        (self.size, self.end, self.closed) = (self.offset(next), next, true);
    }

    /// The offset at which a segment starts. It must not have been acknowledged.
    #[inline]
    pub fn offset(&self, number: u64) -> u64 {
        let run = self.run(|run| run.number <= number);
        (run.offset + (number - run.number) * u64::from(self.mss)).min(self.size)
    }

    /// How many segments begin within `bytes` from the start of segment `unacked`.
    #[inline(always)]
    pub fn segments_in(&self, unacked: u64, bytes: u32) -> u32 {
        if unacked >= self.latest.number {
            return bytes.div_ceil(self.mss);
        }
        let end = self.offset(unacked) + u64::from(bytes);
        let run = self.run(|run| run.offset <= end);
        (run.number + (end - run.offset).div_ceil(self.mss.into()) - unacked) as u32
    }

    /// The last run that has begun.
    #[inline(always)]
    fn run(&self, has_begun: impl Fn(&Run) -> bool) -> Run {
        if has_begun(&self.latest) { self.latest } else { self.earlier_run(has_begun) }
    }

    #[cold]
    fn earlier_run(&self, has_begun: impl Fn(&Run) -> bool) -> Run {
        self.earlier[self.earlier.partition_point(has_begun) - 1]
    }
}
