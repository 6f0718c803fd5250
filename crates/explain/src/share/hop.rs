//! One hop's rate, divided among its classes and then within each.

use super::queue::{Queue, TRICKLE};
use super::stream::{Grant, Kind, Stream};
use super::water;
use crate::path::{Allotment, Classes, Hop, Passage};

/// A stream, with the size of its packets and how many of them a second it now sends.
#[derive(Clone, Copy)]
pub struct Arrival<'a> {
    pub stream: Stream<'a>,
    pub passage: Passage,
    pub packets: f64,
}

pub fn serve(hop: &Hop, capacity: f64, arrivals: &[Arrival]) -> Vec<Grant> {
    let by_flow = matches!(hop.classes, Classes::ByFlow(_));
    let class_of = |&index: &usize| if by_flow { index } else { arrivals[index].passage.class };
    let mut order: Vec<usize> = (0..arrivals.len()).collect();
    order.sort_by_key(class_of);
    let lanes: Vec<&[usize]> = order.chunk_by(|a, b| class_of(a) == class_of(b)).collect();
    let asked: Vec<(Allotment, f64)> = (lanes.iter())
        .map(|lane| {
            let first = &arrivals[lane[0]];
            let (one, flows) = (hop.classes.allotment(first.passage.class), first.stream.flows);
            let allotment = match by_flow {
                true => Allotment {
                    weight: flows * one.weight,
                    guarantee: flows * one.guarantee,
                    ..one
                },
                false => one,
            };
            (allotment, lane.iter().map(|&index| arrivals[index].stream.want(0.0)).sum())
        })
        .collect();
    let rooms = water::scheduled(capacity, &asked);
    let is_backlogged: Vec<bool> =
        asked.iter().zip(&rooms).map(|(it, room)| it.1 > *room).collect();
    let backlogged = is_backlogged.iter().filter(|&&it| it).count();
    let largest = arrivals.iter().map(|it| it.passage.cost_bytes).fold(0.0, f64::max);

    let mut grants = vec![Grant::OPEN; arrivals.len()];
    for (index, lane) in lanes.iter().enumerate() {
        let members: Vec<&Arrival> = lane.iter().map(|&index| &arrivals[index]).collect();
        let (room, size) = (rooms[index].max(TRICKLE), mean_size(&members));
        // When the buffer is full the longest lane pays, so those that fill it hold equal parts.
        let others = backlogged - usize::from(is_backlogged[index]);
        let own = asked[index].0.buffer.map_or(f64::INFINITY, |it| hop.packets_in(it, size));
        let packets = (hop.buffer_packets(size) / (others + 1) as f64).min(own);
        let full = 8.0 * packets * size / room;
        let depth = hop.target().map_or(full, |target| target.as_secs().min(full));
        let streams: Vec<Stream> = members.iter().map(|it| it.stream).collect();
        for (&member, mut grant) in lane.iter().zip(Queue { room, full, depth }.serve(&streams)) {
            // A lane that has room still waits for the packet that another is sending.
            if others > 0 && !is_backlogged[index] && hop.buffer.is_some() {
                (grant.wait, grant.is_behind_data) = (8.0 * largest / capacity, true);
            }
            grants[member] = grant;
        }
    }
    grants
}

/// A buffer that counts packets holds less time when many of them are ACKs.
fn mean_size(members: &[&Arrival]) -> f64 {
    let packets: f64 = members.iter().map(|it| it.packets).sum();
    let bytes: f64 = members.iter().map(|it| it.packets * it.passage.framed_bytes).sum();
    let first = members.iter().find(|it| it.stream.kind != Kind::Acks).unwrap_or(&members[0]);
    if packets > 0.0 { (bytes / packets).max(1.0) } else { first.passage.framed_bytes }
}
