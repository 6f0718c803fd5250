//! How the streams that meet at a hop divide it.

mod crowd;
mod hop;
mod queue;
mod rivals;
mod stream;
pub mod water;

pub use crowd::Crowd;
pub use hop::{Arrival, serve};
pub use stream::{Bias, Grant, Kind, Stream};
