//! How near `explain` comes to `run` on random lines.
//!
//! `cargo run --release -p linelab-explain --example accuracy -- FIRST_SEED COUNT [FOLDER]`
//!
//! The runs' goodputs are kept in FOLDER, and read from there the next time. Empty it when the
//! simulator changes.

mod lines;

use std::error::Error;
use std::fs;
use std::path::Path;

use linelab_explain::explain;
use linelab_model::config::Scenario;

use lines::Line;

const TOLERANCE: f64 = 0.15;
/// Further runs, with other seeds and round trips so many times as long, show how much is chance.
const STRETCHES: [f64; 4] = [1.01, 0.99, 1.02, 0.98];

type Outcome<T> = Result<T, Box<dyn Error>>;
type Kind = (&'static str, fn(u64) -> Line);

const KINDS: [Kind; 2] = [("one-flow", Line::one_flow), ("mixed", Line::mixed)];

/// Of the flow `test`, in b/s.
struct Comparison {
    seed: u64,
    expected: f64,
    simulated: f64,
    /// From the further runs, least first.
    further: Vec<f64>,
    sets: String,
}

impl Comparison {
    fn of((name, draw): Kind, seed: u64, folder: Option<&Path>) -> Outcome<Self> {
        let line = draw(seed);
        let sets = line.sets.join("; ").replace("subscriber.home.", "");
        let mut further = match folder {
            Some(folder) => kept_goodputs(&line, &sets, &folder.join(format!("{name}-{seed}")))?,
            None => goodputs(&line)?,
        };
        let simulated = further.remove(0);
        further.sort_by(f64::total_cmp);
        let expected = explain(&line.scenario()?).flows[0].expected_bps.unwrap_or_default();
        Ok(Self { seed, expected, simulated, further, sets })
    }

    fn is_within(&self, bps: f64, tolerance: f64) -> bool {
        (bps - self.simulated).abs() <= tolerance * self.simulated
    }

    /// This looks neither at `explain`, nor at the run that it is compared with.
    fn is_repeatable(&self) -> bool {
        self.further[STRETCHES.len() - 1] <= (1.0 + TOLERANCE) * self.further[0]
    }

    fn median(&self) -> f64 {
        self.further[(STRETCHES.len() - 1) / 2].midpoint(self.further[STRETCHES.len() / 2])
    }
}

fn main() -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [first, count, folder @ ..] = arguments.as_slice() else {
        return Err("usage: accuracy FIRST_SEED COUNT [FOLDER]".into());
    };
    let (first, count): (u64, u64) = (first.parse()?, count.parse()?);
    folder.iter().try_for_each(fs::create_dir_all)?;
    for kind @ (name, _) in KINDS {
        let compare = |seed| Comparison::of(kind, seed, folder.first().map(Path::new));
        let compared = (first..first + count).map(compare).collect::<Outcome<Vec<_>>>()?;
        let all: Vec<&Comparison> = compared.iter().collect();
        let repeatable: Vec<_> = compared.iter().filter(|it| it.is_repeatable()).collect();
        for it in repeatable.iter().filter(|it| !it.is_within(it.expected, TOLERANCE)) {
            let (expected, simulated) = (it.expected / 1e6, it.simulated / 1e6);
            println!("{name} {}: {expected:.3} Mb/s, run {simulated:.3}: {}", it.seed, it.sets);
        }
        println!("{name}, repeatable: {}", score(&repeatable, |it| it.expected));
        println!("{name}, all: {}", score(&all, |it| it.expected));
        println!("{name}, all, by the further runs' median: {}", score(&all, Comparison::median));
    }
    Ok(())
}

fn score(all: &[&Comparison], bps: fn(&Comparison) -> f64) -> String {
    let [close, near, far] = [0.05, TOLERANCE, 0.5].map(|tolerance| {
        let hits = all.iter().filter(|it| it.is_within(bps(it), tolerance));
        100.0 * hits.count() as f64 / all.len() as f64
    });
    let lines = all.len();
    format!("of {lines} lines, {close:.1}% within 5%, {near:.1}% within 15%, {far:.1}% within 50%")
}

/// Of the line as it is, and then of the further runs.
fn goodputs(line: &Line) -> Outcome<Vec<f64>> {
    let run = |(turn, line): (u64, Line)| {
        let scenario = line.scenario()?;
        let results = linelab_sim::run(&Scenario { seed: scenario.seed + turn, ..scenario })?;
        Ok(results.flows[0].goodput_bps.unwrap_or_default())
    };
    let lines = std::iter::once(line.clone()).chain(STRETCHES.map(|it| line.stretched(it)));
    (0..).zip(lines).map(run).collect()
}

/// The file has the line's `sets` too, so that it is not taken for another line's.
fn kept_goodputs(line: &Line, sets: &str, file: &Path) -> Outcome<Vec<f64>> {
    let text = fs::read_to_string(file).unwrap_or_default();
    let figures = text.strip_prefix(sets).unwrap_or_default().split_whitespace();
    let kept: Vec<f64> = figures.filter_map(|it| it.parse().ok()).collect();
    if kept.len() == 1 + STRETCHES.len() {
        return Ok(kept);
    }
    let all = goodputs(line)?;
    let figures: Vec<String> = all.iter().map(f64::to_string).collect();
    fs::write(file, format!("{sets}\n{}\n", figures.join(" ")))?;
    Ok(all)
}

#[test]
fn most_repeatable_lines_are_within_the_tolerance() {
    for (kind, least) in KINDS.into_iter().zip([0.85, 0.65]) {
        let compared = (0..24).map(|seed| Comparison::of(kind, seed, None).unwrap());
        let repeatable: Vec<_> = compared.filter(Comparison::is_repeatable).collect();
        let hits = repeatable.iter().filter(|it| it.is_within(it.expected, TOLERANCE)).count();
        assert!(repeatable.len() >= 8, "{}", kind.0);
        assert!(hits as f64 >= least * repeatable.len() as f64, "{}: {hits}", kind.0);
    }
}
