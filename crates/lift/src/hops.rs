//! What a run shows of each element on a transfer's path.

use linelab_diagnosis::thresholds::BOOST_S;
use linelab_diagnosis::{Evidence, Hop, Place, Rivals};
use linelab_model::config::{Direction, QueueKind};
use linelab_model::packet::Packet;
use linelab_model::topology::{Element, Role};
use linelab_model::units::Rate;
use linelab_sim::averages::ratio;
use linelab_sim::results::LinkResult;

use crate::observed::{Observed, share_of};
use crate::transfer::Transfer;

/// ACKs that take less of a link than this are no rivals to its data.
pub const NEGLIGIBLE_ACKS: f64 = 0.05;

/// The goodput of such packets, if they fill it.
pub fn capacity_bps(element: &Element, packet: &Packet) -> f64 {
    let framed = f64::from(element.framing.wire_bytes(packet.size.into()));
    // A shared medium's rate has already paid for its bursts.
    let is_paid = matches!(element.role, Role::SharedMedium(_));
    let cost =
        if is_paid { framed } else { element.medium.cost_bytes(element.rate, packet, framed) };
    element.framing.usable(element.rate).as_bps() * f64::from(packet.payload().max(1)) / cost
}

/// The time that a lone packet spends in it.
pub fn crossing_s(element: &Element, packet: &Packet) -> f64 {
    let framed = f64::from(element.framing.wire_bytes(packet.size.into()));
    if element.queue.is_none() {
        return 0.0;
    }
    let sending_s = (element.medium.crossing_time_s(element.rate, framed))
        .unwrap_or(8.0 * framed / element.framing.usable(element.rate).as_bps());
    sending_s + element.medium.access_delay().as_secs()
}

/// The class that holds such packets to a rate though the link has room: its index and that rate.
pub fn capping_class(
    element: &Element,
    flow_group: &str,
    packet: &Packet,
) -> Option<(usize, Rate)> {
    let queue = element.queue.as_deref()?;
    let (index, class) =
        queue.classes.iter().enumerate().find(|it| it.1.matches.selects(flow_group, packet))?;
    let cap = match queue.queue {
        QueueKind::Atm => class.cell_rate_limit(),
        _ => class.rate.filter(|_| class.borrow == Some(false)),
    };
    Some((index, cap?))
}

