//! Access lines, TCP and traffic as state machines, with no I/O and no clock.
//!
//! A [`config::Scenario`] describes the lines, and [`topology`] puts their elements in order. Each
//! link has [`stages`] (classify, police, admit, queue, filter, schedule), a [`framing`] and a
//! [`medium`]. The [`engine`] carries [`packet`] descriptors through them, whether those come from
//! [`tcp`] and [`traffic`] or from a real host.
//!
//! Everything takes the time as an argument. Inputs are `handle_*`, outputs are `poll_*`, and
//! `deadline` says when to call again.

pub mod application;
pub mod buffer;
mod cache;
pub mod cause;
#[doc(hidden)]
pub mod cold;
pub mod config;
pub mod dscp;
pub mod engine;
pub mod event_queue;
pub mod framing;
pub mod gfr;
mod invalid;
mod list;
pub mod medium;
pub mod packet;
pub mod random;
mod released;
mod settings;
mod sorted_queue;
pub mod stages;
pub mod tcp;
mod tokens;
pub mod topology;
pub mod traffic;
pub mod units;

pub use released::{agenda, fifo, hint, network, pon};
