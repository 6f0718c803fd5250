//! An obstacle in the words of the diagnosis, with its figures.

use linelab_diagnosis::thresholds::{ENOUGH, NEARLY_ENOUGH};
use linelab_diagnosis::{Confidence, Sign};
use linelab_model::config::{Blockage, Direction};
use linelab_model::tcp::TcpConfig;
use linelab_model::topology::Role;

use super::suspect::{Spot, Suspect};
use crate::obstacles::{Kind, Obstacle};
use crate::outlook::Outlook;
use crate::path::{Group, Layout};
use crate::tcp::ends::End;

pub fn of(outlook: &Outlook, obstacle: &Obstacle) -> Suspect {
    let Outlook { layout, group, held } = *outlook;
    let (hop, limits) = (&layout.hops[obstacle.hop], &obstacle.limits);
    let line_bps = held.copies * outlook.steady(&outlook.line());
    let pipe_bytes = |bps: f64| bps * outlook.idle_rtt() / 8.0;
    let open_bytes = pipe_bytes(held.copies * outlook.steady(&outlook.open()));
    let place = group.data.iter().position(|at| at.hop == obstacle.hop).unwrap_or_default();
    let framed = group.data[place].framed_bytes;
    let buffer_bytes = hop.buffer_packets(framed) * framed;
    let cap = || hop.classes.allotment(group.data[place].class).cap;
    let is_capped =
        |share: f64| 8.0 * group.data[place].cost_bytes * held.copies * share >= ENOUGH * cap();
    let (mut spot, loss) = (Spot::Element(hop.queue_element), None);
    let sign = match obstacle.kind {
        Kind::Rate => {
            spot = Spot::Element(hop.element);
            let goodput_bps = held.copies * limits.share() * group.useful_bits();
            Sign::Full { goodput_bps, line_bps: Some(line_bps) }
        }
        Kind::Rivals { share } if is_capped(share) => {
            spot = Spot::Class(hop.element, cap() as u64);
            let goodput_bps = held.copies * share * group.useful_bits();
            Sign::Full { goodput_bps, line_bps: Some(line_bps) }
        }
        Kind::Rivals { .. } => {
            spot = Spot::Element(hop.element);
            let (own, neighbours) = (held.company[place].own, held.company[place].neighbours);
            let count = |count: f64| (count >= 1.0).then_some(count.round() as usize);
            match neighbours.0 > own.0 {
                true => Sign::Shared {
                    subscribers: count(neighbours.1),
                    share: Some(neighbours.0),
                    loss,
                },
                false => Sign::Competing { flows: count(own.1), share: Some(own.0), loss },
            }
        }
        Kind::Window(end) => {
            let limit = |tcp: &TcpConfig| match end {
                End::Sender => tcp.send_limit().0 as f64,
                End::Receiver => tcp.receive_limit().0 as f64,
            };
            let bytes = group.tcp().map(limit);
            // Not all of a send buffer is in flight, so it must grow as the rate is to.
            let growth = outlook.line().rate / limits.window_rate;
            let (needed_bytes, time_share) = (bytes.map(|bytes| bytes * growth), None);
            spot = if end == End::Sender { Spot::Sender } else { Spot::Receiver };
            match end {
                End::Sender => Sign::SendBuffer { bytes, needed_bytes, time_share },
                End::Receiver => Sign::ReceiveWindow { bytes, needed_bytes, time_share },
            }
        }
        Kind::Loss => {
            spot = own_line(outlook);
            Sign::Loss { share: group.loss() }
        }
        Kind::AcksFill => {
            spot = Spot::Element(hop.element);
            let needed_bps = hop.role.is_line().then(|| ack_figures(layout, group).1);
            // Beside other traffic, they fill only their share.
            let here = held.situation(layout, group).acks().find(|it| it.0.hop == obstacle.hop);
            let taken = here.zip(held.connection).map(|((at, grant), it)| {
                8.0 * at.cost_bytes * held.copies * grant.share / it.stride / hop.capacity
            });
            Sign::AcksFill { share: taken.filter(|&it| it < NEARLY_ENOUGH), needed_bps }
        }
        Kind::AcksWait => Sign::AcksWait { wait_s: limits.wait },
        Kind::Buffer => {
            // An AQM's target, or the time that the buffer lasts.
            let wait = hop.target().map_or(limits.buffer / limits.queue_rate, |it| it.as_secs());
            let queued = buffer_bytes.min(wait * hop.capacity / 8.0);
            let needed_bytes = Some(open_bytes).filter(|&needed| needed > queued);
            Sign::SmallBuffer { bytes: Some(queued), needed_bytes, loss }
        }
        Kind::Bursts { feed_bps } => {
            Sign::Bursts { bytes: Some(buffer_bytes), from_bps: feed_bps, loss }
        }
        Kind::Bucket => {
            let bytes = hop.policer.map(|it| it.burst.0 as f64);
            Sign::SmallBucket {
                bytes,
                needed_bytes: Some(open_bytes).filter(|&it| Some(it) > bytes),
                loss,
            }
        }
    };
    Suspect::new(sign, spot, Confidence::Likely)
}

pub fn of_blockage(outlook: &Outlook, blockage: Blockage) -> Suspect {
    let Outlook { layout, group, .. } = *outlook;
    let (sign, spot) = match blockage {
        Blockage::TotalLoss(direction) => {
            (Sign::Loss { share: 1.0 }, line(layout, group, direction))
        }
        Blockage::BlackHole { direction, mtu, .. } => {
            (Sign::Mtu { bytes: Some(mtu.0 as f64) }, line(layout, group, direction))
        }
        Blockage::Bucket { burst, packet, .. } => {
            let policer =
                group.data.iter().map(|at| &layout.hops[at.hop]).find(|it| it.policer.is_some());
            let (bytes, needed_bytes) = (Some(burst.0 as f64), Some(packet.0 as f64));
            let spot = policer.map_or(Spot::Sender, |it| Spot::Element(it.element));
            (Sign::SmallBucket { bytes, needed_bytes, loss: Some(1.0) }, spot)
        }
    };
    Suspect::new(sign, spot, Confidence::Sure)
}

/// The line that its data takes.
pub fn own_line(outlook: &Outlook) -> Spot {
    line(outlook.layout, outlook.group, outlook.group.flow.direction)
}

pub fn line(layout: &Layout, group: &Group, direction: Direction) -> Spot {
    let mut hops = group.data.iter().chain(&group.acks).map(|at| &layout.hops[at.hop]);
    let line = hops.find(|hop| hop.role == Role::Line && hop.direction == direction);
    line.map_or(Spot::Sender, |hop| Spot::Element(hop.element))
}

/// k, and the rate of the reverse line at which it is 1: equation 11 of the GPON paper, which holds
/// for any medium.
pub fn ack_figures(layout: &Layout, group: &Group) -> (f64, f64) {
    let (data, acks) = (layout.line(&group.data), layout.line(&group.acks));
    let (forward, reverse) = (&layout.hops[data.hop], &layout.hops[acks.hop]);
    let data_time = layout.segments_per_ack(group, 1.0) * data.framed_bytes / forward.capacity;
    let asymmetry = acks.framed_bytes / reverse.capacity / data_time;
    // A fixed grant pays for one more header in each burst.
    let fixed = reverse.medium.grants().filter(|grants| !grants.on_demand);
    let fragments = fixed
        .map_or(0.0, |grants| 8.0 * f64::from(grants.fragment_header) / grants.period.as_secs());
    (asymmetry, asymmetry * reverse.rate.as_bps() + fragments)
}
