//! Files packets by subscriber and connection, and hands them on before they fill the memory.

use std::cmp::Reverse;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use foldhash::{HashMap, HashSet};
use ipnet::{IpNet, Ipv4Net, Ipv6Net};

use crate::connection::{Connection, Flags};
use crate::headers::{Content, Host, Segment};
use crate::translated::Openings;
use crate::{Sink, Stretch, rebuild};

/// For the headers that wait, and the connections that are remembered.
const BUDGET_BYTES: usize = 40 << 20;
/// A line's packets are analysed when they are so many, since that takes 100 B for each.
const STRETCH_PACKETS: usize = 300_000;
/// With its line, and their places in the indexes.
const CONNECTION_BYTES: usize = 640;
/// More would take over half of the budget. Those that have carried most are remembered.
const MAX_REMEMBERED: usize = BUDGET_BYTES / 2 / CONNECTION_BYTES;
/// Far more than a home's router sees in one capture. They take 5 MB.
const MAX_COPIES: usize = 100_000;
/// A line that has been silent for so long is likely to have finished its transfers.
const QUIET_S: f64 = 10.0;
const FORGOTTEN_S: f64 = 300.0;
/// Other traffic is summed over this time.
const OTHER_STEP_S: f64 = 0.005;
/// RFC 6598 and RFC 4193: no public server has these.
const CUSTOMERS: [IpNet; 2] = [
    IpNet::V4(Ipv4Net::new_assert(Ipv4Addr::new(100, 64, 0, 0), 10)),
    IpNet::V6(Ipv6Net::new_assert(Ipv6Addr::new(0xfd00, 0, 0, 0, 0, 0, 0, 0), 8)),
];

/// Both addresses, and both ports.
type Key = ([Host; 2], u32);

pub struct Table<'a> {
    subscribers: &'a [IpNet],
    lines: Vec<Line>,
    by_subscriber: HashMap<IpAddr, usize>,
    /// All connections between two hosts belong to one line, whichever opened them.
    by_hosts: HashMap<[Host; 2], usize>,
    by_key: HashMap<Key, (u32, u32)>,
    /// The last connection that was looked up.
    recent: Option<(Key, (u32, u32))>,
    openings: Openings,
    /// The connections that are left out, as they are others after NAT.
    copies: HashSet<Key>,
    used_bytes: usize,
    connections: u64,
}

struct Line {
    subscriber: IpAddr,
    connections: Vec<Connection>,
    others: [Vec<(f64, f64)>; 2],
    /// Of those that wait, and the memory that is set aside for them.
    packets: usize,
    log_bytes: usize,
    latest_s: f64,
}

fn key([one, other]: [Host; 2], ports: [u16; 2]) -> Key {
    let joined = |low: u16, high: u16| u32::from(low) << 16 | u32::from(high);
    match (ports[0], one) <= (ports[1], other) {
        true => ([one, other], joined(ports[0], ports[1])),
        false => ([other, one], joined(ports[1], ports[0])),
    }
}

fn pair([one, other]: [Host; 2]) -> [Host; 2] {
    [one.min(other), one.max(other)]
}

impl<'a> Table<'a> {
    pub fn new(subscribers: &'a [IpNet]) -> Self {
        Self {
            subscribers,
            lines: Vec::new(),
            by_subscriber: HashMap::default(),
            by_hosts: HashMap::default(),
            by_key: HashMap::default(),
            recent: None,
            openings: Openings::default(),
            copies: HashSet::default(),
            used_bytes: 0,
            connections: 0,
        }
    }

    pub fn add(&mut self, time_s: f64, content: &Content, sink: Sink) {
        match *content {
            Content::Tcp(ref segment) => self.add_segment(time_s, segment, sink),
            Content::Ip { hosts, bytes, .. } => self.add_other(time_s, hosts, bytes, sink),
            Content::Other(_) | Content::UnknownLink => {}
        }
    }

    fn add_segment(&mut self, time_s: f64, segment: &Segment, sink: Sink) {
        let key = key(segment.hosts, segment.ports);
        let known = match &self.recent {
            Some((recent, place)) if *recent == key => Some(*place),
            _ => self.by_key.get(&key).copied(),
        };
        if known.is_none() && self.is_copy(key, segment) {
            return;
        }
        let known = known.filter(|&(line, index)| {
            let connection = &mut self.lines[line as usize].connections[index as usize];
            let is_replaced = connection.is_replaced_by(segment);
            if is_replaced {
                connection.close();
            }
            !is_replaced
        });
        let (line, index) = known.unwrap_or_else(|| self.open(key, segment));
        self.recent = Some((key, (line, index)));
        let connection = &mut self.lines[line as usize].connections[index as usize];
        let before = connection.log_bytes();
        connection.add(time_s, segment);
        let grown = connection.log_bytes() - before;
        self.account(line as usize, time_s, grown, sink);
    }

    fn is_copy(&mut self, key: Key, segment: &Segment) -> bool {
        self.copies.contains(&key)
            || self.copies.len() < MAX_COPIES
                && self.openings.is_copy(segment)
                && self.copies.insert(key)
    }

    /// Traffic other than TCP counts only as a load on a line that has transfers.
    fn add_other(&mut self, time_s: f64, hosts: [Host; 2], bytes: u32, sink: Sink) {
        let line_of = |end: usize| Some((*self.by_subscriber.get(&hosts[end].ip())?, end));
        let Some((line, goes_down)) = line_of(1).or_else(|| line_of(0)) else { return };
        let log = &mut self.lines[line].others[goes_down];
        let before = log.capacity();
        match log.last_mut().filter(|last| time_s - last.0 < OTHER_STEP_S) {
            Some(last) => last.1 += f64::from(bytes),
            None => log.push((time_s, bytes.into())),
        }
        let grown = (log.capacity() - before) * size_of::<(f64, f64)>();
        self.account(line, time_s, grown, sink);
    }

