//! When delivered packets go to their hosts: on time, or after a stall, gently.
//!
//! Every machine stalls for milliseconds now and then. Handing over all that fell due meanwhile
//! would draw a burst from the sender, which a small buffer drops, and TCP would take seconds to
//! recover from a loss that the line never caused. So the whole line pauses for as long as its
//! hosts waited with it. If they kept sending, the backlog keeps its spacing instead, and the lag
//! is made up bit by bit.

use linelab_model::config::{Direction, Scenario};
use linelab_model::topology::{Element, Role, Topology};
use linelab_model::units::{Span, Time};

/// The lag shrinks by one part in so many of the time that passes.
const CATCH_UP: u64 = 16;
/// More than a turn of the relay and the time that it takes to wake.
const MIN_BURST: Span = Span::micros(500);
/// Beyond this a stall shows in TCP's round trip, however much room the line has.
const MAX_OVERDUE: Span = Span::millis(1);

pub struct Release {
    /// So much traffic may go at once.
    burst: Span,
    lag: Span,
    updated: Time,
}

impl Release {
    /// For the lines of these subscribers.
    pub fn new(scenario: &Scenario, subscribers: &[usize]) -> Self {
        let topology = Topology::of(scenario);
        let rooms = |&index: &usize| Direction::BOTH.map(|way| room(&topology, index, way));
        let room = subscribers.iter().flat_map(rooms).flatten().min();
        Self::allowing(room.unwrap_or(Span::MAX) / 4)
    }

    fn allowing(burst: Span) -> Self {
        Self { burst: burst.max(MIN_BURST), lag: Span::ZERO, updated: Time::ZERO }
    }

    /// Packets that fell due up to the time returned may go now. `oldest` waits longest.
    pub fn horizon(&mut self, now: Time, oldest: Time) -> Time {
        let made_up = (now - std::mem::replace(&mut self.updated, now)) / CATCH_UP;
        self.lag = (self.lag - made_up).max(now - oldest - self.burst);
        now - self.lag
    }

    /// A packet that is later than this pauses the line. A pause bends the line's rate in real
    /// time, which is what UDP is sent to measure.
    pub fn patience(&self, is_tcp: bool) -> Span {
        (self.burst / 2).min(if is_tcp { MAX_OVERDUE } else { Span::MAX })
    }

    pub fn time_for(&self, due: Time) -> Time {
        due + self.lag
    }
}

/// How much traffic, in time at the path's slowest rate, its smallest buffer or bucket holds.
fn room(topology: &Topology, subscriber: usize, direction: Direction) -> Option<Span> {
    let path = || topology.path(subscriber, None, direction);
    let slowest = path().map(|element| element.rate).min()?;
    let bytes = path().filter_map(|element| room_bytes(topology.scenario, element)).min()?;
    Some(slowest.time_for(bytes))
}

/// The size of the element's buffer or bucket, if it has one.
pub fn room_bytes(scenario: &Scenario, element: &Element) -> Option<u64> {
    if element.role == Role::Policer {
        let line = scenario.subscribers[element.subscriber?].line(element.direction);
        return Some(line.policer.as_ref()?.burst.0);
    }
    Some(element.queue.as_ref()?.buffer.bytes(element.rate, scenario.tcp.mtu.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of the packets due every 100 µs go in each turn, if the first turn is late.
    fn turns(stall: Span) -> Vec<u64> {
        let (step, mut sent) = (Span::micros(100), 0);
        let mut release = Release::allowing(Span::millis(1));
        let turn = |number| {
            let horizon =
                release.horizon(Time::ZERO + stall + step * number, Time::ZERO + step * sent);
            let due = horizon.0 / step.0 + 1;
            due - std::mem::replace(&mut sent, due)
        };
        (0..2000).map(turn).collect()
    }

    #[test]
    fn a_small_buffer_in_the_home_counts_and_a_fast_port_does_not() {
        let patience = |more: &str, is_tcp| {
            let text = format!(
                r#"duration = "1 s"
                [[subscriber]]
                down = {{ rate = "100 Mb/s", port = "10 Gb/s" }}
                up = {{ rate = "100 Mb/s" }}
                {more}"#
            );
            let source = linelab_scenario::Source::from_text("line.toml", &text).unwrap();
            Release::new(&source.resolve(&[]).unwrap(), &[0]).patience(is_tcp)
        };
        assert_eq!(patience("flow = [{}]", true), MAX_OVERDUE);
        assert!(patience("flow = [{}]", false) > MAX_OVERDUE);
        // 50 kB take 4 ms at 100 Mb/s.
        let lan = "flow = [{}]\nlan = { port = '1 Gb/s', buffer = '50 kB' }";
        assert_eq!([true, false].map(|is_tcp| patience(lan, is_tcp)), [Span::millis(4) / 8; 2]);
    }

    #[test]
    fn a_short_stall_is_made_up_at_once() {
        assert_eq!(turns(Span::micros(700))[..3], [8, 1, 1]);
    }

    #[test]
    fn a_long_stall_is_made_up_without_a_burst() {
        let turns = turns(Span::millis(10));
        assert_eq!(turns[0], 11);
        assert!(turns[1..].iter().all(|&count| count <= 2));
        assert_eq!(turns.iter().sum::<u64>(), 2100);
    }
}
