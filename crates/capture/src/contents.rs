//! What a capture held, besides its transfers.

use std::collections::BTreeMap;

use pcap_file::DataLink;

use crate::headers::Content;

/// Interfaces are merged slightly out of order. Further back than this, the clock was set.
const CLOCK_STEP_S: f64 = 0.5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Whole,
    /// In the middle of a record.
    CutOff,
    /// At a record that makes no sense.
    Damaged,
    /// By the caller.
    Stopped,
}

#[derive(Clone, Debug, Default)]
pub struct Contents {
    pub packets: u64,
    pub tcp: u64,
    /// The rest, by kind, such as `UDP`.
    pub others: BTreeMap<&'static str, u64>,
    /// The first link type that could not be read.
    pub unknown_link: Option<String>,
    pub untimed: u64,
    /// How often the clock was set back.
    pub clock_steps: u64,
    /// Connections that are in it both before and after NAT.
    pub translated: u64,
    pub ending: Ending,
    origin_ns: Option<u64>,
    stepped_s: f64,
    latest_s: f64,
}

impl Contents {
    /// Gives the frame's time since the first. It never runs backwards.
    pub(crate) fn count_frame(&mut self, time_ns: Option<u64>) -> f64 {
        self.packets += 1;
        let Some(time_ns) = time_ns else {
            self.untimed += 1;
            return self.latest_s;
        };
        let since_s =
            time_ns.wrapping_sub(*self.origin_ns.get_or_insert(time_ns)) as i64 as f64 * 1e-9;
        let time_s = since_s + self.stepped_s;
        if time_s < self.latest_s - CLOCK_STEP_S {
            self.clock_steps += 1;
            self.stepped_s += self.latest_s - time_s;
        }
        if time_s > self.latest_s {
            self.latest_s = time_s;
        }
        self.latest_s
    }

    pub(crate) fn count(&mut self, content: &Content, link: DataLink) {
        match *content {
            Content::Tcp(_) => self.tcp += 1,
            Content::Ip { protocol: kind, .. } | Content::Other(kind) => self.count_other(kind),
            Content::UnknownLink => self.count_unknown_link(link),
        }
    }

    fn count_other(&mut self, kind: &'static str) {
        *self.others.entry(kind).or_default() += 1;
    }

    fn count_unknown_link(&mut self, link: DataLink) {
        self.count_other("of an unknown link type");
        self.unknown_link.get_or_insert_with(|| match link {
            DataLink::Unknown(number) => number.to_string(),
            _ => format!("{} ({link:?})", u32::from(link)),
        });
    }
}
