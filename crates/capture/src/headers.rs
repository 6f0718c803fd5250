//! From a frame to its TCP segment. Lengths come from the headers, since captures cut payloads.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use etherparse::{
    EtherType, Ethernet2HeaderSlice, IpNumber, LaxIpSlice, SingleVlanHeaderSlice, TcpHeader,
    TcpHeaderSlice,
};
use pcap_file::DataLink;

use crate::connection::{Flags, Record};
use crate::container::Frame;
use crate::options::{self, RareOptions};

const PPPOE_SESSION: EtherType = EtherType(0x8864);
const MPLS: EtherType = EtherType(0x8847);
/// RFC 2516 §4.
const PPPOE_HEADER_BYTES: usize = 6;
/// Linux's offload packets reach 512 KiB.
const MAX_PACKET_BYTES: usize = 1 << 20;
const CUT_SHORT: &str = "cut before the TCP header's end";
const NOT_IP: &str = "not IP";

pub enum Content {
    Tcp(Segment),
    Ip { protocol: &'static str, hosts: [Host; 2], bytes: u32 },
    Other(&'static str),
    UnknownLink,
}

/// Of `hosts` and `ports`, the source's comes first.
pub struct Segment {
    pub hosts: [Host; 2],
    pub ports: [u16; 2],
    pub record: Record,
    pub rare: Option<Box<RareOptions>>,
    /// The capture cut some options off.
    pub lacks_options: bool,
}

/// An address in two aligned words, which are copied and compared far faster than an [`IpAddr`].
/// IPv4's is mapped (RFC 4291 §2.5.5.2).
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Host(u64, u64);

impl From<Ipv6Addr> for Host {
    fn from(address: Ipv6Addr) -> Self {
        Self((address.to_bits() >> 64) as u64, address.to_bits() as u64)
    }
}

impl From<Ipv4Addr> for Host {
    fn from(address: Ipv4Addr) -> Self {
        Self(0, 0xffff << 32 | u64::from(address.to_bits()))
    }
}

impl Host {
    pub fn ip(self) -> IpAddr {
        Ipv6Addr::from_bits(u128::from(self.0) << 64 | u128::from(self.1)).to_canonical()
    }
}

pub fn parse(frame: &Frame) -> Content {
    let packet = ip_packet(frame.link, frame.bytes);
    let uncaptured = (frame.length as usize).saturating_sub(frame.bytes.len());
    packet.and_then(|packet| transport(packet, uncaptured)).unwrap_or_else(|other| other)
}

fn skip(bytes: &[u8], count: usize) -> Result<&[u8], Content> {
    bytes.get(count..).ok_or(Content::Other(CUT_SHORT))
}

fn ip_packet(link: DataLink, bytes: &[u8]) -> Result<&[u8], Content> {
    let typed = |type_at: usize, length: usize| {
        let rest = skip(bytes, length)?;
        untag(EtherType(u16::from_be_bytes([bytes[type_at], bytes[type_at + 1]])), rest)
    };
    match link {
        DataLink::ETHERNET => {
            let header =
                Ethernet2HeaderSlice::from_slice(bytes).map_err(|_| Content::Other(CUT_SHORT))?;
            untag(header.ether_type(), &bytes[header.slice().len()..])
        }
        // The BSDs wrote raw IP as 12 or 14, before it had a number of its own.
        DataLink::RAW | DataLink::IPV4 | DataLink::IPV6 | DataLink::Unknown(12 | 14) => Ok(bytes),
        DataLink::NULL | DataLink::LOOP => skip(bytes, 4),
        DataLink::LINUX_SLL => typed(14, 16),
        DataLink::LINUX_SLL2 => typed(0, 20),
        DataLink::C_HDLC => typed(2, 4),
        DataLink::PPP | DataLink::PPP_HDLC => ppp(bytes.strip_prefix(&[0xff, 3]).unwrap_or(bytes)),
        DataLink::PPP_ETHER => untag(PPPOE_SESSION, bytes),
        _ => Err(Content::UnknownLink),
    }
}

fn untag(mut kind: EtherType, mut bytes: &[u8]) -> Result<&[u8], Content> {
    loop {
        match kind {
            EtherType::IPV4 | EtherType::IPV6 => return Ok(bytes),
            EtherType::VLAN_TAGGED_FRAME
            | EtherType::PROVIDER_BRIDGING
            | EtherType::VLAN_DOUBLE_TAGGED_FRAME => {
                let tag = SingleVlanHeaderSlice::from_slice(bytes)
                    .map_err(|_| Content::Other(CUT_SHORT))?;
                (kind, bytes) = (tag.ether_type(), &bytes[tag.slice().len()..]);
            }
            PPPOE_SESSION => return ppp(skip(bytes, PPPOE_HEADER_BYTES)?),
            MPLS => {
                let rest = skip(bytes, 4)?;
                // RFC 3032 §2.1: the bottom of the stack.
                if bytes[2] & 1 == 1 {
                    return Ok(rest);
                }
                bytes = rest;
            }
            EtherType::ARP => return Err(Content::Other("ARP")),
            _ => return Err(Content::Other(NOT_IP)),
        }
    }
}

/// The protocol field may be compressed to one byte (RFC 1661 §6.5).
fn ppp(bytes: &[u8]) -> Result<&[u8], Content> {
    match bytes {
        [0, 0x21 | 0x57, rest @ ..] | [0x21 | 0x57, rest @ ..] => Ok(rest),
        _ => Err(Content::Other(NOT_IP)),
    }
}

fn transport(packet: &[u8], uncaptured: usize) -> Result<Content, Content> {
    let (ip, _) = LaxIpSlice::from_slice(packet).map_err(|_| {
        Content::Other(if matches!(packet.first().map(|it| it >> 4), Some(4 | 6)) {
            CUT_SHORT
        } else {
            NOT_IP
        })
    })?;
    let (stated, header_bytes, id, ecn) = match &ip {
        LaxIpSlice::Ipv4(it) => {
            let header = it.header();
            let extensions = it.extensions().auth.map_or(0, |it| it.slice().len());
            let stated = usize::from(header.total_len());
            (stated, header.slice().len() + extensions, header.identification(), header.ecn())
        }
        LaxIpSlice::Ipv6(it) => {
            let (header, payload) = (it.header(), usize::from(it.header().payload_length()));
            let stated = if payload == 0 { 0 } else { header.slice().len() + payload };
            (stated, header.slice().len() + it.extensions().slice().len(), 0, header.ecn())
        }
    };
    // Offload packets may leave the length to the card, or be too long for the field.
    let length = if stated == 0 { packet.len() + uncaptured } else { stated }.min(MAX_PACKET_BYTES);
    let hosts = match &ip {
        LaxIpSlice::Ipv4(it) => {
            [it.header().source_addr().into(), it.header().destination_addr().into()]
        }
        LaxIpSlice::Ipv6(it) => {
            [it.header().source_addr().into(), it.header().destination_addr().into()]
        }
    };
    let other = |protocol| Content::Ip { protocol, hosts, bytes: length as u32 };
    match ip.payload_ip_number() {
        _ if ip.is_fragmenting_payload() => return Err(other("IP fragments")),
        IpNumber::TCP => {}
        IpNumber::UDP => return Err(other("UDP")),
        IpNumber::ICMP | IpNumber::IPV6_ICMP => return Err(other("ICMP")),
        _ => return Err(other("other IP")),
    }

    let captured = ip.payload().payload;
    let mut padded;
    let tcp = match TcpHeaderSlice::from_slice(captured) {
        Ok(tcp) => tcp,
        Err(_) => {
            // Everything that is needed lies ahead of the checksum.
            padded = [0; TcpHeader::MAX_LEN];
            if !(16..padded.len()).contains(&captured.len()) {
                return Err(Content::Other(CUT_SHORT));
            }
            padded[..captured.len()].copy_from_slice(captured);
            TcpHeaderSlice::from_slice(&padded).map_err(|_| Content::Other("malformed TCP"))?
        }
    };
    let (tcp_bytes, headers) = (tcp.slice().len(), header_bytes + tcp.slice().len());
    let payload = length.checked_sub(headers).ok_or(Content::Other("malformed TCP"))?;
    let options = captured.get(TcpHeader::MIN_LEN..tcp_bytes.min(captured.len()));
    let (stamps, rare) = options::read(options.unwrap_or_default());
    let (stamp, echo) = stamps.unwrap_or_default();
    let flags = Flags::NONE
        .with(Flags::STAMPED, stamps.is_some())
        .with(Flags::SYN, tcp.syn())
        .with(Flags::ACK, tcp.ack())
        .with(Flags::FIN, tcp.fin())
        .with(Flags::RST, tcp.rst())
        .with(Flags::MARK_ECHO, tcp.ece() && !tcp.syn())
        .with(Flags::MARKED, ecn.value() == 3);
    let record = Record {
        seq: tcp.sequence_number(),
        ack: tcp.acknowledgment_number(),
        payload: payload as u32,
        stamp,
        echo,
        window: tcp.window_size(),
        sacks: rare.as_ref().map_or(0, |it| it.sacks.len() as u8),
        id,
        header_bytes: headers.try_into().unwrap_or(u8::MAX),
        flags,
        ..Record::default()
    };
    let (ports, lacks_options) =
        ([tcp.source_port(), tcp.destination_port()], captured.len() < tcp_bytes);
    Ok(Content::Tcp(Segment { hosts, ports, record, rare, lacks_options }))
}
