//! The packet descriptor. The simulator makes descriptors up; the emulator reads them from bytes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::dscp::ServiceClass;
use crate::units::Time;

/// IPv4 and TCP headers without options.
pub const TCP_HEADER_BYTES: u16 = 40;
/// IPv4 and UDP headers, and also IPv4 and an ICMP echo header.
pub const UDP_HEADER_BYTES: u16 = 28;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(with = "u8", extend("enum" = [4, 6]))]
pub enum IpVersion {
    #[default]
    #[serde(rename = "4")]
    V4,
    #[serde(rename = "6")]
    V6,
}

impl IpVersion {
    /// What its header has beyond IPv4's.
    pub const fn extra_bytes(self) -> u16 {
        match self {
            Self::V4 => 0,
            Self::V6 => 20,
        }
    }

    /// With UDP's header, or with that of an ICMP echo.
    pub const fn udp_header_bytes(self) -> u16 {
        UDP_HEADER_BYTES + self.extra_bytes()
    }

    /// What every link must carry (RFC 791, RFC 8200 §5).
    pub const fn min_mtu(self) -> u16 {
        match self {
            Self::V4 => 68,
            Self::V6 => 1280,
        }
    }
}

/// All that a line needs to know of a packet, in one cache line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Packet {
    /// The connection, the same in both directions.
    pub flow: FlowId,
    /// The driver's own reference to the packet's real bytes. Stages only copy it.
    pub handle: u32,
    /// TCP: the first byte carried. Otherwise the datagram's number.
    pub seq: Seq,
    pub ack: Seq,
    /// The advertised window in bytes.
    pub window: u32,
    /// The IP total length.
    pub size: u16,
    pub flags: Flags,
    /// How much of `size` is IP and transport headers, options included.
    pub header: u8,
    pub protocol: Protocol,
    pub ecn: Ecn,
    pub sack_count: u8,
    /// Where the packet goes next. The network moves it along.
    pub route: Route,
    /// TCP: TSval and TSecr (RFC 7323). Otherwise see [`Packet::sent_at`].
    pub timestamps: [u32; 2],
    /// The first `sack_count` are valid, in the order sent (RFC 2018).
    pub sack: [SackBlock; 3],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FlowId(pub u32);

/// A position on a path through the network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Route(pub(crate) u32);

/// A TCP sequence number, which wraps (RFC 9293 §3.4).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seq(pub u32);

/// The bytes from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SackBlock {
    pub start: Seq,
    pub end: Seq,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Protocol {
    #[default]
    Tcp,
    Udp,
    Icmp,
    /// Anything else, IP fragments included.
    Other,
}

/// The ECN field of the IP header, with its code points (RFC 3168 §5).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Ecn {
    #[default]
    NotCapable = 0,
    Capable1 = 1,
    Capable0 = 2,
    Congested = 3,
}

/// TCP's flags in the low byte, as on the wire, and our own notes in the high byte.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(pub u16);

impl Route {
    #[inline]
    pub(crate) const fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl Flags {
    pub const NONE: Self = Self(0);
    pub const FIN: Self = Self(0x01);
    pub const SYN: Self = Self(0x02);
    pub const RST: Self = Self(0x04);
    pub const PSH: Self = Self(0x08);
    /// On an ICMP packet this marks the echo reply.
    pub const ACK: Self = Self(0x10);
    pub const URG: Self = Self(0x20);
    pub const ECE: Self = Self(0x40);
    pub const CWR: Self = Self(0x80);
    /// The segment carries the timestamp option.
    pub const TIMESTAMPS: Self = Self(0x100);
    /// The segment carries an option that the descriptor cannot express, so filters spare it.
    pub const OPAQUE: Self = Self(0x200);
    /// An ACK made by the regenerator. It borrows the `handle` of the ACK it was made from,
    /// which follows it on the same route.
    pub const REGENERATED: Self = Self(0x400);
    /// The ICMP message that [`Packet::too_big`] makes.
    pub const TOO_BIG: Self = Self(0x800);
    /// TCP's ninth flag, which accurate ECN uses.
    pub const AE: Self = Self(0x1000);
    /// The top three bits hold the packet's [`ServiceClass`].
    const CLASS_SHIFT: u32 = 13;

    pub const fn of_class(class: ServiceClass) -> Self {
        Self((class as u16) << Self::CLASS_SHIFT)
    }

    /// AE, CWR and ECE as a counter of marks (RFC 9768 §3.2.2).
    #[inline]
    pub const fn ace(self) -> u8 {
        (self.0 >> 6 & 3 | self.0 >> 10 & 4) as u8
    }

    #[inline]
    pub const fn of_ace(count: u8) -> Self {
        Self((count as u16 & 3) << 6 | (count as u16 & 4) << 10)
    }

    #[inline]
    pub const fn any(self, others: Self) -> bool {
        self.0 & others.0 != 0
    }

    #[inline]
    pub const fn with(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }

    #[inline]
    pub const fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }
}

