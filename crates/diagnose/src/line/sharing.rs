//! Others' traffic in a queue that stands.
//!
//! A queue of the line's own sends at one rate, however its packets came. In one that others share,
//! what they send in the gap between two packets comes out between them too (the probe gap model of
//! Strauss, Katabi and Kaashoek, 2003).

use super::passage::Passage;
use super::statistics::quantile;

/// A train is long enough that neither a timestamp's tick nor one packet moves its rate much.
const TRAIN_S: f64 = 0.01;
const TRAIN_PACKETS: f64 = 10.0;
const MIN_TRAINS: usize = 150;
/// Grants and repairs tie the two rates together a little too. Others must take this share of the
/// link, and move the rate by this factor.
const MIN_SHARE: f64 = 0.55;
const MIN_RANGE: f64 = 1.2;

/// The seconds for each byte, as it was sent and as it arrived.
struct Train {
    number: usize,
    sent: f64,
    arrived: f64,
}

/// Those of `bytes` or a little more, in which every packet waited for `least_s`.
fn trains(passages: &[Passage], bytes: f64, least_s: f64) -> Vec<Train> {
    let (mut trains, mut first, mut passed) = (Vec::new(), None, 0.0);
    for passage in passages {
        passed += f64::from(passage.passed_bytes);
        let Some(wait_s) = passage.wait_s() else { continue };
        let this = (passage.sent_s, passage.sent_s + wait_s);
        match first {
            _ if wait_s < least_s => first = None,
            Some((sent_s, arrived_s)) if passed >= bytes => {
                let [sent, arrived] = [this.0 - sent_s, this.1 - arrived_s].map(|it| it / passed);
                trains.push(Train { number: trains.len(), sent, arrived });
                (first, passed) = (Some(this), 0.0);
            }
            Some(_) => {}
            None => (first, passed) = (Some(this), 0.0),
        }
    }
    trains
}

/// The least and the most that passed, if that followed what was sent.
pub fn range_bps(passages: &[Passage], bps: f64, mtu: f64, noise_s: f64) -> Option<[f64; 2]> {
    let bytes = (bps / 8.0 * TRAIN_S).max(TRAIN_PACKETS * mtu);
    let mut trains = trains(passages, bytes, 2.0 * noise_s);
    if trains.len() < MIN_TRAINS {
        return None;
    }
    trains.sort_by(|a, b| a.sent.total_cmp(&b.sent));
    let part = trains.len() / 8;
    let middle = |of: &[Train], time: fn(&Train) -> f64| {
        quantile(&mut of.iter().map(time).collect::<Vec<_>>(), 0.5)
    };
    let [quick, slow] = [&trains[..part], &trains[trains.len() - part..]];
    let sent = middle(slow, |it| it.sent)? - middle(quick, |it| it.sent)?;
    let [least, most] = [middle(quick, |it| it.arrived)?, middle(slow, |it| it.arrived)?];
    // Under a boost, all the quick ones come first.
    let last = quick.iter().map(|it| it.number).max()?;
    let is_mixed = 4 * last > 3 * trains.len();
    (is_mixed && most - least > MIN_SHARE * sent && most > MIN_RANGE * least)
        .then_some([8.0 / most, 8.0 / least])
}
