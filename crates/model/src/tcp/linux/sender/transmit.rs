//! What leaves next, as far as the windows allow.

use super::burst::Burst;
use super::recovery::Probe;
use super::{Phase, Sender};
use crate::packet::{Flags, Packet, Seq};
use crate::tcp::stalls::Stall;
use crate::tcp::wire;
use crate::units::Time;

impl Sender {
    #[inline(always)]
    pub fn transmit_all(&mut self, now: Time, mut send: impl FnMut(Packet)) {
        loop {
            if self.burst.segments == 0 && !self.blocked {
                self.plan_burst(now);
            }
            if self.burst.segments == 0 {
                return;
            }
            while self.burst.segments > 0 {
                send(self.burst.cut(self.mss));
            }
            if self.blocked {
                return;
            }
        }
    }

    #[inline(always)]
    fn plan_burst(&mut self, now: Time) {
        if self.phase != Phase::Established {
            return self.plan_handshake(now);
        }
        if self.repairs_due > 0 {
            return self.plan_repair(now);
        }
        self.pacer.deadline = Time::NEVER;
        let room = self.window.cwnd.saturating_sub(self.board.in_flight());
        if room == 0 {
            return self.await_room(now);
        }
        let (ready, peer_room) = match self.board.lost() {
            0 => (self.unsent(), self.peer_room()),
            lost => (lost, u32::MAX),
        };
        if ready == 0 {
            let more = self.board.next() < self.stream.end();
            if let Some(delivery) =
                self.delivery.as_mut().filter(|_| !more && !self.stream.is_closed())
            {
                delivery.on_app_limited(self.board.in_flight());
            }
            return self.wait(now, if more { Stall::SendBuffer } else { Stall::None });
        }
        if peer_room == 0 {
            return self.wait(now, Stall::PeerWindow);
        }
        if self.pacer.release > now {
            self.pacer.deadline = self.pacer.release;
            return self.wait(now, Stall::None);
        }
        let wanted = self.full_burst().min(ready);
        let size = wanted.min(room).min(peer_room);
        if size < wanted && self.is_worth_waiting(now, size) {
            if room < peer_room {
                return self.await_room(now);
            }
            return self.wait(now, Stall::PeerWindow);
        }
        self.pace(now, size);
        if self.board.lost() > 0 {
            self.repairs_due = size;
            return self.plan_repair(now);
        }
        self.plan_new(now, size);
        if size == room {
            self.await_room(now);
        } else {
            self.usage.on_sent(&self.board);
        }
    }

    #[inline(always)]
    fn burst_of(&self, now: Time, number: u64, segments: u32) -> Burst {
        let start = self.stream.offset(number);
        Burst {
            segments,
            bytes: (self.stream.offset(number + u64::from(segments)) - start) as u32,
            seq: wire::seq_at(start),
            timestamps: self.timestamps.option(now),
            flags: self.flags,
            header: self.header,
            ecn: self.config.control_ecn(),
            ..Burst::default()
        }
    }

    #[cold]
    fn plan_handshake(&mut self, now: Time) {
        let ack = Burst { segments: 1, ..self.burst_of(now, 0, 0) };
        match self.phase {
            Phase::SynDue => {
                self.phase = Phase::SynSent(now);
                self.timer.await_ack(now);
                let ecn = if self.config.ecn { Flags::ECE.with(Flags::CWR) } else { Flags::NONE };
                let ecn = if self.config.is_l4s() { ecn.with(Flags::AE) } else { ecn };
                let flags = Flags::SYN.with(ecn).with(self.timestamps.flag());
                self.burst = Burst {
                    seq: Seq(0),
                    flags,
                    header: self.timestamps.syn_bytes(self.header),
                    ..ack
                };
            }
            Phase::AckDue => (self.phase, self.burst) = (Phase::Established, ack),
            Phase::SynSent(_) | Phase::Established => {}
        }
    }

    #[inline(always)]
    fn plan_new(&mut self, now: Time, size: u32) {
        let number = self.board.next();
        let end = number + u64::from(size);
        self.burst = Burst {
            first_flags: if std::mem::take(&mut self.owes_cwr) { Flags::CWR } else { Flags::NONE },
            last_flags: if size > 1 || end == self.stream.end() { Flags::PSH } else { Flags::NONE },
            ecn: self.data_ecn,
            ..self.burst_of(now, number, size)
        };
        self.board.on_sent(now, size);
        if let Some(delivery) = &mut self.delivery {
            (number..end).for_each(|number| delivery.on_sent(now, number, self.board.in_flight()));
        }
        self.episode.sent += u64::from(size);
        self.buffer.on_burst_sent();
        self.keep_timer_running(now);
    }

    /// Repairs are paced together, but are seldom neighbours, so each is planned by itself.
    #[inline(never)]
    fn plan_repair(&mut self, now: Time) {
        self.repairs_due -= 1;
        if let Some(number) = self.board.next_repair() {
            self.plan_retransmission(now, number);
        }
    }

    fn plan_retransmission(&mut self, now: Time, number: u64) {
        self.burst = self.burst_of(now, number, 1);
        self.board.on_retransmitted(now, number);
        if let Some(delivery) = &mut self.delivery {
            delivery.on_sent(now, number, self.board.in_flight());
        }
        self.episode.on_retransmission(now);
        self.retransmits += 1;
        self.bytes_retransmitted += u64::from(self.burst.bytes);
        if number == self.board.unacked() {
            self.timer.await_ack(now);
        }
    }

    /// RFC 8985 §7.3: one new segment if there can be one, and otherwise the last again.
    pub(super) fn plan_probe(&mut self, now: Time) {
        let retransmission = self.unsent().min(self.peer_room()) == 0;
        if retransmission {
            self.plan_retransmission(now, self.board.next() - 1);
        } else {
            self.plan_new(now, 1);
        }
        self.episode.probe = Some(Probe { end: self.board.next(), retransmission });
    }

    #[inline]
    fn unsent(&self) -> u32 {
        self.buffer.written().min(self.stream.end()).saturating_sub(self.board.next()) as u32
    }

    #[inline]
    fn peer_room(&self) -> u32 {
        self.peer_segments.saturating_sub(self.board.outstanding())
    }

    #[inline]
    fn await_room(&mut self, now: Time) {
        self.usage.on_window_full(&self.board);
        self.wait(now, Stall::None);
    }

    #[inline]
    fn wait(&mut self, now: Time, stall: Stall) {
        self.blocked = true;
        if stall != self.stall {
            self.stalls.on_end(now, std::mem::replace(&mut self.stall, stall));
        }
    }
}
