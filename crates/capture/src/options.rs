//! A segment's TCP options.

use etherparse::{TcpOptionElement, TcpOptionReadError, TcpOptionsIterator};

/// A timestamp, and the one that it echoes.
pub type Stamps = (u32, u32);

/// Those that few segments have.
#[derive(Default)]
pub struct RareOptions {
    pub sacks: Vec<(u32, u32)>,
    pub mss: Option<u16>,
    pub window_shift: Option<u8>,
}

#[inline]
pub fn read(bytes: &[u8]) -> (Option<Stamps>, Option<Box<RareOptions>>) {
    match *bytes {
        [] => (None, None),
        // Nearly every segment has this layout (RFC 7323, appendix A).
        [1, 1, 8, 10, a, b, c, d, e, f, g, h] => {
            (Some((u32::from_be_bytes([a, b, c, d]), u32::from_be_bytes([e, f, g, h]))), None)
        }
        _ => read_any(bytes),
    }
}

fn read_any(mut bytes: &[u8]) -> (Option<Stamps>, Option<Box<RareOptions>>) {
    let (mut stamps, mut rare) = (None, RareOptions::default());
    while !bytes.is_empty() {
        let mut options = TcpOptionsIterator::from_slice(bytes);
        match options.next() {
            Some(Ok(TcpOptionElement::Timestamp(value, echo))) => stamps = Some((value, echo)),
            Some(Ok(TcpOptionElement::SelectiveAcknowledgement(first, rest))) => {
                rare.sacks = std::iter::once(first).chain(rest.into_iter().flatten()).collect();
            }
            Some(Ok(TcpOptionElement::MaximumSegmentSize(bytes))) => rare.mss = Some(bytes),
            // RFC 7323 §2.3.
            Some(Ok(TcpOptionElement::WindowScale(shift))) => {
                rare.window_shift = Some(shift.min(14));
            }
            Some(Ok(_)) => {}
            // The library stops at options that it does not know, such as MPTCP's.
            Some(Err(TcpOptionReadError::UnknownId(_))) => {
                let length = bytes.get(1).filter(|&&length| length >= 2);
                bytes = length.and_then(|&it| bytes.get(it.into()..)).unwrap_or_default();
                continue;
            }
            _ => break,
        }
        bytes = &bytes[bytes.len() - options.rest().len()..];
    }
    (stamps, Some(Box::new(rare)))
}
