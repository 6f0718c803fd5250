//! The identities of connections.
//!
//! Queues hash a connection's id, so it must not depend on what other flows have done. A flow's
//! first connection has the flow's index. Its later ones count through a block of their own, and so
//! do the connections that a driver opens.

use linelab_model::packet::FlowId;

const OUTSIDE_BIT: u32 = 1 << 31;

/// The identity of a driver's own flow. Only the low 31 bits of `number` count.
pub fn outside_flow(number: u32) -> FlowId {
    FlowId(number | OUTSIDE_BIT)
}

#[inline]
pub fn is_outside(flow: FlowId) -> bool {
    flow.0 & OUTSIDE_BIT != 0
}

#[derive(Clone, Copy, Debug)]
pub struct Numbering {
    flows: u32,
    block: u32,
}

impl Numbering {
    /// For a run of so many flows.
    pub fn new(flows: usize) -> Self {
        let flows = flows as u32;
        Self { flows, block: (OUTSIDE_BIT - flows) / (flows + 1) }
    }

    pub(crate) fn flows(self) -> usize {
        self.flows as usize
    }

    pub(crate) fn of_flow(self, flow: u32, earlier: u64) -> FlowId {
        earlier.checked_sub(1).map_or(FlowId(flow), |place| self.in_block(flow, place))
    }

    pub(crate) fn of_driver(self, earlier: u64) -> FlowId {
        self.in_block(self.flows, earlier)
    }

    fn in_block(self, block: u32, place: u64) -> FlowId {
        FlowId(self.flows + block * self.block + (place % u64::from(self.block)) as u32)
    }

    /// The index of the scenario's flow that a connection belongs to, and how many connections
    /// that flow had before.
    pub fn origin(self, id: FlowId) -> Option<(usize, u32)> {
        let in_block = |place| (place / self.block, 1 + place % self.block);
        let (flow, earlier) = id.0.checked_sub(self.flows).map_or((id.0, 0), in_block);
        (flow < self.flows).then_some((flow as usize, earlier))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_id_leads_back_to_its_owner() {
        for flows in [1, 2, 987, 200_000] {
            let numbering = Numbering::new(flows);
            for earlier in [0, 1, 2, 10_736, 10_737, 1 << 30, 1 << 31, u64::MAX] {
                for flow in [0, flows / 2, flows - 1] {
                    let id = numbering.of_flow(flow as u32, earlier);
                    let (found, before) = numbering.origin(id).unwrap();
                    assert!(found == flow && (earlier > 10_000 || u64::from(before) == earlier));
                    assert_ne!(id, numbering.of_flow(flow as u32, earlier ^ 1));
                }
                let driver = numbering.of_driver(earlier);
                assert_eq!((numbering.origin(driver), is_outside(driver)), (None, false));
            }
            assert_eq!(numbering.origin(outside_flow(0)), None);
        }
    }
}
