//! A connection's headers, kept until they are analysed, and what must outlast them.

use std::net::SocketAddr;

use linelab_model::engine::prefetch::prefetch_beyond;

use crate::headers::{Host, Segment};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(u8);

impl Flags {
    pub const NONE: Self = Self(0);
    pub const SYN: Self = Self(1);
    pub const ACK: Self = Self(2);
    pub const FIN: Self = Self(4);
    pub const RST: Self = Self(8);
    /// ECN's "congestion experienced", and the receiver's echo of it.
    pub const MARKED: Self = Self(16);
    pub const MARK_ECHO: Self = Self(32);
    /// It has the timestamp option.
    pub const STAMPED: Self = Self(64);

    #[must_use]
    pub fn with(self, flag: Self, is_set: bool) -> Self {
        Self(self.0 | if is_set { flag.0 } else { 0 })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Record {
    pub time_s: f64,
    pub seq: u32,
    pub ack: u32,
    pub payload: u32,
    pub stamp: u32,
    pub echo: u32,
    pub window: u16,
    /// IPv4's, or 0.
    pub id: u16,
    pub header_bytes: u8,
    /// How many of the connection's `sacks` are this record's.
    pub sacks: u8,
    /// The end that sent it.
    pub end: u8,
    pub flags: Flags,
}

impl Record {
    pub fn has(&self, flag: Flags) -> bool {
        self.flags.0 & flag.0 != 0
    }
}

pub struct Connection {
    /// Counts the capture's connections.
    pub number: u64,
    /// The client's comes first.
    pub ends: [End; 2],
    pub records: Vec<Record>,
    pub sacks: Vec<(u32, u32)>,
    pub latest_s: f64,
    pub payload: u64,
}

pub struct End {
    pub host: Host,
    pub port: u16,
    pub syn: Option<Syn>,
    has_finished: bool,
    /// How many of the records are its data.
    pub data_records: usize,
    /// The least time from a packet's passing the capture toward this end to its answer's.
    pub answer_s: Option<f64>,
    /// Of the queueing that its data met so far, the part that was the ACKs'.
    pub ack_part: f32,
    /// Where the analysis of its data left off: the end of what was sent, and of what was acknowledged.
    pub resume: Option<(u32, u32)>,
}

#[derive(Clone, Copy)]
pub struct Syn {
    pub seq: u32,
    pub mss: Option<u16>,
    pub window_shift: Option<u8>,
    pub lacks_options: bool,
    /// Of the last copy, until it is answered.
    unanswered_s: Option<f64>,
}

impl End {
    pub fn address(&self) -> SocketAddr {
        SocketAddr::new(self.host.ip(), self.port)
    }
}

impl Connection {
    pub fn new(number: u64, client: (Host, u16), server: (Host, u16)) -> Self {
        let end = |(host, port)| End {
            host,
            port,
            syn: None,
            has_finished: false,
            data_records: 0,
            answer_s: None,
            ack_part: 0.0,
            resume: None,
        };
        let ends = [end(client), end(server)];
        Self { number, ends, records: Vec::new(), sacks: Vec::new(), latest_s: 0.0, payload: 0 }
    }

    /// The end that sent a segment of this connection.
    pub fn source(&self, segment: &Segment) -> usize {
        let client = &self.ends[0];
        usize::from(client.port != segment.ports[0] || client.host != segment.hosts[0])
    }

    /// Whether the segment opens a new connection on the same ports.
    pub fn is_replaced_by(&self, segment: &Segment) -> bool {
        segment.record.has(Flags::SYN)
            && !segment.record.has(Flags::ACK)
            && match self.ends[self.source(segment)].syn {
                Some(syn) => syn.seq != segment.record.seq || self.is_closed(),
                None => self.payload > 0 || self.is_closed(),
            }
    }

    pub fn add(&mut self, time_s: f64, segment: &Segment) {
        let (from, rare) = (self.source(segment), segment.rare.as_deref());
        let record = Record { time_s, end: from as u8, ..segment.record };
        if record.has(Flags::SYN) {
            let (mss, window_shift) = rare.map_or((None, None), |it| (it.mss, it.window_shift));
            let (lacks_options, unanswered_s) = (segment.lacks_options, Some(time_s));
            self.ends[from].syn =
                Some(Syn { seq: record.seq, mss, window_shift, lacks_options, unanswered_s });
        }
        if let Some(syn) = &mut self.ends[1 - from].syn
            && record.has(Flags::ACK)
            && let Some(sent_s) = syn.unanswered_s.take()
        {
            self.ends[from].answer_s.get_or_insert(time_s - sent_s);
        }
        if record.has(Flags::RST) {
            return self.close();
        }
        self.ends[from].has_finished |= record.has(Flags::FIN);
        (self.latest_s, self.payload) = (time_s, self.payload + u64::from(record.payload));
        if self.records.len() == self.records.capacity() {
            // Doubling would leave too much of the budget unused.
            self.records.reserve_exact(2 + self.records.len() / 2);
        }
        self.records.push(record);
        // Packets go to too many logs in turn for the processor to follow.
        self.records.last().into_iter().for_each(|last| prefetch_beyond(last, 3));
        self.ends[from].data_records += usize::from(record.payload > 0);
        if let Some(rare) = rare {
            self.sacks.extend(&rare.sacks);
        }
    }

    pub fn clear(&mut self) {
        self.records.clear();
        self.sacks.clear();
        self.ends.iter_mut().for_each(|end| end.data_records = 0);
    }

    pub fn close(&mut self) {
        self.ends.iter_mut().for_each(|end| end.has_finished = true);
    }

    pub fn is_closed(&self) -> bool {
        self.ends.iter().all(|end| end.has_finished)
    }

    pub fn log_bytes(&self) -> usize {
        self.records.capacity() * size_of::<Record>() + self.sacks.capacity() * size_of::<u64>()
    }

    /// That of the windows which this end advertises, if the handshake showed it (RFC 7323 §2.2).
    pub fn window_shift(&self, end: usize) -> Option<u8> {
        let refuses =
            |end: &End| end.syn.is_some_and(|syn| syn.window_shift.is_none() && !syn.lacks_options);
        if self.ends.iter().any(refuses) { Some(0) } else { self.ends[end].syn?.window_shift }
    }
}
