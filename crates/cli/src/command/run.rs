//! `linelab run`

use std::path::PathBuf;

use super::emulate::End;
use super::input::{ScenarioArgs, count};
use super::terminal::{Terminal, print};
use super::{DONE, Outcome, output};
use crate::counts;
use crate::run::Options;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Write results.json, CSV files and report.html to this folder
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    #[arg(value_parser = output::path())]
    out: Option<PathBuf>,
    /// Capture the packets, as tcpdump would
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    #[arg(value_parser = output::path())]
    pcap: Option<PathBuf>,
    /// Where to capture
    #[arg(long, value_name = "END", default_value = "subscriber", requires = "pcap")]
    pcap_at: End,
    /// Keep only this many bytes of each captured packet; 128 holds all headers
    #[arg(long, value_name = "BYTES", requires = "pcap", default_value_t = Options::default().snaplen)]
    #[arg(value_parser = count(counts::SNAPLEN))]
    snaplen: u32,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

pub fn execute(args: Args) -> Outcome {
    let Args { scenario, out, pcap, pcap_at, snaplen, json } = args;
    let pcap_at_server = pcap_at == End::Server;
    let options = Options { series: out.is_some(), out, pcap, pcap_at_server, snaplen };
    let terminal = Terminal::default();
    let run = crate::run(&scenario.read()?, options, &terminal);
    // The process ends here, and would take a while to free thousands of flows one by one.
    terminal.finish(run, |run| print(run, json)).map(std::mem::forget).map(|()| DONE)
}
