//! The back-offs that follow a first one, before the window grows again.

use linelab_model::tcp::Profile;

use super::control::CODEL_INTERVAL;
use super::{Connection, Limits, blue, control};

impl Connection<'_> {
    /// When a `window` has lost so many to CAKE's full buffer.
    pub fn blue_relapses(&self, limits: &Limits, lost: f64, window: f64) -> f64 {
        let (rtt, beta) = (self.rtt + limits.wait, control::beta(self.tcp));
        let target = limits.blue.filter(|_| limits.room().1.is_finite());
        target.map_or(0.0, |it| blue::relapses(it, lost / limits.rate, window, rtt, beta))
    }

    /// When a hole stalls the ends' window. With its repair, all that the congestion `window` had
    /// left unused leaves at once, and may overflow again.
    pub fn stall_relapses(&self, limits: &Limits, window: f64) -> f64 {
        let beta = control::beta(self.tcp);
        // The least window that leaves a volley unused, both beyond the ends' and after its back-off.
        let least = ((limits.volley + limits.reach) / (1.0 + beta)).max(limits.volley / beta);
        match self.tcp.profile == Profile::Linux && window.is_finite() && window > least {
            true => self.back_offs(window, least).round(),
            false => 0.0,
        }
    }

    /// When an AQM has cut a `window`. Recovery is acknowledged at once, so what had waited for the
    /// receiver's timer stands in the queue until the window fits the shorter path.
    pub fn prompt_relapses(&self, limits: &Limits, window: f64) -> f64 {
        let (hold, is_aqm) = (control::ack_hold(self.tcp), limits.patience.is_finite());
        let fits = limits.rate * (self.rtt + limits.wait - hold) + limits.room().0;
        // CoDel begins anew with an interval's patience, and a short round of recovery is over by then.
        let is_codel = limits.patience == CODEL_INTERVAL && limits.blue.is_none();
        let recovery = (window + limits.room().0) / limits.rate;
        let missed = f64::from(is_codel && recovery < CODEL_INTERVAL);
        match self.tcp.profile == Profile::Linux && hold > 0.0 && is_aqm && !limits.is_shallow {
            true => (self.back_offs(window, fits).floor() - missed).max(0.0),
            false => 0.0,
        }
    }

    fn back_offs(&self, from: f64, to: f64) -> f64 {
        libm::log(to / from) / libm::log(control::beta(self.tcp))
    }
}
