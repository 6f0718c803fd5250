//! Both ends of one TCP connection.

use linelab_model::application::Session;
use linelab_model::config::Direction;
use linelab_model::dscp::ServiceClass;
use linelab_model::engine::{FlowRoutes, Inlet, Watcher};
use linelab_model::packet::{Flags, FlowId, Packet};
use linelab_model::tcp::{Receiver, Sender};
use linelab_model::units::{Bytes, Time};

use crate::statistics::Tally;

/// What a host writes on each of its packets.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Address {
    pub id: FlowId,
    /// The owner's index among the hosts' timers, which packets carry as their `handle`.
    pub slot: u32,
    pub routes: FlowRoutes,
    /// Of the data.
    pub direction: Direction,
    pub class: ServiceClass,
}

impl Address {
    #[inline(always)]
    pub fn send(
        &self,
        now: Time,
        way: Direction,
        packet: Packet,
        network: &mut impl Inlet,
        watcher: &mut impl Watcher,
    ) {
        let (route, flags) =
            (self.routes.going(way), packet.flags.with(Flags::of_class(self.class)));
        let packet = Packet { flow: self.id, handle: self.slot, route, flags, ..packet };
        watcher.on_sent(now, way, &packet);
        network.send(now, way, &packet, watcher);
    }

    /// For an end that hands over its packets one by one.
    #[inline(always)]
    pub fn outlet(
        &self,
        now: Time,
        way: Direction,
        mut network: impl Inlet,
        watcher: &mut impl Watcher,
    ) -> impl FnMut(Packet) {
        std::convert::identity(
            #[inline(always)]
            move |packet| self.send(now, way, packet, &mut network, watcher),
        )
    }
}

/// A packet needs one end, and what lies between the two.
#[repr(C, align(64))]
pub struct Endpoints {
    pub sender: Sender,
    pub transfer: Box<Transfer>,
    pub address: Address,
    /// When the timer will fire. Deadlines that move later leave it alone, so that an ACK does
    /// not touch the event queue.
    pub armed: Time,
    /// The sender's deadline, so that the timer for an ACK's departure leaves its state alone.
    pub sender_due: Time,
    /// The delivery and the time that the application waits for. The first is `u64::MAX` once the
    /// transfer is complete.
    pub goal_bytes: u64,
    pub application_due: Time,
    /// The flow that it belongs to, by its index in the scenario.
    pub flow: Option<u32>,
    pub receiver: Receiver,
}

pub struct Transfer {
    pub session: Session,
    /// When it was asked for.
    pub requested: Time,
}

impl Endpoints {
    /// Says whether the application did anything.
    pub fn run_application(&mut self, now: Time) -> bool {
        let session = &mut self.transfer.session;
        let acted = session.run(now, Bytes(self.receiver.delivered_bytes()), &mut self.sender);
        if acted {
            (self.goal_bytes, self.application_due) = (session.goal().0, session.deadline());
        }
        acted
    }

    pub fn tally(&self, now: Time) -> Tally {
        let (sender, receiver) = (self.sender.info(now), self.receiver.info());
        Tally {
            delivered_bytes: self.receiver.delivered_bytes(),
            delivered_segments: receiver.segments,
            sent_packets: sender.segments_sent,
            dropped_packets: 0,
            retransmits: sender.retransmits,
            timeouts: sender.timeouts,
            acks_sent: receiver.acks_sent,
            rtt_sum_s: sender.rtt_sum_s,
            rtt_samples: sender.rtt_samples,
            window_limited: sender.window_limited,
            send_buffer_limited: sender.send_buffer_limited,
        }
    }
}