    /// Gives the number of connections that were captured on both sides of a NAT.
    pub fn finish(mut self, sink: Sink) -> u64 {
        for line in &mut self.lines {
            line.connections.iter_mut().for_each(Connection::close);
            line.hand_on(sink);
        }
        self.copies.len() as u64
    }

    fn open(&mut self, key: Key, segment: &Segment) -> (u32, u32) {
        let Segment { hosts, ports, record, .. } = *segment;
        // Without a handshake, the lower port is taken for the service's.
        let client = usize::from(match record.has(Flags::SYN) {
            true => record.has(Flags::ACK),
            false => ports[0] < ports[1],
        });
        let within = |nets: &[IpNet]| {
            let has = |end: &usize| nets.iter().any(|net| net.contains(&hosts[*end].ip()));
            [client, 1 - client].into_iter().find(has)
        };
        let subscriber =
            hosts[within(self.subscribers).or(within(&CUSTOMERS)).unwrap_or(client)].ip();
        let line = *self.by_hosts.entry(pair(hosts)).or_insert_with(|| {
            *self.by_subscriber.entry(subscriber).or_insert_with(|| {
                self.lines.push(Line::new(subscriber));
                self.lines.len() - 1
            })
        });
        let address = |end: usize| (hosts[end], ports[end]);
        let connections = &mut self.lines[line].connections;
        connections.push(Connection::new(self.connections, address(client), address(1 - client)));
        self.connections += 1;
        self.used_bytes += CONNECTION_BYTES;
        let place = (line as u32, connections.len() as u32 - 1);
        self.by_key.insert(key, place);
        place
    }

    fn account(&mut self, line: usize, time_s: f64, grown_bytes: usize, sink: Sink) {
        let line = &mut self.lines[line];
        (line.latest_s, line.log_bytes) = (time_s, line.log_bytes + grown_bytes);
        self.used_bytes += grown_bytes;
        line.packets += 1;
        if line.packets == STRETCH_PACKETS {
            // It keeps its memory, since fresh pages cost as much as the analysis.
            line.hand_on(sink);
        }
        if self.used_bytes > BUDGET_BYTES {
            self.make_room(time_s, sink);
        }
    }

    /// Hands on the lines that lose least by it: those that are done, and then the fullest.
    fn make_room(&mut self, now_s: f64, sink: Sink) {
        self.give_up_connections(now_s);
        let mut order: Vec<&mut Line> = self.lines.iter_mut().collect();
        order.sort_by_cached_key(|line| (!line.is_done(now_s), Reverse(line.weight())));
        for line in order {
            if self.used_bytes > BUDGET_BYTES / 3 * 2 || line.is_done(now_s) {
                let before = line.weight();
                line.hand_on(sink);
                line.shrink();
                self.used_bytes -= before - line.weight();
            }
        }
        self.lines.retain(|line| !line.connections.is_empty());
        self.index_anew();
    }

    /// Should one of them go on, it is taken for a new connection that has no handshake.
    fn give_up_connections(&mut self, now_s: f64) {
        let all = self.lines.iter_mut().flat_map(|line| &mut line.connections);
        let mut open: Vec<&mut Connection> = all.filter(|it| !it.is_closed()).collect();
        open.sort_by_key(|it| Reverse((it.payload, it.number)));
        for (rank, connection) in open.into_iter().enumerate() {
            if rank >= MAX_REMEMBERED || now_s - connection.latest_s > FORGOTTEN_S {
                connection.close();
            }
        }
    }

    fn index_anew(&mut self) {
        self.by_subscriber.clear();
        self.by_hosts.clear();
        self.by_key.clear();
        self.recent = None;
        for (number, line) in self.lines.iter().enumerate() {
            self.by_subscriber.insert(line.subscriber, number);
            for (index, connection) in line.connections.iter().enumerate() {
                let [client, server] = connection.ends.each_ref();
                let hosts = [client.host, server.host];
                self.by_hosts.insert(pair(hosts), number);
                let place = (number as u32, index as u32);
                self.by_key.insert(key(hosts, [client.port, server.port]), place);
            }
        }
    }
}

impl Line {
    fn new(subscriber: IpAddr) -> Self {
        let connections = Vec::with_capacity(1);
        Self {
            subscriber,
            connections,
            others: Default::default(),
            packets: 0,
            log_bytes: 0,
            latest_s: 0.0,
        }
    }

    fn weight(&self) -> usize {
        self.log_bytes + self.connections.len() * CONNECTION_BYTES
    }

    fn is_done(&self, now_s: f64) -> bool {
        now_s - self.latest_s > QUIET_S || self.connections.iter().all(Connection::is_closed)
    }

    fn shrink(&mut self) {
        self.connections.retain(|connection| !connection.is_closed());
        self.connections.shrink_to_fit();
        self.connections.iter_mut().for_each(|it| (it.records, it.sacks) = Default::default());
        self.log_bytes = 0;
    }

    fn hand_on(&mut self, sink: Sink) {
        let (subscriber, others) = (self.subscriber, std::mem::take(&mut self.others));
        let (mut flows, mut closed) = (Vec::new(), Vec::new());
        for connection in &mut self.connections {
            if connection.is_closed() && connection.ends.iter().any(|end| end.resume.is_some()) {
                closed.push(connection.number);
            }
            flows.extend((0..2).filter_map(|end| rebuild::flow(connection, end, subscriber)));
            connection.clear();
        }
        if !flows.is_empty() || !closed.is_empty() {
            sink(Stretch { subscriber, flows, others, closed });
        }
        self.packets = 0;
    }
}
