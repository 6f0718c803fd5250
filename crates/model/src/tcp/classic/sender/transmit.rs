//! Which segments may leave, and when.

use super::{NOT_TIMING, Phase, Sender, Urgent};
use crate::packet::Packet;
use crate::tcp::classic::SYN_OPTION_BYTES;
use crate::tcp::stalls::Stall;
use crate::tcp::wire;
use crate::units::Time;

impl Sender {
    /// Plain data has a call of its own, whose header fields are then constants.
    #[inline(always)]
    pub fn transmit_all(&mut self, now: Time, mut send: impl FnMut(Packet)) {
        if self.urgent != Urgent::None {
            send(self.urgent_segment(now));
        }
        while let Some(segment) = self.poll_data(now) {
            send(segment);
        }
    }

    #[inline(always)]
    fn poll_data(&mut self, now: Time) -> Option<Packet> {
        let payload = self.payload_at(self.next);
        let flight = self.flight() + payload;
        if flight > self.cwnd + self.inflation || payload == 0 {
            return self.wait(now, Stall::None);
        }
        if flight > self.peer_window {
            let connected = self.phase != Phase::Connecting;
            return self.wait(now, if connected { Stall::PeerWindow } else { Stall::None });
        }
        if flight > self.send_buffer {
            return self.wait(now, Stall::SendBuffer);
        }
        if self.paced && !self.pace(now, payload) {
            return None;
        }
        let offset = self.next;
        self.next += u64::from(payload);
        if offset < self.highest {
            self.on_retransmission(payload);
            // Segments that were cut otherwise the first time may reach beyond it.
            self.highest = self.highest.max(self.next);
        } else {
            self.highest = self.next;
            if self.timed_offset == NOT_TIMING {
                self.timed_offset = self.next;
                self.timed_since = now;
            }
        }
        if self.rto_deadline == Time::NEVER {
            self.rto_deadline = now + self.rto;
        }
        Some(wire::data(offset, payload, self.header))
    }

    #[inline]
    fn payload_at(&self, offset: u64) -> u32 {
        (self.end - offset).min(self.mss.into()) as u32
    }

    #[inline]
    fn wait(&mut self, now: Time, stall: Stall) -> Option<Packet> {
        self.pacing_deadline = Time::NEVER;
        if stall != self.stall {
            self.seldom.stalls.on_end(now, std::mem::replace(&mut self.stall, stall));
        }
        None
    }

    /// Whether `payload` may leave now. If so, it is charged.
    #[cold]
    fn pace(&mut self, now: Time, payload: u32) -> bool {
        if now < self.seldom.release {
            self.wait(now, Stall::None);
            self.pacing_deadline = self.seldom.release;
            return false;
        }
        self.seldom.release = now + self.seldom.pacer.time_for(payload);
        true
    }

    #[cold]
    fn urgent_segment(&mut self, now: Time) -> Packet {
        match std::mem::replace(&mut self.urgent, Urgent::None) {
            Urgent::Syn => {
                self.timed_since = now;
                self.rto_deadline = now + self.rto;
                wire::syn(self.header + SYN_OPTION_BYTES, wire::SENDER_WINDOW)
            }
            Urgent::Retransmission => {
                let payload = self.payload_at(self.unacked);
                self.on_retransmission(payload);
                wire::data(self.unacked, payload, self.header)
            }
            Urgent::HandshakeAck | Urgent::None => wire::data(0, 0, self.header),
        }
    }

    #[cold]
    fn on_retransmission(&mut self, payload: u32) {
        // Karn's rule (RFC 6298 §3). A later segment's ACK would wait for the repair, too.
        self.timed_offset = NOT_TIMING;
        self.retransmits += 1;
        self.bytes_retransmitted += u64::from(payload);
    }
}
