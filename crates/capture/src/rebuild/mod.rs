//! From a connection's headers to the [`Flow`] of one direction.

mod clock;
mod fates;
mod ranges;
mod sender;
mod timing;

use std::net::IpAddr;

use crate::connection::{Connection, Flags, Record};
use crate::{Flow, Vantage};
use fates::Fates;
use timing::Timing;

/// Ethernet's, for offload packets whose handshake was not seen.
const USUAL_MTU: u32 = 1500;
/// A jumbo frame's. Longer packets are offload's.
const MAX_MTU: u32 = 9000;
/// RFC 9293 §3.7.1.
const DEFAULT_MSS: u32 = 536;
const TIMESTAMP_BYTES: u32 = 12;

/// Absent if this end sent no data. The connection remembers what a later stretch needs.
pub fn flow(connection: &mut Connection, sender: usize, subscriber: IpAddr) -> Option<Flow> {
    if connection.ends[sender].data_records == 0 {
        return None;
    }
    let is_data = |it: &&Record| usize::from(it.end) == sender && it.payload > 0;
    let data = connection.records.iter().filter(is_data);
    let (first, last) = (*data.clone().next()?, *data.clone().next_back()?);
    let [from, to] = [sender, 1 - sender].map(|end| &connection.ends[end]);
    let has_start = from.resume.is_none() && from.syn.is_some();
    let opening = from.syn.map_or(first.seq, |syn| syn.seq.wrapping_add(1));
    let (sent, origin) = from.resume.unwrap_or((opening, opening));
    let (segment_bytes, has_timestamps) =
        (segment_bytes(connection, data), last.has(Flags::STAMPED));

    let outstanding = i64::from(sent.wrapping_sub(origin));
    let mut fates = Fates::of(connection, sender, segment_bytes, (origin, outstanding));
    let timing = Timing::of(&mut fates, [from.answer_s, to.answer_s], has_timestamps);
    let ack_part = match from.resume {
        Some(_) => timing::share_standing_queue(&mut fates.packets, &timing, from.ack_part),
        None => timing::ack_part(&fates.packets),
    };
    let shift = connection.window_shift(1 - sender);
    let pauses = sender::follow(&mut fates, &timing, shift);

    let full_bytes = offered_bytes(connection, has_timestamps).unwrap_or(segment_bytes);
    let runs_out = sender::runs_out(&fates, &timing, full_bytes);

    let Fates { mut packets, mut counts, confirmed, acks, sent, acked, .. } = fates;
    let (mut end_s, mut delivered) = (last.time_s, sent - outstanding);
    if let (Some(Vantage::Sender | Vantage::Between), Some((index, time_s))) =
        (timing.vantage, confirmed)
    {
        (end_s, delivered) = (end_s.max(time_s), acked);
        let last_lost = packets.iter().rposition(|it| it.lost_bytes > 0);
        packets.truncate(1 + index.max(last_lost.unwrap_or(0)));
    }
    if confirmed.is_none() && counts.retransmits > 0 && from.syn.and(to.syn).is_some() {
        delivered = acked;
    }
    counts.delivered_bytes = delivered as u64;
    let flow = Flow {
        connection: connection.number,
        sender: from.address(),
        receiver: to.address(),
        server: connection.ends[1].address(),
        goes_down: from.host.ip() != subscriber || from.host.ip() == to.host.ip() && sender == 1,
        has_start,
        has_handshake: from.syn.is_some() || to.syn.is_some(),
        is_closed: connection.is_closed(),
        has_acks: !acks.is_empty(),
        has_timestamps,
        has_window_scale: shift.is_some(),
        vantage: timing.vantage,
        segment_bytes,
        header_bytes: last.header_bytes.into(),
        rtt_min_s: timing.rtt_min_s(),
        resolution_s: timing.resolution_s,
        start_s: first.time_s,
        end_s,
        counts,
        packets,
        pauses,
        runs_out,
    };
    let number = |offset: i64| origin.wrapping_add(offset as u32);
    connection.ends[sender].resume =
        Some((number(sent), number(if flow.has_acks { acked } else { sent })));
    connection.ends[sender].ack_part = ack_part;
    connection.ends[sender].answer_s = timing.ahead_s;
    connection.ends[1 - sender].answer_s = timing.beyond_s;
    Some(flow)
}

/// The payload of a full segment by the handshake.
fn offered_bytes(connection: &Connection, has_timestamps: bool) -> Option<u32> {
    let mss = connection.ends.iter().filter_map(|end| end.syn?.mss).min()?;
    u32::from(mss)
        .checked_sub(if has_timestamps { TIMESTAMP_BYTES } else { 0 })
        .filter(|&it| it >= 64)
}

/// The payload of a full segment on the path, which offload hides and tunnels may lower.
fn segment_bytes<'a>(
    connection: &Connection,
    data: impl Iterator<Item = &'a Record> + Clone,
) -> u32 {
    let sample = data.take(200);
    let Some(last) = sample.clone().last() else { return DEFAULT_MSS };
    let options = if last.has(Flags::STAMPED) { TIMESTAMP_BYTES } else { 0 };
    let offered = offered_bytes(connection, last.has(Flags::STAMPED));
    let usual = USUAL_MTU - u32::from(last.header_bytes);
    // What most full packets are a multiple of.
    let common = sample.clone().map(|it| it.payload).filter(|&it| it >= DEFAULT_MSS - options);
    let divides = |size: u32| common.clone().filter(|it| it % size == 0).count();
    let most = offered.unwrap_or(MAX_MTU);
    let seen = common.clone().filter(|&it| it <= most);
    let (smallest, largest) =
        (seen.clone().min(), seen.filter(|&it| offered.is_some() || it <= usual).max());
    let fallback = offered.unwrap_or(usual);
    let is_common = |&size: &u32| 2 * divides(size) > common.clone().count().max(8);
    [Some(fallback), largest, smallest].into_iter().flatten().find(is_common).unwrap_or(fallback)
}
