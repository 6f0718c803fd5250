//! What a flow sends, before it meets its path.

use linelab_model::config::{Blockage, Direction, Flow, OnOff, Subscriber, Traffic, Transfers};
use linelab_model::packet::{Packet, Protocol};
use linelab_model::tcp::{Congestion, TcpConfig};
use linelab_model::units::Time;

/// As the sender has them, once it knows the path's MTU.
pub fn settings(subscriber: &Subscriber, tcp: &TcpConfig, direction: Direction) -> TcpConfig {
    let tcp = subscriber.tcp_after_discovery(&subscriber.tcp(tcp, direction), direction);
    let line = subscriber.line(direction);
    let ingress = subscriber.lan.ingress.as_ref().filter(|_| direction == Direction::Down);
    let shapers = line.shaper.iter().chain(ingress).map(|it| it.queue);
    let is_marked = shapers.chain([line.queue]).any(|it| it.is_dual() || it.isolates_flows());
    // Where losses set its rate, Prague backs off as Reno does.
    let congestion = match tcp.congestion {
        Congestion::Prague if !is_marked || line.loss.0 > 0.0 => Congestion::Reno,
        same => same,
    };
    TcpConfig { congestion, ..tcp }
}

/// A flow's usual packet, and the goodput that it offers. `settings` replace a TCP flow's own.
pub fn source(flow: &Flow, settings: Option<&TcpConfig>) -> (Packet, f64) {
    match &flow.traffic {
        Traffic::Tcp { tcp, transfers } => {
            let offered = match transfers {
                Transfers::Repeated { sizes, interval, .. } => {
                    8.0 * sizes.mean().0 as f64 / interval.as_secs()
                }
                Transfers::Endless | Transfers::Once(_) => f64::INFINITY,
            };
            let tcp = settings.unwrap_or(tcp);
            (segment(tcp, tcp.mtu, tcp.header_bytes()), offered)
        }
        &Traffic::Udp { rate, packet_size, on_off, .. } => {
            let duty = on_off.map_or(1.0, OnOff::duty);
            let payload = packet_size.saturating_sub(flow.ip.udp_header_bytes()).max(1);
            let offered = rate.as_bps() * duty * f64::from(payload) / f64::from(packet_size);
            (Packet::datagram(Protocol::Udp, packet_size, 0, Time::ZERO).over(flow.ip), offered)
        }
        &Traffic::Ping { interval, packet_size } => {
            let ping = Packet::datagram(Protocol::Icmp, packet_size, 0, Time::ZERO).over(flow.ip);
            (ping, 8.0 * f64::from(ping.payload().max(1)) / interval.as_secs())
        }
    }
}

pub fn segment(tcp: &TcpConfig, size: u16, header: u16) -> Packet {
    tcp.packet(size, header)
}

/// The line on which a flow's packets of this `size` vanish, and its MTU.
pub fn exceeded_mtu(subscriber: &Subscriber, flow: &Flow, size: u16) -> Option<(Direction, u16)> {
    let on = |way, size| Some((way, subscriber.line(way).mtu.filter(|&mtu| mtu < size)?));
    let way = flow.direction;
    match &flow.traffic {
        Traffic::Tcp { tcp, transfers: Transfers::Repeated { sizes, .. } } => {
            on(way, (sizes.mean().0 + u64::from(tcp.header_bytes())).min(size.into()) as u16)
        }
        Traffic::Tcp { .. } => match subscriber.blockage(flow)? {
            Blockage::BlackHole { direction, .. } => on(direction, size),
            _ => None,
        },
        Traffic::Udp { .. } => on(way, size),
        Traffic::Ping { .. } => on(way, size).or(on(way.reverse(), size)),
    }
}

pub fn repeats(flow: &Flow) -> bool {
    matches!(flow.traffic, Traffic::Tcp { transfers: Transfers::Repeated { .. }, .. })
}
