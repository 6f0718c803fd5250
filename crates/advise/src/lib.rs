//! Changes that help a subscriber, simulated and ranked.
//!
//! [`advise`] makes a `checkup` of the subscriber's flows, which names their causes and their
//! `needs`. The `search` tries the `levers` that suit those on the `bench`, as far as the `budget`
//! goes, and `confirm` runs the best again. Each `outcome` is judged by the needs that it meets
//! and by its `effects` on other flows, and `candidate` puts them in order. The `commands` are
//! read off the scenarios before and after a change.

mod advice;
mod bench;
mod budget;
mod candidate;
mod checkup;
mod combine;
mod commands;
mod confirm;
mod consult;
mod effects;
mod entry;
mod error;
mod finding;
mod levers;
mod needs;
mod outcome;
mod proof;
mod report;
mod request;
pub mod require;
mod search;
mod text;
mod timeline;
mod trial;
mod workload;

pub use advice::{Advice, Change, Effect, FORMAT, Figures, Harm, Party};
pub use commands::{Machine, Recipe, System, linux_commands, recipes};
pub use consult::{advise, advise_on};
pub use error::{Error, RequestError};
pub use proof::Proof;
pub use request::{Options, Request, USUAL_BUDGET};