impl Observed<'_> {
    pub fn path(&self, transfer: &Transfer, packet: &Packet) -> Vec<Hop> {
        let elements = self.elements(transfer, transfer.flow.direction, packet);
        let (mut hops, mut feed_bps) = (Vec::new(), None::<f64>);
        for (step, &(index, element)) in elements.iter().enumerate() {
            let (capacity, rate_bps) = (transfer.mean_capacity_bps(element), element.rate.as_bps());
            if let Some((_, rate)) = capping_class(element, &transfer.flow.group, packet) {
                let class_bps = rate.as_bps();
                hops.push(Hop {
                    place: Some(Place::of_class(element, class_bps)),
                    capacity_bps: Some(capacity * class_bps / rate_bps),
                    ..Hop::default()
                });
            }
            let (own, neighbours) = self.rivals(transfer, index, element);
            let boost = transfer.boost(element, &elements);
            let boost =
                boost.filter(|it| 8.0 * it.bytes.unwrap_or(0.0) >= BOOST_S * it.sustained_bps);
            hops.push(Hop {
                capacity_bps: Some(boost.map_or(capacity, |boost| transfer.boosted_bps(boost))),
                boost,
                range_bps: transfer.range_bps(element),
                own: Some(own),
                neighbours,
                feed_bps: feed_bps.filter(|&bps| bps > rate_bps),
                ..self.hop(transfer, &elements[step..], packet)
            });
            if element.queue.is_some() {
                feed_bps = Some(feed_bps.map_or(rate_bps, |bps| bps.min(rate_bps)));
            }
        }
        hops
    }

    pub fn return_path(&self, transfer: &Transfer, packet: &Packet) -> Vec<Hop> {
        let elements = self.elements(transfer, transfer.flow.direction.reverse(), packet);
        let hop = |step: usize| {
            let (hop, (index, element)) =
                (self.hop(transfer, &elements[step..], packet), elements[step]);
            if packet.only_acknowledges() {
                return hop;
            }
            let (own, neighbours) = self.rivals(transfer, index, element);
            Hop { own: Some(own), neighbours, ..hop }
        };
        (0..elements.len()).map(hop).collect()
    }

    /// The mean wait in a queue that keeps flows apart is mostly that of its heaviest flow. This
    /// transfer waits there for no longer than the other queues leave of its own delay.
    pub fn bound_isolated_waits(&self, transfer: &Transfer, evidence: &mut Evidence) {
        let Some(added_s) = evidence.added_delay_s else { return };
        let isolates = |hop: &Hop| {
            let path = |way| self.topology.path(transfer.home, Some(transfer.flow), way);
            let mut elements = Direction::BOTH.into_iter().flat_map(path);
            let element = elements.find(|it| hop.place.as_ref().is_some_and(|place| place.is(it)));
            element.and_then(|it| it.queue.as_deref()).is_some_and(|it| it.queue.isolates_flows())
        };
        let hops = evidence.path.iter_mut().chain(&mut evidence.return_path);
        let (isolated, common): (Vec<_>, Vec<_>) = hops.partition(|hop| isolates(hop));
        let left_s = (added_s - common.iter().filter_map(|hop| hop.wait_s).sum::<f64>()).max(0.0);
        for hop in isolated {
            hop.wait_s = hop.wait_s.map(|wait_s| wait_s.min(left_s));
        }
    }

    fn link(&self, element: &Element) -> Option<&LinkResult> {
        self.results.links.get(element.link?.0)
    }

    /// The first of `onward`, which are the elements from there to the path's end.
    fn hop(&self, transfer: &Transfer, onward: &[(usize, &Element)], packet: &Packet) -> Hop {
        let element = onward[0].1;
        let (line, link) = (transfer.subscriber.line(element.direction), self.link(element));
        let hop = Hop {
            place: Some(Place::of(element)),
            utilization: link.map(|it| it.utilization),
            ack_utilization: link.map(|it| it.ack_utilization),
            random_loss: (element.role == Role::Line).then_some(line.loss.0),
            ..Hop::default()
        };
        let share =
            |count: u64, link: &LinkResult| ratio(count as f64, link.offered as f64).or(Some(0.0));
        if element.role == Role::Policer {
            // Its drops count at the queue after it.
            let link = onward.iter().find_map(|it| self.link(it.1));
            let buffer_bytes = line.policer.as_ref().map(|it| it.burst.0 as f64);
            return Hop {
                buffer_bytes,
                dropped: link.and_then(|it| share(it.drops.policer, it)),
                ..hop
            };
        }
        let Some((queue, link)) = element.queue.as_deref().zip(link) else { return hop };
        let framed = element.framing.wire_bytes(transfer.packets().0.size.into());
        let drops = link.drops;
        let is_managed = drops.aqm > drops.overflow;
        Hop {
            wait_s: if packet.only_acknowledges() {
                link.ack_delay_mean_s
            } else {
                link.delay_mean_s
            },
            buffer_bytes: (!is_managed).then(|| queue.buffer.bytes(element.rate, framed) as f64),
            is_managed: Some(is_managed),
            exceeded_mtu_bytes: (queue.mtu)
                .filter(|&mtu| drops.too_big > 0 && transfer.exceeds(mtu, packet))
                .map(f64::from),
            dropped: share(drops.overflow + drops.aqm + drops.admission, link),
            ..hop
        }
    }

    /// The subscriber's other traffic at an element, and its neighbours' if they contend for it.
    fn rivals(
        &self,
        transfer: &Transfer,
        index: usize,
        element: &Element,
    ) -> (Rivals, Option<Rivals>) {
        let load = |of| {
            let load = self.loads.get(&(index, of));
            load.map_or((0.0, 0, 0), |it| {
                (it.mean_share(&transfer.span_s), it.count, it.tcp_transfers)
            })
        };
        let (home_share, home_flows, home_tcp) = load(Some(transfer.home));
        let is_counted = transfer.goodput_bps().is_some();
        let flows = home_flows - if is_counted { transfer.copies() } else { 0 };
        let other_tcp = home_tcp - usize::from(is_counted && transfer.tcp().is_some());
        let others =
            if flows > 0 { (home_share - share_of(transfer, element)).max(0.0) } else { 0.0 };
        // `acks` are those of flows that go the other way.
        let rivals = |share: f64, acks: f64, count: usize, tcp: usize| Rivals {
            share: share + acks,
            count: Some(count).filter(|_| acks < NEGLIGIBLE_ACKS && count > 0),
            have_fixed_rate: Some(tcp == 0),
            assured: None,
        };
        let acks = self.link(element).map_or(0.0, |link| link.ack_utilization);
        // The other direction's data takes turns with this one's.
        let opposite = self.topology.opposite(element);
        let opposite = opposite.and_then(|it| self.loads.get(&(it, Some(transfer.home))));
        let acks = acks + opposite.map_or(0.0, |it| it.mean_share(&transfer.span_s));
        if element.subscriber.is_some() || self.topology.scenario.subscribers.len() == 1 {
            return (rivals(others, acks, flows, other_tcp), None);
        }
        let (all_share, homes, all_tcp) = load(None);
        let homes = homes - usize::from(home_flows > 0);
        let neighbours = rivals((all_share - home_share).max(0.0), acks, homes, all_tcp - home_tcp);
        let neighbours = match element.role {
            Role::SharedMedium(_) => self
                .assured(transfer, index, element)
                .map(|it| Rivals { assured: Some(it), ..neighbours }),
            _ => Some(neighbours),
        };
        (rivals(others, 0.0, flows, other_tcp), neighbours)
    }

    /// The subscriber's part of a shared medium, if all who use it want all of it.
    fn assured(&self, transfer: &Transfer, index: usize, medium: &Element) -> Option<f64> {
        let own = medium.medium.claim(transfer.subscriber, transfer.flow.tcont)?;
        let (mut guarantees, mut weights) = (own.guarantee.as_bps(), own.weight);
        for (&(_, home), _) in self.loads.range((index, Some(0))..(index + 1, None)) {
            let Some(home) = home.filter(|&home| home != transfer.home) else { continue };
            let neighbour = &self.topology.scenario.subscribers[home];
            for tcont in 0..neighbour.tconts.len().max(1) {
                let claim = medium.medium.claim(neighbour, tcont)?;
                (guarantees, weights) =
                    (guarantees + claim.guarantee.as_bps(), weights + claim.weight);
            }
        }
        let capacity = medium.rate.as_bps();
        let surplus = (capacity - guarantees).max(0.0) * ratio(own.weight, weights).unwrap_or(0.0);
        Some((own.guarantee.as_bps() + surplus) / capacity)
    }
}
