//! Advice for the terminal, and the parts that the report shares with it.

use std::fmt::{self, Display};

use linelab_diagnosis::describe;
use linelab_diagnosis::thresholds::STREAM_LOSS;
use linelab_page::format::{counted, number, percent, printable, rate, time};
use linelab_page::{Cell, Table};

use crate::advice::{Advice, Change, Effect, Figures};
use crate::require::Verdict;

/// The table has room for so many other flows, and for those that move by this share.
const MAX_EFFECTS: usize = 2;
const WORTH_SHOWING: f64 = 0.1;

impl Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", self.finding)?;
        if !self.healthy && !self.causes.is_empty() {
            writeln!(f)?;
            self.causes.iter().try_for_each(|cause| writeln!(f, "{}", describe(cause)))?;
        }
        if !self.changes.is_empty() {
            writeln!(f, "\n{}\n", self.table())?;
        }
        for (index, change) in self.changes.iter().enumerate() {
            writeln!(f, "{}. {}", index + 1, flags(&change.set))?;
            change.costs().iter().try_for_each(|cost| writeln!(f, "   {}", printable(cost)))?;
            rerun(change.figures).iter().try_for_each(|note| writeln!(f, "   {note}"))?;
        }
        let mut pasteable = (1..).zip(&self.changes).filter(|it| !it.1.recipes.is_empty());
        if let Some((number, change)) = pasteable.next() {
            let which = if number > 1 { ", the best that Linux can make" } else { "" };
            write!(f, "\nCommands for change {number}{which}.")?;
            by_hand(change).iter().try_for_each(|rest| write!(f, " {}", printable(rest)))?;
            writeln!(f)?;
            change.recipes.iter().try_for_each(|recipe| writeln!(f, "\n{recipe}"))?;
        }
        if pasteable.next().is_some() {
            writeln!(f, "\n`--out` and `--json` give every change's commands.")?;
        }
        self.proof.iter().try_for_each(|proof| writeln!(f, "\n{proof}"))?;
        self.remarks().iter().try_for_each(|remark| write!(f, "\n{remark}"))
    }
}

impl Advice {
    /// What else was tried, and the work done.
    pub(crate) fn remarks(&self) -> Vec<String> {
        let lists = [
            ("Within the noise, so raise `--effort`", &self.in_doubt),
            ("Gained in a first trial, and not run again", &self.unconfirmed),
            ("Not tried; raise `--effort`", &self.untried),
            ("No gain", &self.no_gain),
        ];
        let lists = lists.into_iter().filter(|it| !it.1.is_empty());
        let lists =
            lists.map(|(heading, list)| format!("{heading}: {}.", printable(&list.join("; "))));
        let cut = (!self.shortened.is_empty())
            .then(|| format!(", cut short with {}", flags(&self.shortened)));
        lists
            .chain([format!("From {}{}.", counted(self.runs, "run"), cut.unwrap_or_default())])
            .collect()
    }

    pub(crate) fn table(&self) -> Table {
        let mut table = Table::new([
            "",
            "change",
            "goodput",
            "gain",
            "loaded RTT",
            "each transfer",
            "goals",
            "who",
            "other flows",
        ]);
        table.row([
            Cell::Empty,
            "as it is".into(),
            goodput(self.baseline),
            Cell::Empty,
            Cell::time(self.baseline.rtt_s()),
            Cell::time(self.baseline.completion_s),
            goals(&self.requirements).into(),
        ]);
        for (index, change) in self.changes.iter().enumerate() {
            let ratio = change.figures.goodput_bps / self.baseline.goodput_bps;
            table.row([
                (index + 1).into(),
                (&change.title).into(),
                goodput(change.figures),
                Cell::shown(Some(ratio).filter(|it| it.is_finite()), |it| {
                    format!("{}x", number(it))
                }),
                Cell::time(change.figures.rtt_s()),
                Cell::time(change.figures.completion_s),
                goals(&change.requirements).into(),
                who(change).into(),
                effects(change).into(),
            ]);
        }
        table.without_empty_columns()
    }
}

/// What is left to do once the change's commands have run, if it has any.
pub fn by_hand(change: &Change) -> Option<String> {
    let is_partial = !change.recipes.is_empty() && !change.without_commands.is_empty();
    is_partial
        .then(|| format!("No command does this part: {}.", change.without_commands.join(", and ")))
}

pub fn who(change: &Change) -> String {
    let parties: Vec<&str> = change.who.iter().map(|party| party.label()).collect();
    parties.join(", ") + if change.purchase { " (a purchase)" } else { "" }
}

fn goodput(figures: Figures) -> Cell {
    Cell::shown(figures.goodput_bps, |bps| match figures.goodput_margin_bps {
        Some(margin) if margin > 0.01 * bps => {
            format!("{} ± {:.0}%", rate(bps), 100.0 * margin / bps)
        }
        _ => rate(bps),
    })
}

/// What one run with the change gives, if chance sets that apart from the table's mean.
fn rerun(figures: Figures) -> Option<String> {
    let Figures { goodput_bps, rerun_bps, seeds, .. } = figures;
    ((rerun_bps - goodput_bps).abs() > WORTH_SHOWING * goodput_bps).then(|| {
        format!(
            "One run with this gives {}; the table has the mean of {seeds} seeds.",
            rate(rerun_bps)
        )
    })
}

fn goals(verdicts: &[Verdict]) -> Option<String> {
    let met = verdicts.iter().filter(|it| it.holds).count();
    (!verdicts.is_empty()).then(|| format!("{met} of {}", verdicts.len()))
}

/// What the other flows come to, those that are harmed first.
fn effects(change: &Change) -> Option<String> {
    let mut others: Vec<&Effect> = change.others.iter().collect();
    others.sort_by_key(|it| it.harms.is_empty());
    let shown: Vec<String> = others.into_iter().filter_map(effect).take(MAX_EFFECTS).collect();
    (!shown.is_empty()).then(|| shown.join("; "))
}

fn effect(it: &Effect) -> Option<String> {
    let moves = |&(was, now): &(f64, f64)| (now - was).abs() > WORTH_SHOWING * was;
    let is_ping = it.baseline_bps == 0.0 && it.goodput_bps == 0.0;
    let minds = is_ping || it.delay_p95_s.is_some();
    let losses = it.baseline_loss.zip(it.loss).filter(|it| minds && it.0.max(it.1) >= STREAM_LOSS);
    let figures = [
        Some((it.baseline_bps, it.goodput_bps)).filter(moves).map(|it| rate(it.1)),
        it.latencies_s().filter(moves).map(|it| time(it.1)),
        losses.filter(moves).map(|it| format!("{} loss", percent(it.1))),
    ];
    let figures: Vec<String> = figures.into_iter().flatten().collect();
    (!figures.is_empty()).then(|| format!("{} {}", it.flow, figures.join(", ")))
}

/// Ready to paste into a shell.
pub fn flags(sets: &[String]) -> String {
    let quoted = sets.iter().map(|set| {
        let set = printable(set);
        format!("--set {}", shlex::try_quote(&set).expect("no NUL is printable"))
    });
    quoted.collect::<Vec<_>>().join(" ")
}