impl Seq {
    /// How far this number lies beyond `other`; negative if it lies before.
    #[inline]
    pub const fn beyond(self, other: Self) -> i32 {
        self.0.wrapping_sub(other.0) as i32
    }

    #[inline]
    pub const fn plus(self, bytes: u32) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

impl SackBlock {
    #[inline]
    pub const fn holds(self, inner: Self) -> bool {
        inner.start.beyond(self.start) >= 0 && self.end.beyond(inner.end) >= 0
    }
}

impl Packet {
    /// A UDP or ICMP packet of `size` IP bytes that leaves its sender at `now`.
    pub fn datagram(protocol: Protocol, size: u16, number: u32, now: Time) -> Self {
        Self {
            protocol,
            size,
            header: UDP_HEADER_BYTES as u8,
            seq: Seq(number),
            timestamps: [(now.0 >> 32) as u32, now.0 as u32],
            ..Self::default()
        }
    }

    /// The same datagram, of the same size, with the header of this version.
    pub fn over(self, ip: IpVersion) -> Self {
        Self { header: ip.udp_header_bytes() as u8, ..self }
    }

    pub fn class(&self) -> ServiceClass {
        let class = ServiceClass::ALL.get(usize::from(self.flags.0 >> Flags::CLASS_SHIFT));
        class.copied().unwrap_or(ServiceClass::Standard)
    }

    /// The ICMP message that tells this packet's sender the `mtu` which it exceeds (RFC 1191 §4).
    /// It keeps `flow`, `handle`, `seq` and `timestamps`, and has the packet's size as its `ack`.
    pub fn too_big(&self, mtu: u16) -> Self {
        Self {
            protocol: Protocol::Icmp,
            flags: Flags::TOO_BIG,
            // It quotes the IP header and 8 bytes more (RFC 792).
            size: 2 * UDP_HEADER_BYTES,
            header: UDP_HEADER_BYTES as u8,
            ack: Seq(self.size.into()),
            window: mtu.into(),
            ecn: Ecn::NotCapable,
            sack_count: 0,
            ..*self
        }
    }

    /// The MTU that it tells of, if [`Packet::too_big`] made it.
    #[inline]
    pub fn next_hop_mtu(&self) -> Option<u16> {
        self.flags.any(Flags::TOO_BIG).then_some(self.window as u16)
    }

    /// When a packet made by [`Packet::datagram`] was sent.
    pub fn sent_at(&self) -> Time {
        Time(u64::from(self.timestamps[0]) << 32 | u64::from(self.timestamps[1]))
    }

    #[inline]
    pub fn payload(&self) -> u32 {
        self.size.saturating_sub(self.header.into()).into()
    }

    /// A TCP acknowledgement with no data, and no part in opening or closing the connection.
    #[inline]
    pub fn is_pure_ack(&self) -> bool {
        self.protocol == Protocol::Tcp && self.only_acknowledges()
    }

    /// The same of either transport. It is for the books, as no stage could tell QUIC's.
    #[inline]
    pub fn only_acknowledges(&self) -> bool {
        matches!(self.protocol, Protocol::Tcp | Protocol::Udp)
            && self.payload() == 0
            && self.flags.any(Flags::ACK)
            && !self.flags.any(Flags::SYN.with(Flags::FIN).with(Flags::RST).with(Flags::URG))
    }

    #[inline]
    pub fn sack_blocks(&self) -> &[SackBlock] {
        &self.sack[..self.sack_count.into()]
    }

    /// A first block below the ACK number, or inside the second, reports a duplicate (RFC 2883 §5).
    #[inline]
    pub fn has_dsack(&self) -> bool {
        let [first, rest @ ..] = self.sack_blocks() else { return false };
        self.ack.beyond(first.end) >= 0 || rest.first().is_some_and(|second| second.holds(*first))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has_dsack(ack: u32, blocks: &[(u32, u32)]) -> bool {
        let mut packet =
            Packet { ack: Seq(ack), sack_count: blocks.len() as u8, ..Packet::default() };
        for (block, &(start, end)) in packet.sack.iter_mut().zip(blocks) {
            *block = SackBlock { start: Seq(start), end: Seq(end) };
        }
        packet.has_dsack()
    }

    #[test]
    fn a_duplicate_lies_below_the_ack_or_inside_the_second_block() {
        assert!(has_dsack(4000, &[(3000, 3500)]) && has_dsack(4000, &[(3500, 4000)]));
        assert!(has_dsack(4000, &[(5000, 5500), (4500, 5500)]));
        assert!(!has_dsack(4000, &[]) && !has_dsack(4000, &[(4500, 5500)]));
        assert!(!has_dsack(4000, &[(6000, 6500), (4500, 5500)]));
        assert!(!has_dsack(4000, &[(3500, 4500)]), "only partly below");
    }
}
