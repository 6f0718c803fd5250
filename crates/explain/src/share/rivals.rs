//! How TCP flows divide what is left for data in one queue.
//!
//! Senders that back off all see the same loss, so each gets what its response to that loss gives at
//! its own round trip (Floyd 1991; Lakshman and Madhow 1997). BBR does not back off.

use linelab_diagnosis::thresholds::CLEAR_GAIN;

use super::stream::{Bias, Stream};
use super::water::{self, Claim};
use crate::root;
use crate::tcp::{bbr, control};

pub struct Split {
    /// For each stream, in framed bits a second.
    pub rooms: Vec<f64>,
    pub loss: f64,
    pub bias: Option<Bias>,
}

pub fn split(data: &[&Stream], room: f64, depth: f64, wait: f64) -> Split {
    let (paced, backing): (Vec<&Stream>, Vec<&Stream>) = data.iter().partition(|it| it.is_bbr());
    let want = |streams: &[&Stream]| streams.iter().map(|it| it.want(wait)).sum::<f64>();
    let share = bbr_share(data, room, depth).unwrap_or(0.5).clamp(1e-6, 1.0 - 1e-6);
    let sides = [(share, &paced), (1.0 - share, &backing)];
    let sides = water::rooms(room, &sides.map(|(weight, it)| Claim { weight, want: want(it) }));

    let is_contested = want(&backing) > sides[1];
    let loss = match is_contested {
        true => root::loss(|loss| taken(&backing, loss, wait) > sides[1]),
        false => 0.0,
    };
    let divide = |room, streams: &[&Stream], weight: &dyn Fn(&Stream) -> f64| {
        let claims = streams.iter().map(|it| Claim { weight: weight(it), want: it.want(wait) });
        water::rooms(room, &claims.collect::<Vec<_>>()).into_iter()
    };
    // BBR's window is twice its own pipe, so the longer round trip holds more of the queue.
    let mut paced = divide(sides[0], &paced, &|it| it.flows * it.rtt(0.0));
    let mut backing = divide(sides[1], &backing, &|it| match is_contested {
        true => response(it, loss, wait).max(f64::MIN_POSITIVE.sqrt()),
        false => it.flows,
    });
    let rooms =
        data.iter().filter_map(|it| if it.is_bbr() { paced.next() } else { backing.next() });
    let rooms: Vec<f64> = rooms.collect();
    let each = || data.iter().zip(&rooms).map(|(stream, room)| room / stream.flows);
    let is_unequal = each().fold(0.0, f64::max) > CLEAR_GAIN * each().fold(f64::INFINITY, f64::min);
    let is_mixed = data.iter().any(|it| it.is_bbr() != data[0].is_bbr());
    Split {
        rooms,
        loss,
        bias: is_unequal.then_some(if is_mixed { Bias::Bbr } else { Bias::Growth }),
    }
}

/// The loss at which what gets through of these flows, and of the `offered` datagrams, fills the
/// `room`. Datagrams lose no more, however little that leaves the flows.
pub fn loss_beside_datagrams(
    data: &[&Stream],
    rooms: &[f64],
    offered: f64,
    room: f64,
    wait: f64,
) -> f64 {
    let paced: f64 = data.iter().zip(rooms).filter(|it| it.0.is_bbr()).map(|it| it.1).sum();
    let backing: Vec<&Stream> = data.iter().copied().filter(|it| !it.is_bbr()).collect();
    root::loss(|loss| (offered + taken(&backing, loss, wait)) * (1.0 - loss) + paced > room)
}

/// BBR's share of a queue that drops at a wait of `depth`, if it meets senders that back off there.
pub fn bbr_share(data: &[&Stream], room: f64, depth: f64) -> Option<f64> {
    let (paced, backing): (Vec<&Stream>, Vec<&Stream>) = data.iter().partition(|it| it.is_bbr());
    let longest = paced.iter().max_by(|a, b| a.rtt(0.0).total_cmp(&b.rtt(0.0)))?;
    let beta = control::beta(backing.first()?.connection?.tcp);
    let flows: f64 = paced.iter().map(|it| it.flows).sum();
    let rate = room * longest.flows / (longest.bits * flows);
    let headroom = bbr::headroom(longest.connection?.tcp, rate) / rate;
    let rounds = depth / (longest.rtt(0.0) + headroom);

    let overflowed = root::linear(1.0, |others| {
        let loss = bbr::loss_beside(others, rounds);
        backing.iter().map(|it| response(it, loss, depth)).sum::<f64>() > others * room
    });
    let deep = bbr::share_of_deep_queue(rounds, beta, bbr::share_after_first_drain(longest.ages));
    let least = (headroom + bbr::MIN_WINDOW / rate) / longest.rtt(depth);
    Some(deep.max(least).min(1.0 - overflowed))
}

fn taken(streams: &[&Stream], loss: f64, wait: f64) -> f64 {
    streams.iter().map(|it| response(it, loss, wait).min(it.want(wait))).sum()
}

/// In framed bits a second, with this much loss on top of its own.
fn response(stream: &Stream, loss: f64, wait: f64) -> f64 {
    let (loss, rtt) = ((loss + stream.limits.loss).min(1.0), stream.rtt(wait));
    stream.connection.map_or(0.0, |it| stream.bits * it.rate_under_loss(loss, rtt))
}
