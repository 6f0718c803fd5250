//! What is known of one captured transfer so far. A long one comes in several stretches.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use linelab_capture::{Counts, Flow, Vantage};
use linelab_diagnosis::{Cause, Confidence, Finding, Sign};
use linelab_model::config::Direction;
use linelab_page::format::counted;

use crate::line::{MIN_BYTES, Verdict};
use crate::names::Names;
use crate::places::{host, on_line};
use crate::{Timeline, Transfer};

/// A cause is kept if the stretches that name it cover this share of the time.
const NAMED_SHARE: f64 = 0.25;

pub struct Totals {
    sender: SocketAddr,
    receiver: SocketAddr,
    subscriber: IpAddr,
    start_s: f64,
    end_s: f64,
    pub counts: Counts,
    rtt_min_s: Option<f64>,
    /// It was seen from its handshake on.
    is_whole: bool,
    sight: Sight,
    /// Absent while it is too small to judge.
    judged: Option<Box<Judged>>,
}

/// What the capture shows of a transfer.
#[derive(Clone, Copy)]
struct Sight {
    vantage: Option<Vantage>,
    has_acks: bool,
    has_timestamps: bool,
    has_window_scale: bool,
}

#[derive(Default)]
struct Judged {
    /// Holds the figures of the longest stretch, which took `longest_s`.
    figures: Transfer,
    longest_s: f64,
    seconds: f64,
    seconds_by_cause: BTreeMap<Cause, f64>,
    named: Vec<Named>,
}

struct Named {
    finding: Finding,
    /// Of the stretches that name it: the longest, all together, and all weighed by its rank there.
    longest_s: f64,
    seconds: f64,
    weight: f64,
}

impl Totals {
    pub fn new(flow: &Flow, subscriber: IpAddr) -> Self {
        let Flow { sender, receiver, start_s, end_s, .. } = *flow;
        let Flow { vantage, has_acks, has_timestamps, has_window_scale, .. } = *flow;
        Self {
            sender,
            receiver,
            subscriber,
            start_s,
            end_s,
            counts: Counts::default(),
            rtt_min_s: None,
            is_whole: flow.has_start,
            sight: Sight { vantage, has_acks, has_timestamps, has_window_scale },
            judged: None,
        }
    }

    pub fn add(&mut self, flow: &Flow, verdict: Option<&Verdict>, keeps_timeline: bool) {
        self.counts += flow.counts;
        self.end_s = flow.end_s;
        self.rtt_min_s = self.rtt_min_s.into_iter().chain(flow.rtt_min_s).reduce(f64::min);
        self.sight.vantage = self.sight.vantage.or(flow.vantage);
        let Some(verdict) = verdict else { return };
        let judged = self.judged.get_or_insert_default();
        judged.add(verdict, (flow.end_s - flow.start_s).max(f64::MIN_POSITIVE));
        if keeps_timeline {
            judged.figures.timeline.extend(verdict.timeline(flow), flow.start_s - self.start_s);
        }
    }

    pub fn drop_timeline(&mut self) {
        self.judged.iter_mut().for_each(|it| it.figures.timeline = Timeline::default());
    }

    pub fn close(self, file: &str, names: &mut Names) -> Transfer {
        let (counts, duration_s, notes) = (self.counts, self.end_s - self.start_s, self.notes());
        let (brief, is_swallowed) = (self.of_brief(), self.is_swallowed());
        let judged = self
            .judged
            .filter(|_| !is_swallowed)
            .map(|it| it.close())
            .unwrap_or_else(|| Transfer { causes: vec![brief.named()], ..Transfer::default() });
        Transfer {
            file: file.into(),
            sender: names.of_socket(self.sender),
            receiver: names.of_socket(self.receiver),
            subscriber: Some(names.of(self.subscriber).to_string()),
            captured_at: self.sight.vantage.map(|vantage| match vantage {
                Vantage::Sender => "sender",
                Vantage::Receiver => "receiver",
                Vantage::Between => "between",
            }),
            bytes: counts.bytes,
            delivered_bytes: counts.delivered_bytes,
            start_s: Some(self.start_s),
            duration_s,
            goodput_bps: (duration_s > 0.0)
                .then(|| 8.0 * counts.delivered_bytes as f64 / duration_s),
            rtt_min_s: self.rtt_min_s,
            retransmits: Some(counts.retransmits),
            lost: Some(counts.lost),
            missed: Some(counts.missed),
            duplicates: Some(counts.duplicates),
            notes,
            ..judged
        }
    }

    /// The handshake passed, and then no full segment did, however often it was sent.
    fn is_swallowed(&self) -> bool {
        let Counts { bytes, delivered_bytes, retransmits, .. } = self.counts;
        self.is_whole && retransmits >= 3 && delivered_bytes < 1200 && bytes > 3 * 1200
    }

