//! Bursts that keep to a timetable.

use linelab_model::tcp::congestion::offload;

use super::Sender;
use crate::fluid::Step;

impl Sender<'_> {
    /// What its pace lets out of what is `open`. The first window leaves at once.
    pub(super) fn pace(&mut self, step: Step, open: f64) -> f64 {
        if !self.tcp.pacing || open == 0.0 {
            return open;
        }
        let rate = self.pacing_rate();
        let burst = offload::segments_at(rate, self.tcp.mss(), 0);
        let burst = f64::from(burst.max(self.controller.min_burst(rate)));
        let first = (f64::from(self.tcp.initial_window) - self.history.sent).max(0.0);
        self.release = self.release.max(step.now);
        let bursts = ((step.now + step.length - self.release) * rate / burst).ceil();
        let sent = open.min((bursts * burst).max(first));
        self.release += (sent - first).max(0.0) / rate;
        sent
    }

    fn pacing_rate(&self) -> f64 {
        let Self { window, history, controller, .. } = self;
        let ratio =
            if window.cwnd < window.ssthresh / 2 { 2.0 } else { controller.avoidance_ratio() };
        let segments = f64::from(window.cwnd).max(self.flight() + self.out_of_order());
        controller.pacing_rate().unwrap_or(ratio * segments / history.smoothed_rtt)
    }
}
