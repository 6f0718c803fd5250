//! A connection's settings with every default filled in, and the sizes that follow from them.

use serde::Serialize;

use super::{AckEvery, Congestion, Host, Os, OsDefaults, Profile, Transport, quic, timing};
use crate::invalid::Invalid;
use crate::packet::{Ecn, Flags, IpVersion, Packet, Protocol, TCP_HEADER_BYTES};
use crate::units::{Bytes, Span};

/// The most that window scaling can advertise (RFC 7323 §2.3).
pub const MAX_WINDOW: Bytes = Bytes(1 << 30);
/// The default ceiling of Linux's send buffer, `tcp_wmem[2]`.
pub const LINUX_SEND_BUFFER: Bytes = Bytes(4 << 20);
/// The default ceiling of Linux's receive buffer, `tcp_rmem[2]`.
pub const LINUX_RECEIVE_BUFFER: Bytes = Bytes(32 << 20);

const TIMESTAMP_BYTES: u16 = 12;

/// [`TcpSettings`](super::TcpSettings) describes the fields.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TcpConfig {
    pub profile: Profile,
    pub congestion: Congestion,
    pub mtu: u16,
    /// Absent: autotuned (linux) or unlimited (classic).
    pub receive_window: Option<Bytes>,
    /// Absent: the kernel's own buffer (linux) or unlimited (classic).
    pub send_buffer: Option<Bytes>,
    pub initial_window: u32,
    pub initial_threshold: Option<Bytes>,
    pub ack_every: AckEvery,
    pub ack_delay: Span,
    /// Absent: follows from the options. See [`TcpConfig::ack_bytes`].
    pub ack_size: Option<Bytes>,
    pub min_rto: Span,
    pub timer_granularity: Span,
    pub limited_transmit: bool,
    pub timestamps: bool,
    pub pacing: bool,
    pub ecn: bool,
    pub hystart: bool,
    pub offload: bool,
    pub host_timing: bool,
    /// Absent: follows from the line.
    pub coalesce: Option<bool>,
    pub subscriber_os: Os,
    pub server_os: Os,
    /// Of the data.
    pub sender: Host,
    pub ip: IpVersion,
    pub transport: Transport,
}

impl Default for TcpConfig {
    fn default() -> Self {
        Self::of(Profile::default())
    }
}

impl TcpConfig {
    /// A profile's defaults.
    pub fn of(profile: Profile) -> Self {
        let linux = profile == Profile::Linux;
        Self {
            profile,
            congestion: if linux { Congestion::Cubic } else { Congestion::NewReno },
            mtu: 1500,
            receive_window: None,
            send_buffer: None,
            initial_window: if linux { 10 } else { 1 },
            initial_threshold: None,
            ack_every: AckEvery::Segments(2),
            ack_delay: Span::millis(if linux { 40 } else { 200 }),
            ack_size: None,
            min_rto: Span::millis(if linux { 200 } else { 1000 }),
            timer_granularity: Span::millis(if linux { 4 } else { 1 }),
            limited_transmit: true,
            timestamps: linux,
            pacing: false,
            ecn: false,
            hystart: linux,
            offload: linux,
            host_timing: linux,
            coalesce: None,
            subscriber_os: Os::Linux,
            server_os: Os::Linux,
            sender: Host::Server,
            ip: IpVersion::V4,
            transport: Transport::Tcp,
        }
    }

    pub fn is_quic(&self) -> bool {
        self.transport == Transport::Quic
    }

    /// QUIC finds the path's MTU by probes (RFC 9000 §14.3), but cannot go below this.
    pub fn min_mtu(&self) -> u16 {
        self.ip.min_mtu().max(if self.is_quic() { quic::min_mtu(self.ip) } else { 128 })
    }

    /// A packet of this IP size, of which `header` is not data, as the stages would see it.
    pub fn packet(&self, size: u16, header: u16) -> Packet {
        let protocol = if self.is_quic() { Protocol::Udp } else { Protocol::Tcp };
        let flags = if self.timestamps { Flags::ACK.with(Flags::TIMESTAMPS) } else { Flags::ACK };
        Packet { protocol, size, header: header as u8, flags, ..Packet::default() }
    }

