//! Flows that start and end at different times: a steady state for each stretch between changes.

use linelab_diagnosis::thresholds::{ENOUGH, GAIN, is_bloated};
use linelab_model::tcp::TcpConfig;

use crate::held::Held;
use crate::outlook::Outlook;
use crate::path::{Group, Layout};
use crate::tcp::{Course, bbr};
use crate::{fluid, steady};

const MAX_STRETCHES: usize = 32;
/// Groups times stretches. The last stretch that fits takes all that remain as running together.
const MAX_WORK: usize = 4096;
/// Where the fluid comes this near to the steady states, those are the more exact.
const AGREEMENT: f64 = 0.03;

/// What a group of flows gets over its life.
pub struct Life<'a> {
    /// Its longest stretch.
    pub usual: Held<'a>,
    /// Its goodput as a fluid, where that is not what the steady states give.
    pub followed_bps: Option<f64>,
    usual_time: f64,
    /// The measured stretch in which it gets least.
    slowest: Option<Held<'a>>,
    bits: f64,
    time: f64,
}

impl<'a> Life<'a> {
    pub fn mean_goodput(&self, group: &Group) -> f64 {
        if self.time > 0.0 { self.bits / self.time } else { self.usual.goodput(group) }
    }

    /// The stretch that keeps the mean well below what the longest one gives, if there is one.
    pub fn setback(&self, group: &Group) -> Option<&Held<'a>> {
        let is_set_back = self.mean_goodput(group) < ENOUGH * self.usual.goodput(group);
        self.slowest.as_ref().filter(|_| is_set_back)
    }

    fn add(life: &mut Option<Self>, group: &Group, held: Held<'a>, time: f64) {
        let goodput = held.goodput(group);
        let life = life.get_or_insert_with(|| Self {
            usual: held.clone(),
            followed_bps: None,
            usual_time: 0.0,
            slowest: None,
            bits: 0.0,
            time: 0.0,
        });
        (life.bits, life.time) = (life.bits + goodput * time, life.time + time);
        if time > 0.0 && life.slowest.as_ref().is_none_or(|it| goodput < it.goodput(group)) {
            life.slowest = Some(held.clone());
        }
        if time >= life.usual_time {
            (life.usual, life.usual_time) = (held, time);
        }
    }
}

/// One for each group.
pub fn lives<'a>(layout: &'a Layout<'a>) -> Vec<Life<'a>> {
    let mut settled = stretches(layout, &vec![None; layout.groups.len()]);
    let climbs: Vec<_> = (0..settled.len()).map(|index| climb(layout, &settled, index)).collect();
    if climbs.iter().any(Option::is_some) {
        settled = stretches(layout, &climbs);
    }
    let mut outcomes =
        fluid::outcomes(layout, &settled.iter().map(|it| &it.usual).collect::<Vec<_>>());
    for ((outcome, life), group) in outcomes.iter_mut().zip(&settled).zip(&layout.groups) {
        let outlook = Outlook { layout, group, held: &life.usual };
        let steady = life.mean_goodput(group);
        let ramp = || outlook.expected(&outlook.all()) / life.usual.goodput(group);
        let agrees = |bps: f64, with: f64| (bps - with).abs() <= AGREEMENT * with;
        outcome.take_if(|it| {
            agrees(it.goodput_bps, steady) && agrees(it.goodput_bps, steady * ramp())
        });
    }
    if outcomes.iter().all(Option::is_none) {
        return settled;
    }
    let mut lives = stretches(layout, &outcomes);
    for (((life, settled), outcome), group) in
        lives.iter_mut().zip(settled).zip(outcomes).zip(&layout.groups)
    {
        match outcome {
            Some(outcome) => life.followed_bps = Some(outcome.goodput_bps),
            None if group.tcp().is_some() => *life = settled,
            // Datagrams have what the windows leave.
            None => {}
        }
    }
    lives
}

