//! The command line: a module for each subcommand, which reads its arguments, calls the library
//! function of the same name, and prints.

mod advise;
mod completions;
mod diagnose;
mod emulate;
mod explain;
mod extras;
mod history;
mod input;
#[cfg(unix)]
mod interrupt;
mod measure;
mod new;
mod open;
mod output;
mod plan;
mod progress;
mod run;
mod schema;
mod serve;
mod study;
mod sweep;
mod terminal;
mod validate;

use std::ffi::OsString;
use std::io::Write;

use clap::Parser;
pub use extras::Extras;

use crate::Failure;

const DONE: u8 = 0;
const FAILED: u8 = 1;

/// The exit status of a command that ran to its end.
type Outcome = Result<u8, Failure>;

/// Why does this line deliver less than its rate, and what do I change?
#[derive(Parser)]
#[command(name = "linelab", bin_name = "linelab", version, arg_required_else_help = true)]
#[command(
    after_help = "Start with `linelab open`, or with `linelab new gpon` and then `linelab run gpon.toml`.\n\
    Exit status: 0 done, 1 failed while running, 2 bad input, 3 contract missed."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// Runs a command line, program name first, and gives its exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    main_with(arguments, &extras::WithoutPython)
}

/// The same, with what the Python package adds.
pub fn main_with(arguments: impl IntoIterator<Item = OsString>, extras: &dyn Extras) -> u8 {
    #[cfg(unix)]
    interrupt::clean_up_on_signals();
    // When standard error is closed too, the status is all that is left to tell.
    match Cli::try_parse_from(arguments) {
        Ok(cli) => cli.command.execute(extras).unwrap_or_else(|failure| {
            let _ = writeln!(std::io::stderr(), "{failure}");
            failure.status()
        }),
        Err(usage) => match usage.print() {
            Ok(()) => usage.exit_code() as u8,
            Err(_) => FAILED,
        },
    }
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// Open a page in the browser: drop a capture or pick a line, and see why
    Open(open::Args),
    /// Name the causes in a packet capture, or in a result of iperf3 or Flent
    Diagnose(diagnose::Args),
    /// Write a commented scenario to start from
    New(new::Args),
    /// Show ceilings, the limit that binds, and why, without simulating
    Explain(explain::Args),
    /// Simulate a scenario packet by packet
    Run(run::Args),
    /// Simulate changes that could help, and rank them
    Advise(advise::Args),
    /// Run a grid of scenarios with replications
    Sweep(sweep::Args),
    /// Find how far a count or a quantity can go while requirements hold
    Plan(plan::Args),
    /// Rerun a paper and judge its claims
    Study(study::Args),
    /// Run a real program behind the line
    Emulate(emulate::Args),
    /// Answer `linelab measure`
    Serve(serve::Args),
    /// Measure a real line, and judge it against a contract
    Measure(Box<measure::Args>),
    /// Show how a line did over time, from what `measure --history` wrote
    History(history::Args),
    /// Compare the simulator with this machine's TCP
    Validate(validate::Args),
    /// Print the JSON Schema of scenario files, for editors
    Schema(schema::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    fn execute(self, extras: &dyn Extras) -> Outcome {
        match self {
            Self::Open(args) => open::execute(args),
            Self::Diagnose(args) => diagnose::execute(args),
            Self::New(args) => new::execute(args),
            Self::Explain(args) => explain::execute(args),
            Self::Run(args) => run::execute(args),
            Self::Advise(args) => advise::execute(args),
            Self::Sweep(args) => sweep::execute(args, extras),
            Self::Plan(args) => plan::execute(args, extras),
            Self::Study(args) => study::execute(args),
            Self::Emulate(args) => emulate::execute(args),
            Self::Serve(args) => serve::execute(args),
            Self::Measure(args) => measure::execute(*args),
            Self::History(args) => history::execute(args),
            Self::Validate(args) => validate::execute(args),
            Self::Schema(args) => schema::execute(args),
            Self::Completions(args) => completions::execute(args),
        }
    }
}
