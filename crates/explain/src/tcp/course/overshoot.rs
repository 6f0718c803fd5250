//! Where a round of slow start meets its first loss, and how much more it loses before that is known.

use super::progress::Progress;

/// The place of a round's first loss, and what drops it.
#[derive(Clone, Copy)]
pub struct FirstLoss {
    pub place: f64,
    dropper: Dropper,
}

#[derive(Clone, Copy, PartialEq)]
enum Dropper {
    Medium,
    /// A policer whose tokens have run out.
    Policer,
    /// A buffer or bucket that this one round overruns, and a queue that has grown over several.
    Overrun,
    Queue,
    Aqm,
}

/// What one flight has lost.
#[derive(Clone, Copy)]
pub struct Losses {
    /// The segments from the first hole on, the holes among them, and their share up to the last.
    pub flight: f64,
    pub holes: f64,
    pub density: f64,
}

impl Progress<'_> {
    /// The share of what slow start sends that is beyond the rate of its ACKs.
    fn excess(&self) -> f64 {
        self.window.gain() / (1.0 + self.window.gain())
    }

    /// The place in this round at which so many wait, with those that the last round has left.
    fn place_of(&self, queue: f64) -> f64 {
        let pipe = self.first_pipe();
        let left = (self.last_flight - pipe).max(0.0);
        let is_reached = self.limits.reach > queue + pipe.min(self.last_flight);
        if is_reached { (queue - left).max(0.0) / self.excess() } else { f64::INFINITY }
    }

    /// It may lie beyond the `flight`. A policer and the medium lose the segments at these places.
    pub(super) fn first_loss(&self, flight: f64, [policed, lost]: [f64; 2]) -> FirstLoss {
        let (limits, (queue, buffer)) = (self.limits, self.limits.room());
        let fills = flight > self.first_pipe() + buffer;
        let full = if fills { self.place_of(buffer) } else { f64::INFINITY };
        let signalled = self.place_of(queue) + limits.patience * self.rate() - self.stood;
        let places = [
            (lost, Dropper::Medium),
            (policed, Dropper::Policer),
            (limits.overrun, Dropper::Overrun),
            (full.min(limits.top).min(limits.cliff), Dropper::Queue),
            (signalled, Dropper::Aqm),
        ];
        let first = places.into_iter().reduce(|a, b| if b.0 < a.0 { b } else { a });
        first.map(|(place, dropper)| FirstLoss { place, dropper }).expect("there are five")
    }

    /// A round that has lost nothing leaves its queue to the next.
    pub(super) fn leave_queue(&mut self, flight: f64) {
        let queue = self.limits.room().0;
        let stands = flight > self.first_pipe() + queue;
        self.stood = if stands { self.stood + flight - self.place_of(queue) } else { 0.0 };
        self.last_flight = flight;
    }

    /// Of a round of so many, when the window has grown to this `size` meanwhile.
    pub(super) fn losses(&self, flight: f64, size: f64, first: FirstLoss) -> Losses {
        let (limits, pipe) = (self.limits, self.first_pipe());
        // This share of the round's rest is lost, and of the next round but for what a pause frees.
        let rest = (flight - first.place).max(0.0);
        let overflowing = |share: f64, freed: f64| {
            (share * rest + (share * (size - rest) - freed).max(0.0), share)
        };
        let freed = (pipe - self.last_flight).clamp(0.0, limits.volley);
        let beyond = (size - (pipe + limits.room().1).min(flight + limits.volley)).max(0.0);
        let (holes, share) = match (first.dropper, limits.bucket) {
            (Dropper::Policer, Some(it)) => overflowing(1.0, (it.rate * self.rtt).min(it.size)),
            (Dropper::Overrun, bucket) => {
                // A buffer passes at least the rate of the ACKs, but a policer may not.
                let is_policed = bucket.is_some_and(|it| it.size <= limits.volley);
                let most = if is_policed { 1.0 } else { self.excess() };
                overflowing((limits.volley / limits.overrun).min(most), freed)
            }
            (Dropper::Aqm, _) => (self.signals(size) + beyond, self.excess() * beyond.min(1.0)),
            (Dropper::Medium, _) => (1.0 + beyond, self.excess() * beyond.min(1.0)),
            _ => overflowing(self.excess(), freed),
        };
        let holes = holes.round().clamp(1.0, size.max(1.0));
        Losses { flight: size, holes, density: share.max(holes / size).min(1.0) }
    }

    /// An AQM's drops while so many pass. CoDel's k-th comes an interval over √k after the one before
    /// (RFC 8289 §3.3), so n of them take 2 (√n - 1) intervals.
    fn signals(&self, flight: f64) -> f64 {
        let root = 1.0 + flight / self.rate() / self.limits.patience / 2.0;
        root * root
    }
}