/// A window that has a long queue to itself may not come to fill it in the time that is measured.
fn climb(layout: &Layout, lives: &[Life], index: usize) -> Option<fluid::Outcome> {
    let (group, held) = (&layout.groups[index], &lives[index].usual);
    let (outlook, ages) = (Outlook { layout, group, held }, layout.ages(group));
    // Without a threshold, slow start may well fill it.
    let has_threshold = |tcp: &TcpConfig| tcp.initial_threshold.is_some() && !bbr::is_used(tcp);
    let connection = held.connection.filter(|it| has_threshold(it.tcp))?;
    let wait: f64 = held.grants[..group.data.len()].iter().map(|it| it.wait).sum();
    if !is_bloated(wait, outlook.idle_rtt()) || !ages[1].is_finite() {
        return None;
    }
    let mut eager = layout.groups.iter().zip(lives).filter(|it| it.1.usual.is_eager(it.0));
    let is_alone = eager.all(|it| it.0.home != group.home || std::ptr::eq(it.0, group))
        && held.company.iter().all(|it| it.neighbours.0 < 1.0 - ENOUGH);
    if !is_alone || !held.is_eager(group) {
        return None;
    }
    let window = Course::climbing_window(&connection, &outlook.all(), outlook.idle_rtt(), ages)?;
    // One that does not even fill the path has a cause of its own.
    let fills_path = window > held.rate * connection.rtt * GAIN;
    fills_path.then(|| fluid::Outcome { window, goodput_bps: held.goodput(group) })
}

fn stretches<'a>(layout: &'a Layout<'a>, followed: &[Option<fluid::Outcome>]) -> Vec<Life<'a>> {
    let (scenario, groups) = (layout.scenario, &layout.groups);
    let mut lives: Vec<Option<Life>> = groups.iter().map(|_| None).collect();
    let size = |group: &Group| group.flow.size().map_or(f64::INFINITY, |size| 8.0 * size.0 as f64);
    let mut unsent: Vec<f64> = groups.iter().map(size).collect();
    let mut now = 0.0;
    for left in (0..(MAX_WORK / groups.len().max(1)).clamp(1, MAX_STRETCHES)).rev() {
        let unfinished = |&index: &usize| unsent[index] > 0.0 && layout.end(&groups[index]) > now;
        let (active, waiting): (Vec<usize>, Vec<usize>) = (0..groups.len())
            .filter(unfinished)
            .partition(|&index| left == 0 || groups[index].start() <= now);
        let held = steady::solve(layout, &active, followed);
        let finish = |index: usize, held: &Held| now + unsent[index] / held.goodput(&groups[index]);
        let ends = active
            .iter()
            .zip(&held)
            .map(|(&index, held)| finish(index, held).min(layout.end(&groups[index])));
        let next = match left {
            0 => ends.filter(|end| end.is_finite()).fold(now, f64::max),
            _ => ends
                .chain(waiting.iter().map(|&it| groups[it].start()))
                .fold(f64::INFINITY, f64::min),
        };
        let finished: Vec<bool> =
            active.iter().zip(&held).map(|(&i, it)| finish(i, it) <= next).collect();
        for ((&index, held), finished) in active.iter().zip(held).zip(finished) {
            let warmup = if unsent[index].is_finite() { 0.0 } else { scenario.warmup.as_secs() };
            let measured = if next.is_finite() { (next - now.max(warmup)).max(0.0) } else { 0.0 };
            unsent[index] = if finished {
                0.0
            } else {
                unsent[index] - held.goodput(&groups[index]) * (next - now)
            };
            Life::add(&mut lives[index], &groups[index], held, measured);
        }
        now = next;
        let transferring = unsent.iter().any(|&bits| bits > 0.0 && bits.is_finite());
        let over = scenario.duration.map_or(!transferring, |duration| now >= duration.as_secs());
        if over || now.is_infinite() {
            break;
        }
    }
    // Flows that never get to start are shown as they would run together.
    let unseen: Vec<usize> = (0..groups.len()).filter(|&it| lives[it].is_none()).collect();
    for (&index, held) in unseen.iter().zip(steady::solve(layout, &unseen, followed)) {
        Life::add(&mut lives[index], &groups[index], held, 0.0);
    }
    lives.into_iter().flatten().collect()
}
