//! What ACKs and time-outs do to the window (RFC 5681, 6582 and 3042).

use super::{NOT_TIMING, Phase, Sender, Urgent};
use crate::packet::{Flags, Packet};
use crate::tcp::rtt::backed_off;
use crate::tcp::{MAX_WINDOW, wire};
use crate::units::Time;

/// RFC 5681 §3.2.
const DUPLICATE_THRESHOLD: u32 = 3;
const MAX_CWND: u32 = MAX_WINDOW.0 as u32;

impl Sender {
    #[inline(always)]
    pub fn handle_segment(&mut self, now: Time, segment: &Packet) {
        if segment.flags.any(Flags::SYN.with(Flags::TOO_BIG)) {
            return match segment.next_hop_mtu() {
                Some(mtu) => self.on_too_big(mtu),
                None => self.on_syn_ack(now, segment.window),
            };
        }
        let advance = segment.ack.beyond(wire::seq_at(self.unacked));
        if advance > 0 {
            self.peer_window = segment.window;
            self.on_new_ack(now, advance as u32);
        } else if advance == 0 && self.unacked < self.highest {
            self.on_duplicate_ack();
        }
    }

    #[cold]
    fn on_syn_ack(&mut self, now: Time, window: u32) {
        if self.phase != Phase::Connecting {
            return;
        }
        if self.seldom.timeouts == 0 {
            self.rtt.add(now - self.timed_since);
        }
        self.rto = self.rtt.timeout();
        self.rto_deadline = Time::NEVER;
        self.peer_window = window;
        self.phase = Phase::Open;
        self.urgent = Urgent::HandshakeAck;
    }

    /// RFC 1191 §6.4: what is outstanding goes again at once, in segments that fit.
    #[cold]
    fn on_too_big(&mut self, mtu: u16) {
        let mss = u32::from(mtu - u16::from(self.header));
        if mss < self.mss {
            (self.mss, self.next) = (mss, self.unacked);
        }
    }

    #[inline]
    fn on_new_ack(&mut self, now: Time, bytes: u32) {
        self.unacked += u64::from(bytes);
        self.next = self.next.max(self.unacked);
        if self.unacked >= self.timed_offset {
            self.on_round_trip(now);
        }
        if self.phase != Phase::Open {
            return self.on_ack_in_recovery(now, bytes);
        }
        self.duplicates = 0;
        self.inflation = 0;
        // RFC 5681 equations 2 and 3, the latter without its division.
        if self.cwnd < self.ssthresh {
            self.cwnd = (self.cwnd + bytes.min(self.mss)).min(MAX_CWND);
        } else {
            self.growth_credit += self.mss;
            if self.growth_credit >= self.cwnd {
                self.growth_credit = 0;
                self.cwnd = (self.cwnd + self.mss).min(MAX_CWND);
            }
        }
        self.restart_timer(now);
    }

    #[inline(never)]
    fn on_round_trip(&mut self, now: Time) {
        self.timed_offset = NOT_TIMING;
        self.rtt.add(now - self.timed_since);
        self.rto = self.rtt.timeout();
    }

    /// RFC 6298 §5.2 and §5.3.
    #[inline]
    fn restart_timer(&mut self, now: Time) {
        self.rto_deadline = if self.unacked < self.highest { now + self.rto } else { Time::NEVER };
    }

    fn on_duplicate_ack(&mut self) {
        if self.phase != Phase::Open {
            self.inflation = (self.inflation + self.mss).min(MAX_CWND);
            return;
        }
        self.duplicates = self.duplicates.saturating_add(1);
        if self.duplicates < DUPLICATE_THRESHOLD {
            // RFC 3042 §2 lets only new data out.
            if self.limited_transmit && self.next == self.highest {
                self.inflation += self.mss;
            }
        } else if self.duplicates == DUPLICATE_THRESHOLD
            && self.unacked >= self.trust_duplicates_from
        {
            self.halve_threshold();
            self.cwnd = self.ssthresh;
            self.inflation = DUPLICATE_THRESHOLD * self.mss;
            self.recover = self.highest;
            self.phase = Phase::Recovery;
            self.urgent = Urgent::Retransmission;
        }
    }

    /// RFC 6582 §3.2, step 3. Reno leaves fast recovery on any new ACK.
    #[cold]
    fn on_ack_in_recovery(&mut self, now: Time, bytes: u32) {
        if self.new_reno && self.unacked < self.recover {
            let window = (self.cwnd + self.inflation).saturating_sub(bytes) + self.mss;
            self.cwnd = window.min(self.ssthresh);
            self.inflation = window - self.cwnd;
            self.urgent = Urgent::Retransmission;
            // Only the first restarts the timer, so a time-out cuts short a long row of holes.
            if self.phase == Phase::Recovery {
                self.phase = Phase::PartlyRecovered;
                self.restart_timer(now);
            }
            return;
        }
        if self.new_reno {
            self.cwnd = self.ssthresh.min(self.flight().max(self.mss) + self.mss);
        }
        self.reopen();
        self.restart_timer(now);
    }

    fn reopen(&mut self) {
        self.phase = Phase::Open;
        self.duplicates = 0;
        self.inflation = 0;
        self.growth_credit = 0;
    }

    /// RFC 5681 equation 4. What was sent on the strength of duplicate ACKs does not count.
    fn halve_threshold(&mut self) {
        let window = if self.phase == Phase::Open { self.cwnd } else { self.ssthresh };
        self.ssthresh = (self.flight().min(window) / 2).max(2 * self.mss);
    }

    #[inline]
    pub fn handle_timeout(&mut self, now: Time) {
        if now >= self.rto_deadline {
            self.on_retransmission_timeout(now);
        }
    }

    /// RFC 5681 §3.1 and RFC 6298 §5.4 to §5.6.
    #[cold]
    fn on_retransmission_timeout(&mut self, now: Time) {
        self.seldom.timeouts += 1;
        self.rto = backed_off(self.rto);
        self.rto_deadline = now + self.rto;
        if self.phase == Phase::Connecting {
            self.urgent = Urgent::Syn;
        } else {
            if self.seldom.timed_out_at.replace(self.unacked) != Some(self.unacked) {
                self.halve_threshold();
            }
            if self.new_reno {
                self.trust_duplicates_from = self.highest + 1;
            }
            self.next = self.unacked;
            self.reopen();
        }
        self.cwnd = self.mss;
    }
}