    pub fn sender_os(&self) -> &'static OsDefaults {
        if self.sender == Host::Server { self.server_os } else { self.subscriber_os }.defaults()
    }

    pub fn receiver_os(&self) -> &'static OsDefaults {
        if self.sender == Host::Server { self.subscriber_os } else { self.server_os }.defaults()
    }

    /// The same two hosts, with `sender` sending. Timers that were at their host's default stay so.
    pub fn sent_by(&self, sender: Host) -> Self {
        let mut turned = Self { sender, ..self.clone() };
        if self.min_rto == self.sender_os().min_rto {
            turned.min_rto = turned.sender_os().min_rto;
        }
        if self.ack_delay == self.receiver_os().ack_delay && !self.is_quic() {
            turned.ack_delay = turned.receiver_os().ack_delay;
        }
        turned
    }

    /// The mean time that both hosts add to a round trip, after a `rest` without segments.
    pub fn host_delay(&self, rest: Span) -> Span {
        if self.host_timing { timing::mean_delay(rest) } else { Span::ZERO }
    }

    /// How often in a second the reader holds its ACKs back for longer than this.
    pub fn pauses_longer_than(&self, length: Span) -> f64 {
        let heeds_reader = self.host_timing && self.segments_per_ack() == Some(2);
        if heeds_reader { timing::pauses_longer_than(length) } else { 0.0 }
    }

    /// In a steady stream, what arrives within this time gets one ACK.
    pub fn ack_turn(&self) -> Span {
        let shares_acks = self.coalesce == Some(true)
            || self.receive_window.is_none() && self.segments_per_ack() == Some(2);
        if self.host_timing && shares_acks { timing::mean_turn() } else { Span::ZERO }
    }

    /// Of those that arrive behind a hole at this `rate`. No part of the promised interface.
    #[doc(hidden)]
    pub fn segments_per_duplicate_ack(&self, rate: f64) -> f64 {
        if self.profile == Profile::Linux { super::linux::compressed_stride(rate) } else { 1.0 }
    }

    /// Whether the send buffer is Linux's own, and not a plain limit on the bytes in flight.
    pub fn has_linux_send_buffer(&self) -> bool {
        let is_default = self.profile == Profile::Linux && self.send_buffer.is_none();
        is_default && !self.is_quic() && self.sender_os().has_linux_send_buffer
    }

    /// The IP and TCP headers of a data segment.
    pub fn header_bytes(&self) -> u16 {
        self.bare_header_bytes() + if self.timestamps { TIMESTAMP_BYTES } else { 0 }
    }

    /// The same without options.
    pub fn bare_header_bytes(&self) -> u16 {
        match self.transport {
            Transport::Tcp => TCP_HEADER_BYTES + self.ip.extra_bytes(),
            Transport::Quic => quic::header_bytes(self.ip),
        }
    }

    /// Whether it is L4S: ACKs count the marks (RFC 9768), and every packet is ECT(1) (RFC 9331).
    pub fn is_l4s(&self) -> bool {
        self.congestion == Congestion::Prague
    }

    /// That of ACKs, SYNs and retransmissions, which classic ECN leaves unmarked (RFC 3168 §6.1).
    pub(crate) fn control_ecn(&self) -> Ecn {
        if self.is_l4s() { Ecn::Capable1 } else { Ecn::NotCapable }
    }

    pub(crate) fn data_ecn(&self) -> Ecn {
        if self.ecn && !self.is_l4s() { Ecn::Capable0 } else { self.control_ecn() }
    }

    /// The payload of a full segment, whose IP size is `mtu`.
    pub fn mss(&self) -> u32 {
        self.mtu.saturating_sub(self.header_bytes()).into()
    }

    /// With segments that fit this path MTU.
    pub fn within_mtu(&self, path_mtu: Option<u16>) -> Self {
        Self { mtu: path_mtu.map_or(self.mtu, |mtu| mtu.min(self.mtu)), ..self.clone() }
    }

    /// The IP size of a pure ACK with no SACK blocks.
    pub fn ack_bytes(&self) -> u16 {
        self.ack_size.map_or(self.header_bytes(), |size| size.0 as u16)
    }

    /// In a steady stream. Absent: one ACK every `ack_delay`, whatever the rate.
    pub fn segments_per_ack(&self) -> Option<u32> {
        match self.ack_every {
            _ if self.ack_delay == Span::ZERO => Some(1),
            AckEvery::Segments(count) => Some(count),
            AckEvery::Timer => None,
        }
    }

    /// The largest window that the receiver will advertise.
    pub fn receive_limit(&self) -> Bytes {
        self.receive_window.unwrap_or(match self.profile {
            _ if self.is_quic() => quic::RECEIVE_LIMIT,
            Profile::Linux => self.receiver_os().receive_limit,
            Profile::Classic => MAX_WINDOW,
        })
    }

    /// The payload that the send buffer lets a sender keep in flight.
    pub fn send_limit(&self) -> Bytes {
        self.send_buffer.unwrap_or(match self.profile {
            Profile::Linux if !self.is_quic() => self.sender_os().send_limit,
            _ => MAX_WINDOW,
        })
    }

    /// The payload in flight that both limits allow, in whole segments.
    pub fn largest_window(&self) -> Bytes {
        let limit = self.receive_limit().min(self.send_limit()).0;
        Bytes(limit - limit % u64::from(self.mss()))
    }

    pub fn check(&self) -> Result<(), Invalid> {
        self.check_profile()?;
        let least = self.min_mtu();
        Invalid::unless(self.mtu >= least, "mtu", format!("must be at least {least}"))?;
        let [least, most] = [40, 120].map(|bytes| bytes + u64::from(self.ip.extra_bytes()));
        let mss = self.mss();
        for (key, size) in [
            ("receive_window", self.receive_window),
            ("send_buffer", self.send_buffer),
            ("initial_threshold", self.initial_threshold),
        ] {
            Invalid::unless(
                size.is_none_or(|size| (Bytes(mss.into())..=MAX_WINDOW).contains(&size)),
                key,
                format!("must be from one segment ({mss} B) to 1 GiB, TCP's largest window"),
            )?;
        }
        let segments_per_ack = match self.ack_every {
            AckEvery::Segments(count) => count,
            AckEvery::Timer => 1,
        };
        for (key, count) in
            [("initial_window", self.initial_window), ("ack_every", segments_per_ack)]
        {
            let holds = (1..=10_000).contains(&count);
            Invalid::unless(holds, key, "must be from 1 to 10000 segments")?;
        }
        Invalid::unless(
            self.ack_size.is_none_or(|size| (least..=most).contains(&size.0)),
            "ack_size",
            format!(
                "must be from {least} B to {most} B, the least and most that IP and TCP headers can take"
            ),
        )?;
        for (key, span) in [
            ("ack_delay", self.ack_delay),
            ("min_rto", self.min_rto),
            ("timer_granularity", self.timer_granularity),
        ] {
            Invalid::unless(span <= Span::secs(60), key, "must be at most 60 s")?;
        }
        Invalid::unless(self.min_rto >= Span::millis(1), "min_rto", "must be at least 1 ms")
    }

    /// Refuses what the profile would otherwise have to ignore.
    fn check_profile(&self) -> Result<(), Invalid> {
        if self.profile == Profile::Linux {
            Invalid::unless(
                self.limited_transmit,
                "limited_transmit",
                "Linux cannot turn this off; set profile = \"classic\"",
            )?;
            let can_coalesce = self.host_timing || self.coalesce != Some(true);
            Invalid::unless(can_coalesce, "coalesce", "this needs host_timing = true")?;
            Invalid::unless(self.ecn || !self.is_l4s(), "ecn", "Prague cannot work without ECN")?;
            let name = if self.is_l4s() { "Prague" } else { "BBR" };
            let paced = self.pacing || !self.congestion.paces();
            return Invalid::unless(paced, "pacing", format!("{name} cannot work without pacing"));
        }
        Invalid::unless(
            matches!(self.congestion, Congestion::Reno | Congestion::NewReno),
            "congestion",
            format!(
                "{} needs profile = \"linux\"; classic has reno and newreno",
                self.congestion.name()
            ),
        )?;
        [
            ("timestamps", self.timestamps),
            ("pacing", self.pacing),
            ("ecn", self.ecn),
            ("hystart", self.hystart),
            ("offload", self.offload),
            ("host_timing", self.host_timing),
            ("coalesce", self.coalesce == Some(true)),
            ("subscriber_os", self.subscriber_os != Os::Linux),
            ("server_os", self.server_os != Os::Linux),
        ]
        .into_iter()
        .try_for_each(|(key, on)| {
            Invalid::unless(!on, key, "classic TCP does not have this; set profile = \"linux\"")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tcp::TcpSettings;

    #[test]
    fn sizes_follow_from_the_options() {
        let sizes = |config: TcpConfig| (config.mss(), config.ack_bytes());
        assert_eq!(sizes(TcpConfig::default()), (1448, 52));
        let classic = TcpConfig::of(Profile::Classic);
        assert_eq!(sizes(classic.clone()), (1460, 40));
        assert_eq!(
            sizes(TcpConfig { mtu: 1540, ack_size: Some(Bytes(60)), ..classic }),
            (1500, 60)
        );
    }

    #[test]
    fn a_flow_s_profile_decides_the_defaults_that_the_table_leaves_open() {
        let table = TcpSettings { initial_window: Some(4), ..TcpSettings::default() };
        let flow = TcpSettings { profile: Some(Profile::Classic), ..TcpSettings::default() };
        let expected =
            TcpConfig { initial_window: 4, mtu: 1492, ..TcpConfig::of(Profile::Classic) };
        assert_eq!(flow.or(&table).resolve(1492), Ok(expected));
    }

    #[test]
    fn what_cannot_work_is_refused_by_its_key() {
        let (linux, classic) = (TcpConfig::default, || TcpConfig::of(Profile::Classic));
        let never = AckEvery::Segments(0);
        for (key, config) in [
            ("congestion", TcpConfig { congestion: Congestion::Cubic, ..classic() }),
            ("ecn", TcpConfig { ecn: true, ..classic() }),
            ("pacing", TcpConfig { congestion: Congestion::Bbr, ..linux() }),
            ("mtu", TcpConfig { mtu: 52, ..linux() }),
            ("receive_window", TcpConfig { receive_window: Some(Bytes(1000)), ..linux() }),
            ("send_buffer", TcpConfig { send_buffer: Some(Bytes(u64::MAX)), ..linux() }),
            ("initial_window", TcpConfig { initial_window: 0, ..linux() }),
            ("ack_every", TcpConfig { ack_every: never, ack_delay: Span::ZERO, ..linux() }),
            ("ack_size", TcpConfig { ack_size: Some(Bytes(39)), ..linux() }),
            ("min_rto", TcpConfig { min_rto: Span::ZERO, ..linux() }),
        ] {
            assert_eq!(config.check().unwrap_err().key, key);
        }
    }
}
