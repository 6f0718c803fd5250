//! What a flow may queue in a buffer, and the window whose bursts overflow it.

use linelab_model::config::QueueKind;
use linelab_model::stages::PIE_MAX_BURST;
use linelab_model::tcp::Profile;
use linelab_model::units::Span;

use super::Arrival;
use crate::share::Grant;
use crate::tcp::{Connection, Limits, bbr, control};

impl Arrival<'_> {
    pub(super) fn in_queue(&self) -> Limits {
        let Grant { share, depth, full, flows, .. } = *self.grant;
        let (Connection { tcp, stride, .. }, target) = (*self.connection, self.hop.target());
        let blue = target.filter(|_| self.hop.queue == QueueKind::Cake).map(Span::as_secs);
        // Refills of Linux's send buffer let a queue dip, so CAKE does not drop until they overflow it.
        let dips = blue.is_some()
            && tcp.has_linux_send_buffer()
            && self.waking_level < share * (self.rtt + depth)
            && self.reach > share * (self.rtt + full);
        // CoDel lets a queue stand for an interval before it drops, and the window goes on growing.
        let is_patient = target.is_some() && !self.hop.queue.is_proportional();
        let patience = match target {
            Some(_) if is_patient => control::CODEL_INTERVAL,
            Some(_) => PIE_MAX_BURST.as_secs(),
            None => f64::INFINITY,
        };
        let rounds = if is_patient { patience / self.rtt } else { 0.0 };
        let growth = rounds * control::increase(tcp, stride);
        let (queue, buffer) = (if dips { full } else { depth } * share, full * share);
        let queue = (queue + growth).min(buffer).max(queue);
        // The last of the buffer is taken by one burst, and by what the ACKs' jitter adds to it.
        let burst = control::burst(tcp, share) - control::MIN_BURST;
        let taken = (burst + self.jitter() * share / self.train) * self.excess(f64::INFINITY);
        let is_shallow = buffer - taken <= queue;
        let queue = if queue.is_finite() { queue.min((buffer - taken).max(0.0)) } else { queue };
        Limits {
            queue,
            buffer,
            patience,
            blue,
            is_shallow,
            queue_rate: share,
            flows,
            ..Limits::NONE
        }
    }

    pub(super) fn in_buffer(&self) -> Limits {
        let (Self { hop, drain, .. }, Connection { tcp, stride, .. }) = (*self, *self.connection);
        // One more is being sent.
        let buffer = hop.buffer_packets(self.at.framed_bytes) + 1.0;
        let hold = self.hop.hold();
        let saved = if tcp.pacing { 0.0 } else { self.saved() };
        let room = buffer - self.train.min(drain) * hold - saved;
        // Linux's recoveries cut its train in two, and grants at a steady rate keep the parts apart.
        let is_parted = hold > 0.0 && saved == 0.0 && tcp.profile == Profile::Linux;
        let parts = if is_parted { 2.0 } else { 1.0 };
        if room < 0.0 && !tcp.pacing {
            return Limits { top: parts * buffer, ..Limits::NONE };
        }
        let waiting = self.excess(f64::INFINITY);
        // The first window leaves at once, behind the handshake's ACK.
        let first = if f64::from(tcp.initial_window + 1) * waiting > buffer {
            buffer
        } else {
            f64::INFINITY
        };
        if tcp.pacing || bbr::is_used(tcp) {
            return Limits { overrun: first, ..self.paced(buffer, room.max(0.0)) };
        }
        // What waits for a grant has made up for the bunches already.
        let by_bunches = if hold > 0.0 { f64::INFINITY } else { self.bunch_top(room) };
        // A window that fits the buffer is safe however it arrives.
        let top = self.burst_top(room).min(by_bunches).max(parts * buffer);
        let first_burst = control::burst(tcp, 2.0 * buffer / self.rtt).max(stride) * waiting;
        let overrun = ((room - first_burst).max(0.0) / self.excess(self.doubled())).max(buffer);
        // One ACK covers a pause of the reader, and releases all that arrived in it. A pause meets
        // the train for the share of the time that the train is passing.
        let pauses =
            tcp.pauses_longer_than(Span::from_secs((room / waiting / self.train).min(1.0)));
        let overrun = if self.excess(self.doubled()) > 0.0 { overrun } else { f64::INFINITY };
        let overrun = overrun.min(first);
        let volley = buffer / waiting;
        Limits {
            top,
            volley,
            cliff: self.cliff(room),
            overrun,
            loss: pauses / self.train,
            ..Limits::NONE
        }
    }

    /// What a saved-up rate adds to a train's burst. Its ACKs release all that before the next grant.
    fn saved(&self) -> f64 {
        let Self { hop, at, drain, train, .. } = *self;
        let Some(grants) = hop.medium.grants().filter(|_| train >= drain) else { return 0.0 };
        let fastest = self.feed.min(grants.burst_rate.as_bps() / (8.0 * at.framed_bytes));
        ((fastest - drain).max(0.0) * hop.hold()).min(drain * hop.medium.saving_time().as_secs())
    }

    /// The window that overflows it with what each bunch has beyond this `room`.
    fn bunch_top(&self, room: f64) -> f64 {
        let fits = room / self.excess(f64::INFINITY);
        fits / (1.0 - fits / self.bunch).max(0.0)
    }
}
