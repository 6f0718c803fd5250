//! Prefetching. It changes no result.
//!
//! With thousands of connections or a full PON, the next packet's state is seldom in a near cache,
//! and waiting for memory takes up to a third of a run. The engine knows which packets come next,
//! so it asks for their state early. Only the engine does, and only where that gains over 5%:
//! docs/benchmarks.md has the figures.

use super::{FifoLink, Network};
pub use crate::cache::{few, prefetch, prefetch_beyond, prefetch_part, prefetch_ring};
use crate::packet::Packet;

/// After so many packets in a row, the processor fetches ahead by itself.
const MAX_PACKETS: usize = 12;

impl Network {
    /// Packets that soon follow the last one from its pipe or medium, the nearer first, so that their
    /// connections can be fetched. Either may be one that has already left.
    #[inline(always)]
    pub fn upcoming_packets(&self) -> Option<[&Packet; 2]> {
        match self.pipes.get(self.feeder) {
            Some(pipe) => pipe.upcoming(),
            None => self.interfaces.get(self.feeder - self.pipes.len())?.upcoming(),
        }
    }

    /// Starts to fetch what any packet needs.
    #[inline(always)]
    pub fn prefetch_tables(&self) {
        few(&self.legs).for_each(prefetch);
        few(&self.pipes).for_each(prefetch);
        few(&self.fifo_links).for_each(FifoLink::prefetch);
        few(&self.interfaces).for_each(prefetch);
    }

    /// Starts to fetch what those tables lead to, for so many packets each way.
    #[inline(always)]
    pub fn prefetch_packets(&self, packets: usize) {
        let packets = packets.min(MAX_PACKETS);
        few(&self.legs).filter_map(|leg| leg.fifo_links.first()).for_each(prefetch);
        few(&self.pipes).for_each(|pipe| pipe.prefetch(packets));
        few(&self.fifo_links).for_each(|fifo_link| fifo_link.prefetch_log(packets));
    }
}
