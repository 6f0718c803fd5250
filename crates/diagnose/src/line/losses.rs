//! The pattern of a line's losses.

use linelab_diagnosis::Drops;

use super::bucket::Replay;
use super::passage::Passage;
use super::statistics::{quantile, rank_in, thinned};

/// A bucket is fitted to at most this many packets and rounds, which keeps its cost bounded.
const MAX_PASSAGES: usize = 12_000;
const MAX_ROUNDS: usize = 120;
/// The wait before a loss is that of the nearest timed packet within so many.
const NEAR: usize = 48;
/// The losses of one round trip are a bunch if they are at least this many, and twice their share.
const MIN_BUNCH: f64 = 4.0;

pub struct Path {
    pub rtt_s: f64,
    pub mtu: f64,
    pub resolution_s: f64,
    pub capacity_bps: Option<f64>,
    pub train_bps: Option<f64>,
    pub is_pinned: bool,
    /// Then a queue that overflows needs no bucket to explain it, which saves most of the time.
    pub is_mostly_backlogged: bool,
}

/// A round trip from a loss on.
struct Round {
    /// The place of that loss.
    first: usize,
    /// In segments.
    lost: f64,
    sent: f64,
}

fn rounds(passages: &[Passage], path: &Path) -> Vec<Round> {
    let (mut rounds, mut until_s) = (Vec::new(), f64::NEG_INFINITY);
    for (index, passage) in passages.iter().enumerate() {
        if passage.lost_bytes > 0.0 && passage.sent_s > until_s {
            until_s = passage.sent_s + 0.9 * path.rtt_s;
            rounds.push(Round { first: index, lost: 0.0, sent: 0.0 });
        }
        if let Some(round) = rounds.last_mut().filter(|_| passage.sent_s <= until_s) {
            round.sent += passage.sent_bytes() / path.mtu;
            round.lost += (f64::from(passage.lost_bytes) / path.mtu - 0.1).ceil().max(0.0);
        }
    }
    rounds
}

fn wait_before_s(passages: &[Passage], loss: usize) -> Option<f64> {
    passages[..=loss].iter().rev().take(NEAR).find_map(Passage::wait_s)
}

/// A line's buffer may overflow while a policer still has tokens, or at the end of slow start. Where
/// many rounds meet no queue, those that lost a bunch at a long and full one are left out.
fn of_one_kind(mut rounds: Vec<Round>, passages: &[Passage], path: &Path) -> Vec<Round> {
    let waits =
        |it: &Round, part: f64| wait_before_s(passages, it.first) > Some(part * path.rtt_s + 0.002);
    let quiet = rounds.iter().filter(|it| !waits(it, 0.05)).count();
    if quiet >= 3 && 2 * quiet >= rounds.len() {
        let longest_s = thinned(passages).filter_map(Passage::wait_s).fold(0.0, f64::max);
        let is_brimful = |it: &Round| wait_before_s(passages, it.first) > Some(0.8 * longest_s);
        rounds.retain(|it| !(waits(it, 0.3) && is_brimful(it) && it.lost > 2.0));
    }
    rounds
}

pub fn drops(passages: &[Passage], path: &Path) -> Option<Drops> {
    let rounds = of_one_kind(rounds(passages, path), passages, path);
    let sent: f64 = passages.iter().map(|it| it.sent_bytes()).sum();
    let (first, lost) = (rounds.first()?.first, rounds.iter().map(|it| it.lost).sum::<f64>());
    let (lost, share) = (lost.max(1.0), (lost * path.mtu / sent).min(1.0));
    let bunches = rounds.iter().filter(|it| it.lost >= MIN_BUNCH.max(2.0 * share * it.sent));
    let (bunches, bunched) =
        (bunches.clone().count() as f64, bunches.map(|it| it.lost).sum::<f64>() / lost);
    let rounds: Vec<usize> = rounds.iter().map(|it| it.first).collect();

    let opening = (Drops::OPENING * passages.len() as f64) as usize;

    let mut all: Vec<f64> = thinned(passages).filter_map(Passage::wait_s).collect();
    all.sort_unstable_by(f64::total_cmp);
    let mut waits: Vec<f64> = rounds.iter().filter_map(|&it| wait_before_s(passages, it)).collect();
    let mut queued: Vec<f64> = rounds.iter().map(|&it| passages[it].ahead_bytes.into()).collect();
    let wait_rank =
        Some(waits.iter().map(|&it| rank_in(&all, it)).sum::<f64>() / waits.len() as f64);
    let mut drains: Vec<f64> =
        rounds.iter().take(MAX_ROUNDS).filter_map(|&it| drain_bps(passages, it)).collect();
    let mut drops = Drops {
        lost,
        share,
        rounds: rounds.len() as f64,
        fitted_rounds: 0.0,
        opening_rounds: rounds.partition_point(|&it| it < opening) as f64,
        bunches,
        bunched,
        is_pinned: path.is_pinned,
        wait_rank: wait_rank.filter(|it| it.is_finite()),
        wait_s: quantile(&mut waits, 0.5),
        queued_bytes: quantile(&mut queued, 0.5),
        drain_bps: quantile(&mut drains, 0.5),
        longest_wait_s: quantile(&mut all, 0.995),
        rtt_s: path.rtt_s,
        resolution_s: path.resolution_s,
        capacity_bps: path.capacity_bps,
        train_bps: path.train_bps,
        bucket: None,
        crowding: 0.5,
    };

    if path.is_mostly_backlogged && drops.come_at_a_full_queue() {
        return Some(drops);
    }
    let most = rounds.iter().take(MAX_ROUNDS).take_while(|&&it| it <= first + MAX_PASSAGES).count();
    let end = rounds.get(most).copied().unwrap_or(passages.len()).min(first + MAX_PASSAGES + 1);
    let replay = Replay {
        passages: &passages[..end],
        rounds: &rounds[..most],
        mtu: path.mtu,
        resolution_s: path.resolution_s,
    };
    (drops.bucket, drops.crowding) = (replay.fit(), replay.crowding().unwrap_or(0.5));
    drops.fitted_rounds = most as f64;
    Some(drops)
}

/// The rate at which packets came out of the queue that stood at this loss, while it was half full.
fn drain_bps(passages: &[Passage], loss: usize) -> Option<f64> {
    let (before, after) = passages.split_at(loss);
    let wait_s = wait_before_s(passages, loss)?;
    let is_queued = |it: &&Passage| it.wait_s().is_none_or(|it| it >= wait_s / 2.0);
    let from = loss - before.iter().rev().take(NEAR).take_while(is_queued).count();
    let until = loss + after.iter().take(NEAR).take_while(is_queued).count();
    let mut timed = (from..until)
        .filter_map(|index| Some((index, passages[index].sent_s + passages[index].wait_s()?)));
    let (first, mut last) = (timed.next()?, None);
    // The train ends where the queue has had time to empty.
    for this in timed {
        if passages[this.0].sent_s > last.unwrap_or(first).1 {
            break;
        }
        last = Some(this);
    }
    let bytes: f32 = passages[first.0 + 1..=last?.0].iter().map(|it| it.passed_bytes).sum();
    Some(8.0 * f64::from(bytes) / (last?.1 - first.1)).filter(|it| it.is_normal() && *it > 0.0)
}
