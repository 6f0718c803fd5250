//! What one connection does on a given path. Windows are in segments, rates in segments a second,
//! and times in seconds.

pub mod bbr;
mod bbr3;
mod blue;
pub mod control;
mod course;
pub mod ends;
mod limits;
mod relapses;
mod sawtooth;
mod window;

pub use course::Course;
pub use limits::{Bucket, Connection, Limits};
