//! Scores `measure` on random lines with random contracts. See docs/measure.md.

use clap::{Parser, ValueEnum};
use linelab::measure::{Measurement, Settings};
use linelab_faults::sold::{Overheads, Sold, Twins, Verdicts};
use rayon::prelude::*;

#[derive(Parser)]
struct Args {
    /// How many lines to generate
    #[arg(long, default_value_t = 1000)]
    lines: u64,
    /// The seed of the first. Those below 400,000 were used in building the procedure
    #[arg(long, default_value_t = 400_000)]
    from: u64,
    /// Keep only the lines of this kind
    #[arg(long)]
    kind: Option<String>,
    /// Give each line BBRv3, CAKE or L4S
    #[arg(long)]
    modern: bool,
    /// Test over Wi-Fi that is faster than the line, and keep only the lines that allow it
    #[arg(long)]
    wireless: bool,
    /// Print the scenario file of this seed, and score nothing
    #[arg(long, value_name = "SEED")]
    show: Option<u64>,
    /// The scores to take
    #[arg(default_values = ["verdicts"])]
    scores: Vec<Score>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Score {
    /// Verdicts and causes
    Verdicts,
    /// What `--find-overhead` finds
    Overhead,
    /// What the twin predicts
    Twins,
}

fn each<T: Send>(lines: &[Sold], work: impl Fn(&Sold) -> Option<T> + Sync) -> Vec<(&Sold, T)> {
    lines.par_iter().filter_map(|line| Some((line, work(line)?))).collect()
}

/// A test that ends in an error is listed.
fn test(line: &Sold, settings: Settings) -> Option<Measurement> {
    line.measure(&settings).inspect_err(|cause| println!("Seed {}: {cause}", line.seed)).ok()
}

fn main() {
    let args = Args::parse();
    let draw = |seed| {
        let line = if args.modern { Sold::draw(seed).modern() } else { Sold::draw(seed) };
        if args.wireless { line.over_wifi() } else { Some(line) }
    };
    if let Some(seed) = args.show {
        return draw(seed).into_iter().for_each(|line| print!("{line}"));
    }
    let is_wanted = |line: &Sold| args.kind.as_ref().is_none_or(|kind| kind == line.kind);
    let lines: Vec<Sold> =
        (args.from..args.from + args.lines).filter_map(draw).filter(is_wanted).collect();
    for score in args.scores {
        match score {
            Score::Verdicts => {
                let mut score = Verdicts::default();
                for (line, result) in each(&lines, |line| Some(test(line, line.settings()))) {
                    match result {
                        Some(result) => score.add(line, &result),
                        None => score.add_failure(line),
                    }
                }
                println!("{score}\n");
            }
            Score::Overhead => {
                let mut score = Overheads::default();
                let settings = Settings { find_overhead: true, ..Settings::default() };
                each(&lines, |line| {
                    Overheads::applies(line).then(|| test(line, settings.clone()))?
                })
                .iter()
                .for_each(|(line, result)| score.add(line, result));
                println!("{score}\n");
            }
            Score::Twins => {
                let mut score = Twins::default();
                let errors = each(&lines, Sold::twin_errors);
                errors.into_iter().for_each(|(line, errors)| score.add(line, errors));
                println!("{score}\n");
            }
        }
    }
}
