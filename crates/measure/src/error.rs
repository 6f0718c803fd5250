//! Why a test gave no result.

use linelab_model::units::Span;

use crate::rules::{SETUP_TIMEOUT, SILENCE_TIMEOUT};
use crate::wire::VERSION;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The caller's settings, address, key or file cannot work.
    #[error("{0}")]
    Invalid(String),
    #[error("no answer from the server within {SETUP_TIMEOUT}: it is down or out of reach")]
    NoAnswer,
    #[error("nothing listens at the server's address: is `linelab serve` running there?")]
    NotListening,
    #[error(
        "UDP is blocked: the server's port takes TCP connections, but no answer comes by UDP. \
         Open the same port for UDP"
    )]
    UdpBlocked,
    #[error("the server is gone: nothing has come from it for {SILENCE_TIMEOUT}")]
    Silence,
    #[error(
        "UDP was blocked or the server hung during the test: its port takes TCP connections, \
         but nothing has come by UDP for {SILENCE_TIMEOUT}"
    )]
    UdpLost,
    #[error(
        "UDP load is blocked: small messages pass, but no datagram of {0} B arrives. \
         Try a smaller packet size, and stop other traffic that may keep a queue full"
    )]
    LoadBlocked(u16),
    #[error("the server refused the key: both ends need the same key file, or both none")]
    WrongKey,
    #[error("the server speaks version {0} of the protocol, and this linelab version {VERSION}")]
    OtherVersion(u8),
    #[error("the server is busy: {}", match ahead {
        Some(ahead) => format!("this test was still number {ahead} in line when its wait ran out"),
        None => "as many clients wait as it allows".into(),
    })]
    Busy { ahead: Option<u32> },
    #[error("the server allows a test only {0}, and this one needs longer")]
    OutOfTime(Span),
    #[error("the test was cancelled")]
    Cancelled,
    #[error("cannot {action}: {cause}")]
    System { action: String, cause: std::io::Error },
}

impl Error {
    /// Whether the fault lies in what the caller gave, and not in what happened.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Invalid(_))
    }

    /// For `map_err`.
    pub(crate) fn system(action: impl Into<String>) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::System { action: action.into(), cause }
    }
}
