//! FQ-CoDel (RFC 8290): a CoDel lane for each flow, served by deficit round robin.

use std::collections::BTreeMap;

use super::codel::{Control, Parameters};
use super::round_robin::RoundRobin;
use super::{Entry, Lanes, Line, Membership, Packet, Queue, Time};
use crate::buffer::DropCause;
use crate::stages::flow_table::bucket;

const BUCKETS: usize = 1024;
const DEFAULT_QUANTUM: u64 = 1514;
/// The most packets that one overflow drops (§4.1).
const DROP_BATCH: u64 = 64;

#[derive(Debug)]
struct FqCodel {
    parameters: Parameters,
    /// A hash bucket gets its lane when it is first used, since most never are.
    lane_of_bucket: BTreeMap<u16, u16>,
    controls: Vec<Control>,
    turns: RoundRobin,
}

pub fn build(line: &Line) -> Box<dyn Queue> {
    Box::new(FqCodel {
        parameters: Parameters::new(&line.aqm, line.marks()),
        lane_of_bucket: BTreeMap::new(),
        controls: Vec::new(),
        turns: RoundRobin::new(line.aqm.quantum.map_or(DEFAULT_QUANTUM, |bytes| bytes.0)),
    })
}

impl Queue for FqCodel {
    fn lane(&mut self, packet: &Packet, _member: Membership) -> usize {
        let lane = self.lane_of_bucket.entry(bucket(packet.flow, BUCKETS) as u16);
        let lane = lane.or_insert_with(|| {
            self.controls.push(Control::default());
            self.controls.len() as u16 - 1
        });
        (*lane).into()
    }

    /// §4.1: the flow with the most bytes loses half its packets, from the head.
    fn make_room(&mut self, _now: Time, _lane: usize, _bytes: u32, lanes: &mut Lanes) -> bool {
        let Some(fattest) = self.turns.fattest(lanes) else { return false };
        let count = lanes.backlog(fattest).packets.div_ceil(2).min(DROP_BATCH);
        for _ in 0..count {
            let entry = lanes.pop(fattest);
            lanes.dropped.extend(entry.map(|entry| (entry, DropCause::Overflow)));
        }
        count > 0
    }

    fn on_queued(&mut self, lane: usize) {
        self.turns.on_queued(lane, None);
    }

    fn dequeue(&mut self, now: Time, lanes: &mut Lanes) -> Option<Entry> {
        self.turns.serve(|lane| self.controls[lane].dequeue(now, &mut self.parameters, lane, lanes))
    }
}
