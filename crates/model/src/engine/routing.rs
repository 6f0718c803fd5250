//! Cuts paths into legs, each of which a packet travels in one step.
//!
//! A FIFO link must hear of its arrivals in order. So a leg runs on through it only if all its
//! traffic comes the same way; where ways merge, packets first wait in a pipe for the clock.

use std::collections::BTreeMap;

use super::leg::{Leg, Stop};
use crate::config::Direction;
use crate::units::Span;

/// One element of a path.
#[derive(Clone, Copy, Debug)]
pub enum Hop {
    Delay(Span),
    Serialize(usize),
    Stop(Stop),
}

/// Where packets come from, and the delay since. Packets with one origin stay in order.
type Origin = (Source, Span);
const PRESENT: Origin = (Source::Present, Span::ZERO);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Present,
    FifoLink(usize),
    CoreLink(Direction),
}

#[derive(Default)]
pub struct Routing {
    /// The legs of a path follow each other.
    pub legs: Vec<Leg>,
    /// Each path's first leg.
    pub starts: Vec<usize>,
    pub pipes: Vec<PipeKind>,
}

#[derive(Clone, Copy)]
pub struct PipeKind {
    /// If its packets have crossed no link since their last stop.
    pub only_delay: Option<Span>,
    /// The direction of the host at its end, if that is its next stop.
    pub host: Option<Direction>,
}

impl Routing {
    pub fn new(paths: &[Vec<Hop>], fifo_links: usize) -> Self {
        let merges = find_merges(paths, fifo_links);
        let mut pipes = BTreeMap::new();
        let mut routing = Self::default();
        for path in paths {
            routing.starts.push(routing.legs.len());
            let (mut delay, mut chain) = (Span::ZERO, Vec::<(usize, Span)>::new());
            for (origin, hop) in with_origins(path) {
                let mut end_leg = |stop| {
                    let (delay, fifo_links) =
                        (std::mem::take(&mut delay), std::mem::take(&mut chain));
                    routing.legs.push(Leg { delay, fifo_links, stop });
                };
                let runs_on = matches!(hop, Hop::Delay(_) | Hop::Stop(Stop::CoreLink(_)))
                    || matches!(hop, Hop::Serialize(index) if !merges[index]);
                if !runs_on && origin != PRESENT {
                    let host = if let Hop::Stop(Stop::Host(direction)) = hop {
                        Some(direction)
                    } else {
                        None
                    };
                    end_leg(Stop::Pipe(*pipes.entry((origin, host)).or_insert_with(|| {
                        let only_delay = (origin.0 == Source::Present).then_some(origin.1);
                        routing.pipes.push(PipeKind { only_delay, host });
                        routing.pipes.len() - 1
                    })));
                }
                match hop {
                    Hop::Stop(stop) => end_leg(stop),
                    Hop::Serialize(index) => chain.push((index, Span::ZERO)),
                    Hop::Delay(more) => {
                        *chain.last_mut().map_or(&mut delay, |last| &mut last.1) += more
                    }
                }
            }
        }
        routing
    }
}

fn with_origins(path: &[Hop]) -> impl Iterator<Item = (Origin, Hop)> {
    path.iter().scan(PRESENT, |origin, &hop| {
        let next = match hop {
            Hop::Delay(delay) => (origin.0, origin.1 + delay),
            Hop::Serialize(index) => (Source::FifoLink(index), Span::ZERO),
            Hop::Stop(Stop::CoreLink(direction)) => (Source::CoreLink(direction), Span::ZERO),
            Hop::Stop(_) => PRESENT,
        };
        Some((std::mem::replace(origin, next), hop))
    })
}

/// Which FIFO links get packets from more than one origin.
fn find_merges(paths: &[Vec<Hop>], fifo_links: usize) -> Vec<bool> {
    let (mut first, mut merges) = (vec![None; fifo_links], vec![false; fifo_links]);
    for (origin, hop) in paths.iter().flat_map(|path| with_origins(path)) {
        if let Hop::Serialize(index) = hop {
            merges[index] |= *first[index].get_or_insert(origin) != origin;
        }
    }
    merges
}
