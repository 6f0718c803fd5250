//! Changes one subscriber's legs so that its ports hear of arrivals early, and tell of crossings late.

use std::collections::BTreeMap;

use crate::config::Direction;
use crate::engine::leg::{Leg, Stop};
use crate::engine::routing::{PipeKind, Routing};
use crate::packet::Route;
use crate::units::Span;

/// In one network, subscribers would share each pipe that is only a delay. These are the ones that
/// earlier subscribers would have made, with their places in the order that decides ties.
pub type Ranks = BTreeMap<(Span, Option<Direction>), usize>;

/// Gives each port's pipe and how long after crossing packets leave it, and the lookahead.
pub fn through_ports(
    routing: &mut Routing,
    ranks: &mut Ranks,
) -> Option<([(usize, Span); 2], Span)> {
    let mut order = tie_order(routing, ranks);
    let [down, up] = Direction::BOTH.map(|way| {
        let is_port = |leg: &Leg| matches!(leg.stop, Stop::Port(direction, _) if direction == way);
        (0..routing.legs.len()).filter(|&leg| is_port(&routing.legs[leg])).collect::<Vec<_>>()
    });
    let exits = [
        leave(routing, Direction::Down, &down, &mut order)?,
        leave(routing, Direction::Up, &up, &mut order)?,
    ];
    let lookahead = arrive_early(routing, &down, &mut order)?.min(exits[1].1);
    let place = |pipe| order.iter().position(|&it| it == pipe).expect("it is in use");
    for leg in &mut routing.legs {
        if let Stop::Pipe(pipe) = &mut leg.stop {
            *pipe = place(*pipe);
        }
    }
    routing.pipes = order.iter().map(|&pipe| routing.pipes[pipe]).collect();
    (lookahead > Span::ZERO).then(|| (exits.map(|(pipe, lag)| (place(pipe), lag)), lookahead))
}

fn tie_order(routing: &Routing, ranks: &mut Ranks) -> Vec<usize> {
    let key = |pipe: &PipeKind| Some((pipe.only_delay?, pipe.host));
    let rank = |pipe: usize| key(&routing.pipes[pipe]).and_then(|key| ranks.get(&key).copied());
    let mut order: Vec<usize> = (0..routing.pipes.len()).collect();
    order.sort_by_key(|&pipe| rank(pipe).unwrap_or(usize::MAX));
    for key in routing.pipes.iter().filter_map(key) {
        let last = ranks.len();
        ranks.entry(key).or_insert(last);
    }
    order
}

/// The delay and the pipe of a leg that has nothing else.
fn only_delay(leg: &Leg) -> Option<(Span, usize)> {
    match leg.stop {
        Stop::Pipe(pipe) if leg.fifo_links.is_empty() => Some((leg.delay, pipe)),
        _ => None,
    }
}

/// Chooses the pipe of the port at which these legs end: that of the shortest delay after it, from
/// which other packets go on, or else a new one that stands for the medium and so loses all ties.
fn leave(
    routing: &mut Routing,
    direction: Direction,
    ports: &[usize],
    order: &mut Vec<usize>,
) -> Option<(usize, Span)> {
    let Routing { legs, pipes, .. } = routing;
    let shortest = ports.iter().map(|port| only_delay(&legs[port + 1])).min().flatten();
    let (lag, pipe) = shortest.unwrap_or_else(|| {
        order.push(pipes.len());
        pipes.push(PipeKind { only_delay: None, host: None });
        (Span::ZERO, pipes.len() - 1)
    });
    let ends_there = |leg: &Leg| matches!(leg.stop, Stop::Pipe(it) if it == pipe);
    let own = ports.iter().filter(|&port| ends_there(&legs[port + 1])).count();
    if legs.iter().filter(|leg| ends_there(leg)).count() > own {
        return None;
    }
    let mut reach_host = true;
    for &port in ports {
        let next = port + 1 + usize::from(ends_there(&legs[port + 1]));
        legs[port + 1].delay = legs[port + 1].delay - lag;
        legs[port].stop = Stop::Port(direction, Route(next as u32));
        reach_host &= matches!(legs[next].stop, Stop::Host(_));
    }
    pipes[pipe].host = reach_host.then_some(direction);
    Some((pipe, lag))
}

/// Gives how long before an arrival the port hears of it. Packets whose delays differ first wait for
/// the rest of theirs, which puts them in order.
fn arrive_early(routing: &mut Routing, ports: &[usize], order: &mut Vec<usize>) -> Option<Span> {
    let Routing { legs, starts, .. } = routing;
    let way_in = |port: &usize| {
        let first = port.checked_sub(1).filter(|first| starts.binary_search(first).is_ok())?;
        only_delay(&legs[first])
    };
    let ways: Vec<(Span, usize)> = ports.iter().map(way_in).collect::<Option<_>>()?;
    let (delay, pipe) = *ways.iter().min()?;
    if ways.iter().all(|way| way.1 == pipe) {
        ports.iter().for_each(|&port| legs[port - 1].stop = legs[port].stop);
        order.retain(|&it| it != pipe);
        return Some(delay);
    }
    let lead = delay - Span(1);
    for &port in ports {
        (legs[port - 1].delay, legs[port].delay) = (legs[port - 1].delay - lead, lead);
    }
    Some(lead)
}
