//! The rhythm of a connection on an empty path: how often it is acknowledged, and how long one
//! window takes.

use linelab_model::config::Direction;
use linelab_model::tcp::TcpConfig;
use linelab_model::units::Span;

use super::layout::{Group, Layout, Passage};
use crate::tcp::ends::{Buffers, End};
use crate::tcp::{Connection, control};

impl Group<'_> {
    pub fn buffers<'a>(&self, tcp: &'a TcpConfig) -> Buffers<'a> {
        Buffers { tcp, write_size: self.flow.application.program().write_size() }
    }
}

impl Layout<'_> {
    /// When `flows` share the line.
    pub fn connection<'g>(&self, group: &'g Group, flows: f64) -> Option<Connection<'g>> {
        let tcp = group.tcp()?;
        let held = control::ack_hold(tcp);
        let largest = group.buffers(tcp).each_round().0;
        let stride = self.segments_per_ack(group, flows);
        Some(Connection {
            tcp,
            rtt: self.window_cycle(group, tcp, largest, true) + held,
            least_rtt: self.window_cycle(group, tcp, 1.0, false) + held,
            spacing: self.spacing(group, tcp),
            stride,
            thinning: (self.filtered_time(group) / (stride * flows * self.crossing(&group.data)))
                .max(1.0),
        })
    }

    /// The time from one window to the next while the ends' buffers are the limit, when a writer may
    /// add a wait of its own.
    pub fn limited_cycle(&self, group: &Group, tcp: &TcpConfig) -> f64 {
        let buffers = group.buffers(tcp);
        let (window, end) = buffers.each_round();
        // What a plain send buffer takes in leaves at once, as there is no more to wait for.
        let defers = end == End::Receiver || tcp.has_linux_send_buffer();
        self.window_cycle(group, tcp, window, defers)
            + buffers.awaited() * self.crossing(&group.data)
    }

    /// The time from one `window` to the next on an empty path. A sender that `defers` waits for
    /// room for a whole burst.
    fn window_cycle(&self, group: &Group, tcp: &TcpConfig, window: f64, defers: bool) -> f64 {
        let per_ack = f64::from(tcp.segments_per_ack().unwrap_or(1));
        let (crossing, spacing) = (self.crossing(&group.data), self.spacing(group, tcp));
        let rate = (window / group.rtt).min(1.0 / spacing);
        let burst = if tcp.offload && defers { control::burst(tcp, rate) } else { 0.0 };
        let hosts = tcp.host_delay(Span::from_secs(group.rtt)).as_secs();
        let rtt =
            group.rtt + hosts + (per_ack - 1.0) * crossing + (burst - per_ack).max(0.0) * spacing;
        let upstream = self.scenario.access.media.going(Direction::Up);
        let Some(grants) = upstream.grants() else { return rtt + self.access_delay() };
        // Each window is released by one upstream burst, and so falls into step with them.
        let (period, reporting) = (grants.period.as_secs(), upstream.request_time().as_secs());
        // What crosses the line too late for its burst waits one more period.
        let (in_step, train) = ((rtt / period).ceil() * period, window * crossing);
        in_step.max((in_step + period) * train / (train + in_step - rtt)) + reporting
    }

    /// The time for which ACKs meet in the queue of a filter: until a grant, or until one has left.
    fn filtered_time(&self, group: &Group) -> f64 {
        let line = self.line(&group.acks);
        let hop = &self.hops[line.hop];
        if hop.filters_acks { hop.hold().max(self.crossing(&group.acks)) } else { 0.0 }
    }

    /// The time that one of these takes on the subscriber's line.
    fn crossing(&self, passages: &[Passage]) -> f64 {
        let line = self.line(passages);
        self.hops[line.hop].crossing_time(line.framed_bytes)
    }

    /// From one segment of a burst to the next, as their ACKs come back.
    fn spacing(&self, group: &Group, tcp: &TcpConfig) -> f64 {
        let per_ack = f64::from(tcp.segments_per_ack().unwrap_or(1));
        self.crossing(&group.data).max(self.crossing(&group.acks) / per_ack)
    }

    /// δ, when `flows` share the line. A timer alone acknowledges what arrives while it runs.
    pub fn segments_per_ack(&self, group: &Group, flows: f64) -> f64 {
        let Some(tcp) = group.tcp() else { return 1.0 };
        let line = self.line(&group.data);
        let per_second = self.hops[line.hop].capacity / (8.0 * line.cost_bytes * flows);
        let timed = (per_second * tcp.ack_delay.as_secs()).floor() + 1.0;
        // A burst arrives at the line's rate, and each of the receiver's turns answers its part.
        let turn = tcp.ack_turn().as_secs();
        let in_turn = (per_second * flows * turn).min(control::burst(tcp, per_second));
        tcp.segments_per_ack()
            .map_or(timed, |count| timed.min(in_turn.max(count.into())))
            .min(group.buffers(tcp).largest())
    }
}
