//! Where "as it should be" ends. Every command judges by these.

/// A flow that gets this part of what something carries fills it.
pub const ENOUGH: f64 = 0.9;
/// From this part of the line on, a shortfall is named only if lifting its cause bears it out.
pub const NEARLY_ENOUGH: f64 = 0.8;
/// A cause matters if lifting it multiplies the goodput by this.
pub const GAIN: f64 = 1.1;
/// A gain that chance, which differs from one run to the next, does not give.
pub const CLEAR_GAIN: f64 = 1.25;
/// A stream or a ping that loses this share is harmed.
pub const STREAM_LOSS: f64 = 0.005;
/// A window that stops the sender for this share of the time holds it back.
pub const HELD: f64 = 0.3;
/// ACKs that take this share of a link fill it.
pub const ACKS_FILL: f64 = 0.8;
/// ACKs that wait for this part of the loaded round trip slow their flow.
pub const ACKS_WAIT: f64 = 0.25;
/// A full packet's bytes, where its exact size does not matter.
pub const MTU: f64 = 1500.0;
/// More than a healthy queue drops, or a line loses by chance.
pub const HEAVY_LOSS: f64 = 0.06;
/// A cable modem can wait this long for its grant, however idle the line.
pub const TURN_S: f64 = 0.005;
/// A bucket that holds this long of its rate is a boost, and no mere allowance for bursts.
pub const BOOST_S: f64 = 0.5;
/// A host that is busy for this share of a transfer cannot be trusted to keep up.
pub const BUSY_HOST: f64 = 0.6;
/// A rate whose least is this far below its most varies.
pub const VARIES: f64 = 0.08;
/// One load that gets this many times what another does is not under the same limit.
pub const ABOVE: f64 = 1.05;
/// A policer whose peak lasts this long is a boost first, and a policer second.
pub const POLICED_BOOST_S: f64 = 1.5;

/// A queue needs about one idle round trip to keep a line busy. Twice that is far more, once it is
/// long enough to notice.
pub fn is_bloated(added_s: f64, idle_s: f64) -> bool {
    const NOTICEABLE_S: f64 = 0.05;
    added_s > (2.0 * idle_s).max(NOTICEABLE_S)
}
