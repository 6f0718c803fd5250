//! Who gets what of one first-in, first-out queue, and how long they wait in it.
//!
//! Windows fill the queue until its delay has slowed them enough, or until it drops. Datagrams and
//! ACKs ignore drops, so data has what they leave.

use linelab_diagnosis::thresholds::ENOUGH;

use super::rivals;
use super::stream::{Grant, Kind, Stream};
use super::water::{self, Claim};
use crate::root;
use crate::tcp::bbr;

/// TCP keeps this much beside a source that ignores loss, in b/s.
pub const TRICKLE: f64 = 1e3;
/// Against ACKs that overflow its queue, data keeps the least window (RFC 5681 equation 4).
const MIN_WINDOW: f64 = 2.0;
const ROUNDING: f64 = 1e-9;

pub struct Queue {
    /// Framed bits a second.
    pub room: f64,
    /// The wait at which it is full, and at which it begins to drop.
    pub full: f64,
    pub depth: f64,
}

impl Queue {
    pub fn serve(&self, streams: &[Stream]) -> Vec<Grant> {
        let of = |kind| -> Vec<&Stream> { streams.iter().filter(|it| it.kind == kind).collect() };
        let (datagrams, acks, data) = (of(Kind::Datagrams), of(Kind::Acks), of(Kind::Data));
        let (wait, drops) = self.wait(streams, &data);
        let want = |streams: &[&Stream]| streams.iter().map(|it| it.want(wait)).sum::<f64>();

        let left = (self.room - want(&datagrams)).max(TRICKLE);
        let least = |it: &&Stream| it.want(wait).min(it.bits * MIN_WINDOW / it.rtt(wait));
        let for_acks = left - data.iter().map(least).sum::<f64>().min(left / 2.0);
        let for_data = left - want(&acks).min(for_acks);
        let claims = acks.iter().map(|it| Claim { weight: it.flows, want: it.want(wait) });
        let mut ack_rooms = water::rooms(for_acks, &claims.collect::<Vec<_>>()).into_iter();
        let split = rivals::split(&data, for_data, if drops { self.depth } else { wait }, wait);
        let (offered, loss) = (want(&datagrams), if drops { split.loss } else { 0.0 });
        // What is offered beyond the room is already gone from the datagrams' share.
        let mut datagram_loss = 0.0;
        if offered > 0.0 && loss > 0.0 {
            let room = self.room - want(&acks).min(for_acks);
            let all = rivals::loss_beside_datagrams(&data, &split.rooms, offered, room, wait);
            datagram_loss = (1.0 - (1.0 - all) * (offered / self.room).max(1.0)).clamp(0.0, loss);
        }
        let mut data_rooms = split.rooms.into_iter();

        // Data that is seldom under way meets few of the ACKs.
        let in_flight = data.iter().map(|it| it.flows * it.want(0.0) / it.bits * it.rtt(wait));
        let is_frequent = in_flight.sum::<f64>() >= 1.0 || want(&data) > (1.0 - ENOUGH) * self.room;
        let has_data = is_frequent || !data.is_empty() && wait > 0.0;
        let is_behind_data = has_data && want(&acks) <= for_acks || offered > self.room;
        let backs_off = data.iter().all(|it| !it.is_bbr());
        let flows = data.iter().map(|it| it.flows).sum::<f64>().max(1.0);
        let grant = |stream: &Stream| {
            let room = match stream.kind {
                Kind::Data => data_rooms.next().unwrap_or_default(),
                Kind::Acks => ack_rooms.next().unwrap_or_default(),
                Kind::Datagrams if offered > self.room => self.room * stream.want(0.0) / offered,
                Kind::Datagrams => self.room - offered + stream.want(0.0),
            };
            let share = room / stream.bits;
            let is_slowed = stream.kind == Kind::Data && wait > 0.0 && streams.len() > 1;
            Grant {
                share,
                rate: if is_slowed { share.min(stream.demand(wait)) } else { share },
                wait,
                is_behind_data,
                loss: if stream.kind == Kind::Datagrams { datagram_loss } else { loss },
                full: self.full,
                depth: if backs_off { self.depth } else { f64::INFINITY },
                flows,
                bias: split.bias,
            }
        };
        streams.iter().map(grant).collect()
    }

    /// The mean wait, and whether the queue drops.
    fn wait(&self, streams: &[Stream], data: &[&Stream]) -> (f64, bool) {
        let is_alone = data.iter().map(|it| it.flows).sum::<f64>() <= 1.0;
        let bbr_part = rivals::bbr_share(data, self.room, self.depth).unwrap_or(0.0) * self.room;
        let is_overfull = |wait: f64| {
            let (mut others, mut by_bbr, mut beyond) = (0.0, 0.0, 0.0);
            for stream in streams {
                let want = stream.want(wait);
                // BBR's window lets it queue for one round trip. Alone it paces, and queues nothing.
                let is_paced = stream.kind == Kind::Data && is_alone;
                match stream.is_bbr() {
                    false => others += want,
                    true if !is_paced && wait < (bbr::WINDOW_GAIN - 1.0) * stream.rtt(0.0) => {
                        by_bbr += want;
                    }
                    true if stream.kind == Kind::Data => beyond += want,
                    true => {}
                }
            }
            others + by_bbr + f64::min(beyond, bbr_part) > self.room * (1.0 + ROUNDING)
        };
        if !is_overfull(0.0) {
            return (0.0, false);
        }
        let wait = root::linear(self.depth, is_overfull);
        if wait < self.depth {
            return (wait, false);
        }
        let datagrams = streams.iter().filter(|it| it.kind == Kind::Datagrams);
        if datagrams.map(|it| it.want(0.0)).sum::<f64>() > self.room {
            return (self.full, true);
        }
        // An AQM holds its target. A plain buffer is emptier after each back-off.
        let swinging = data.iter().find(|it| !it.is_bbr()).filter(|_| self.depth == self.full);
        let mean = swinging.and_then(|stream| {
            let (flows, rtt) = (data.iter().map(|it| it.flows).sum::<f64>(), stream.rtt(0.0));
            let rate = self.room / stream.bits * stream.flows / flows;
            let peak = rate * (rtt + wait);
            let sawtooth = stream.connection?.sawtooth(flows, rate * rtt, peak, rtt + wait);
            Some((sawtooth.mean_window() / rate - rtt).max(0.0))
        });
        (mean.unwrap_or(wait), true)
    }
}