    /// For one that cannot be judged by its packets.
    fn of_brief(&self) -> Finding {
        let Counts { delivered_bytes, retransmits, missed, .. } = self.counts;
        let way = if self.sender.ip() == self.subscriber { Direction::Up } else { Direction::Down };
        if self.is_swallowed() {
            return Finding::new(
                Sign::Mtu { bytes: None },
                Some(&on_line(way)),
                Confidence::Possible,
            );
        }
        if !self.sight.has_acks && self.counts.bytes > MIN_BYTES {
            return Finding::unknown(
                "The capture has no ACKs, so it shows no queue, window or round trip. One of both \
                 directions would decide.",
            );
        }
        let is_prompt = self.rtt_min_s.is_some_and(|it| self.end_s - self.start_s < 2.5 * it);
        if !self.is_whole || !is_prompt || retransmits + missed > 0 {
            return Finding::unknown(
                "It is too short to judge. A transfer of several seconds would show more.",
            );
        }
        let sign = Sign::SlowStart { bytes: delivered_bytes as f64, rounds: None };
        Finding::new(sign, Some(&host(way, true)), Confidence::Possible)
    }

    fn notes(&self) -> Vec<String> {
        let Sight { vantage, has_timestamps, has_window_scale, .. } = self.sight;
        let Counts { missed, duplicates, .. } = self.counts;
        let mut notes = Vec::new();
        if missed > 0 {
            let missed = counted(missed, "segment");
            notes.push(format!("The capture missed {missed}, which the path did not lose."));
        }
        if duplicates > 0 {
            let copies = counted(duplicates, "second copy").replace("copys", "copies");
            notes.push(format!("The capture has {copies} of segments that were sent once."));
        }
        let limit = match () {
            () if self.judged.is_none() => None,
            () if vantage == Some(Vantage::Receiver) && !has_timestamps => Some(
                "Without TCP timestamps, a capture at the receiver shows little of the round trip. \
                 One at the sender would show it.",
            ),
            () if !has_window_scale => Some(
                "The handshake is not in the capture, so the receive window's scale is not known, \
                 and the least round trip may include a queue.",
            ),
            () => None,
        };
        notes.extend(limit.map(String::from));
        notes
    }
}

impl Judged {
    fn add(&mut self, verdict: &Verdict, seconds: f64) {
        self.seconds += seconds;
        for &(cause, share) in &verdict.time_shares {
            *self.seconds_by_cause.entry(cause).or_default() += share * seconds;
        }
        for (rank, finding) in verdict.findings.iter().enumerate() {
            let at = self.named.iter().position(|it| it.finding.cause() == finding.cause());
            let at = at.unwrap_or_else(|| {
                self.named.push(Named {
                    finding: finding.clone(),
                    longest_s: seconds,
                    seconds: 0.0,
                    weight: 0.0,
                });
                self.named.len() - 1
            });
            let named = &mut self.named[at];
            named.seconds += seconds;
            named.weight += seconds / (1 + rank) as f64;
            if seconds > named.longest_s {
                (named.finding, named.longest_s) = (finding.clone(), seconds);
            }
        }
        let figures = &mut self.figures;
        let is_longest = seconds > self.longest_s;
        fn update<T>(old: &mut Option<T>, new: Option<T>, prevails: bool) {
            if new.is_some() && (prevails || old.is_none()) {
                *old = new;
            }
        }
        update(&mut figures.rtt_loaded_s, verdict.rtt_loaded_s, is_longest);
        update(&mut figures.capacity_bps, verdict.capacity_bps, is_longest);
        update(&mut figures.buffer_bytes, verdict.buffer_bytes, is_longest);
        update(&mut figures.buffer_at_least_bytes, verdict.buffer_at_least_bytes, is_longest);
        update(&mut figures.policer, verdict.policer, is_longest);
        if is_longest {
            self.longest_s = seconds;
            figures.connections = Some(verdict.connections);
            figures.clues = verdict.clues.clone();
        }
    }

    fn close(mut self) -> Transfer {
        self.named.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        // The ramp weighs more in the first stretch than in the whole.
        let ramp_s = self.seconds_by_cause.get(&Cause::SlowStart).copied().unwrap_or(0.0);
        let is_kept = |(rank, it): &(usize, &Named)| {
            let is_ramp = it.finding.cause() == Cause::SlowStart && self.longest_s < self.seconds;
            *rank == 0 || NAMED_SHARE * self.seconds <= if is_ramp { ramp_s } else { it.seconds }
        };
        let kept = self.named.iter().enumerate().filter(is_kept);
        let mut causes: Vec<_> = kept.map(|it| it.1.finding.named()).collect();
        causes.sort_by_key(|it| it.cause == Cause::QueueDelay);
        let shares = self.seconds_by_cause.iter().map(|(&cause, it)| (cause, it / self.seconds));
        let figures = self.figures;
        Transfer {
            buffer_at_least_bytes: figures
                .buffer_at_least_bytes
                .filter(|_| figures.buffer_bytes.is_none()),
            policer: figures.policer.filter(|_| causes.iter().any(|it| it.cause == Cause::Policer)),
            time_shares: shares.collect(),
            causes,
            ..figures
        }
    }
}
