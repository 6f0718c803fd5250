//! Round-trip estimates and the retransmission time-out (RFC 6298).

use super::{SenderInfo, TcpConfig};
use crate::units::Span;

/// RFC 6298 §2.1.
const INITIAL_RTO: Span = Span::secs(1);
/// RFC 6298 §5.7.
const RTO_AFTER_LOST_SYN: Span = Span::secs(3);
/// RFC 6298 §2.5.
const MAX_RTO: Span = Span::secs(60);

#[derive(Clone, Debug)]
pub struct Rtt {
    /// Zero before the first sample, as are `variation` and `latest`.
    pub smoothed: Span,
    pub variation: Span,
    pub latest: Span,
    /// [`Span::MAX`] before the first sample.
    pub min: Span,
    sum: u128,
    samples: u64,
    pub min_rto: Span,
    pub granularity: Span,
}

impl Rtt {
    pub fn new(config: &TcpConfig) -> Self {
        Self {
            smoothed: Span::ZERO,
            variation: Span::ZERO,
            latest: Span::ZERO,
            min: Span::MAX,
            sum: 0,
            samples: 0,
            min_rto: config.min_rto,
            granularity: config.timer_granularity,
        }
    }

    #[inline]
    pub fn is_measured(&self) -> bool {
        self.samples > 0
    }

    /// RFC 6298 §2.2 and §2.3.
    #[inline(always)]
    pub fn add(&mut self, sample: Span) {
        if self.is_measured() {
            let error = sample.0.abs_diff(self.smoothed.0);
            self.variation = Span(self.variation.0 - self.variation.0 / 4 + error / 4);
            self.smoothed = Span(self.smoothed.0 - self.smoothed.0 / 8 + sample.0 / 8);
        } else {
            self.variation = sample / 2;
            self.smoothed = sample;
        }
        self.latest = sample;
        self.min = self.min.min(sample);
        self.sum += u128::from(sample.0);
        self.samples += 1;
    }

    pub fn initial_timeout(&self) -> Span {
        INITIAL_RTO.max(self.min_rto)
    }

    /// The time-out once the handshake is over, before any back-off.
    pub fn timeout(&self) -> Span {
        let timeout = if self.is_measured() {
            self.smoothed + self.granularity.max(self.variation * 4)
        } else {
            RTO_AFTER_LOST_SYN
        };
        self.in_whole_ticks(timeout.max(self.min_rto)).min(MAX_RTO)
    }

    pub fn in_whole_ticks(&self, span: Span) -> Span {
        Span(span.0.next_multiple_of(self.granularity.0.max(1)))
    }

    /// The round-trip fields of a sender's report.
    pub fn info(&self) -> SenderInfo {
        let known = |span| self.is_measured().then_some(span);
        SenderInfo {
            smoothed_rtt: known(self.smoothed),
            latest_rtt: known(self.latest),
            min_rtt: known(self.min),
            rtt_sum_s: self.sum as f64 / Span::secs(1).0 as f64,
            rtt_samples: self.samples,
            ..SenderInfo::default()
        }
    }
}

/// RFC 6298 §5.5.
pub fn backed_off(timeout: Span) -> Span {
    (timeout * 2).min(MAX_RTO)
}
