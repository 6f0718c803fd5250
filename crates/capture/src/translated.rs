//! A router that captures on all its interfaces sees each connection twice: before and after NAT.

use std::collections::VecDeque;
use std::net::IpAddr;

use crate::connection::Record;
use crate::headers::{Host, Segment};

/// A first packet crosses the router before so many other connections begin.
const REMEMBERED: usize = 32;

/// The first packets of the latest connections.
#[derive(Default)]
pub struct Openings(VecDeque<([Host; 2], [u16; 2], Record)>);

fn is_private(host: Host) -> bool {
    matches!(host.ip(), IpAddr::V4(address) if address.is_private())
}

impl Openings {
    /// Whether a connection's first packet is another's, with one address translated (RFC 3022 §4.1).
    pub fn is_copy(&mut self, segment: &Segment) -> bool {
        let Segment { hosts, ports, record, .. } = *segment;
        let content = |it: &Record| (it.seq, it.ack, it.payload, it.stamp, it.flags);
        let is_copy = self.0.iter().any(|(first_hosts, first_ports, first)| {
            let translates = |(end, far): (usize, usize)| {
                // Simulators start every connection at 0, so there the addresses must tell.
                let is_telling =
                    record.seq != 0 || is_private(hosts[end]) != is_private(first_hosts[end]);
                (hosts[far], ports[far]) == (first_hosts[far], first_ports[far])
                    && hosts[end] != first_hosts[end]
                    && is_telling
            };
            content(first) == content(&record) && [(0, 1), (1, 0)].into_iter().any(translates)
        });
        if !is_copy {
            self.0.truncate(REMEMBERED - 1);
            self.0.push_front((hosts, ports, record));
        }
        is_copy
    }
}
