//! The scenario as hops that can fill, and groups of like flows that cross them.

mod cake;
mod chunks;
mod classes;
mod cycle;
mod hop;
mod layout;
mod source;

pub use chunks::Chunking;
pub use classes::{Allotment, Classes};
pub use hop::Hop;
pub use layout::{COMPRESSED_DATA_HEADER, Group, Layout, Passage};
pub use source::repeats;
pub use source::settings;
