//! Media: when a frame may leave, and what it costs. Every link has one.
//!
//! A [`Medium`] answers in closed form for `explain`, and gives the [`Scheduler`] that the
//! simulator and the emulator run. An [`AccessType`] reads its keys of `[access]` and makes the
//! media of the subscribers' lines. Nothing outside this module asks which kind a medium is.
//!
//! To add one, write a file that implements both, as `apon.rs` does, and give it a line in
//! `access_types!`.

mod apon;
mod burst_train;
mod constant;
mod credit;
mod docsis;
mod epon;
mod fair_queue;
mod gpon;
mod grants;
mod one_by_one;
mod pacer;
pub(crate) mod pon;
pub(crate) mod released;
mod scheduler;
#[cfg(test)]
mod tests;
mod token_bucket;
mod varying;
mod wifi;

pub use constant::ConstantRate;
pub use grants::Grants;
pub use scheduler::{Crossed, Ports, Scheduler, Wakes};
pub(crate) use {docsis::Cmts, fair_queue::FairQueue};

use std::fmt::Debug;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};

use crate::framing::Framing;
use crate::invalid::Invalid;
use crate::packet::Packet;
use crate::settings::{Direction, QueueKind, Shaper, Subscriber, VaryingRate};
use crate::units::{Rate, Span};

macro_rules! access_types {
    ($($(#[$attribute:meta])* $kind:ident $name:literal => $type:expr,)*) => {
        /// The `type` of `[access]`.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        pub enum AccessKind {
            $($(#[$attribute])* #[serde(rename = $name)] $kind,)*
        }

        impl AccessKind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => $name,)* }
            }

            fn offers(self) -> &'static [Feature] {
                match self { $(Self::$kind => $type.offers(),)* }
            }

            /// Hands its [`AccessType`] to code that reads keys of any type.
            pub fn visit<V: Visitor>(self, visitor: V) -> V::Output {
                match self { $(Self::$kind => visitor.visit(&$type),)* }
            }
        }
    };
}

access_types! {
    #[default]
    Link "link" => constant::Link,
    Dsl "dsl" => constant::Dsl,
    Gpon "gpon" => gpon::GPON,
    Xgpon "xgpon" => gpon::XGPON,
    Xgspon "xgspon" => gpon::XGSPON,
    Apon "apon" => apon::Apon,
    Epon "epon" => epon::EPON,
    TenGepon "10gepon" => epon::TEN_GEPON,
    Docsis "docsis" => docsis::Docsis,
}

/// What only some types of access take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// Under dynamic allocation.
    Tconts,
    VaryingRate,
}

impl AccessKind {
    pub fn has(self, feature: Feature) -> bool {
        self.offers().contains(&feature)
    }

    /// The types that have it, for a message: "link or dsl".
    pub fn names_with(feature: Feature) -> String {
        let having = Self::ALL.iter().filter(|kind| kind.has(feature));
        match having.map(|kind| kind.name()).collect::<Vec<_>>()[..] {
            [ref others @ .., last] if !others.is_empty() => {
                format!("{} or {last}", others.join(", "))
            }
            ref names => names.concat(),
        }
    }
}

/// One value of `access.type`.
pub trait AccessType {
    /// The keys of `[access]` that are its own. Their doc comments are the editor's help.
    type Keys: DeserializeOwned + JsonSchema;
    /// Whether it takes `interleaving_delay`.
    const INTERLEAVES: bool = false;

    fn offers(&self) -> &'static [Feature] {
        &[]
    }

    /// What a line's `rate` counts, given the framing that the file asks for.
    fn framing(&self, asked: Option<Framing>) -> Result<Framing, String> {
        Ok(asked.unwrap_or_default())
    }

    fn media(&self, keys: &Self::Keys) -> Result<Media, Invalid>;
}

/// See [`AccessKind::visit`].
pub trait Visitor {
    type Output;

    fn visit<T: AccessType>(self, access_type: &T) -> Self::Output;
}

/// The defaults are those of a link that has a constant rate to itself.
///
/// Its `Debug` text is its identity, by which sweeps reuse runs, so that must show every setting.
pub trait Medium: Debug + Send + Sync {
    /// `None` if frames leave back to back at the link's rate. A shared medium is asked once for
    /// all subscribers, and any other once for each.
    fn scheduler(&self, _group: ServiceGroup) -> Option<Box<dyn Scheduler>> {
        None
    }

    /// What these subscribers have between them, if they share it.
    fn shared(&self, _subscribers: &[Subscriber]) -> Option<Shared> {
        None
    }

    /// What one queue of a subscriber can claim, if subscribers contend for the medium.
    fn claim(&self, _subscriber: &Subscriber, _tcont: usize) -> Option<Claim> {
        None
    }

    /// The bursts in which it sends, if it does.
    fn grants(&self) -> Option<Grants> {
        None
    }

    /// The rate that a largest grant leaves each subscriber, and its key in `[access]`.
    fn grant_cap(&self) -> Option<(Rate, &'static str)> {
        None
    }

    /// What one of a backlog of such packets takes of the link's `rate`.
    fn cost_bytes(&self, rate: Rate, _packet: &Packet, framed_bytes: f64) -> f64 {
        self.grants().map_or(framed_bytes, |grants| grants.cost_bytes(rate, framed_bytes))
    }

    /// The time that a lone frame takes, `access_delay` aside. `None`: that of its bits at `rate`.
    fn crossing_time_s(&self, rate: Rate, framed_bytes: f64) -> Option<f64> {
        self.grants().map(|grants| grants.crossing_time_s(rate, framed_bytes))
    }

    /// Whether a subscriber's two directions take turns on it, and so have one scheduler.
    fn is_half_duplex(&self) -> bool {
        false
    }

    /// The `queue` of a line that names none.
    fn usual_queue(&self) -> QueueKind {
        QueueKind::Fifo
    }

    /// The shaper whose `burst` lets it exceed its rate for a while, if it is one.
    fn token_bucket(&self) -> Option<&Shaper> {
        None
    }

    /// How its rate changes with time, if it does.
    fn varying_rate(&self) -> Option<&VaryingRate> {
        None
    }

    /// The least time from asking to send to sending. Zero if it need not ask.
    fn request_time(&self) -> Span {
        Span::ZERO
    }

    /// For how long a subscriber can save up its rate, to send it all in one burst.
    fn saving_time(&self) -> Span {
        Span::ZERO
    }

    /// The time between the bursts of a light stream, such as ACKs.
    fn burst_spacing(&self) -> Span {
        self.grants().map_or(Span::ZERO, |it| it.period)
    }

    /// The device that holds the queue, if that is the ISP's though it stands in the home.
    fn terminal(&self) -> Option<&'static str> {
        None
    }

    /// Whether a subscriber may have several queues on it, each with a contract.
    fn has_tconts(&self) -> bool {
        false
    }

    /// Whether these subscribers fit. Keys are whole paths, as `--set` takes them.
    fn check(&self, _subscribers: &[Subscriber]) -> Result<(), Invalid> {
        Ok(())
    }

    /// The mean wait of a lone frame that fits one grant, where none is reserved for it.
    fn access_delay(&self) -> Span {
        self.grants().map_or(Span::ZERO, |grants| grants.period / 2) + self.request_time()
    }
}

fn check_count(subscribers: &[Subscriber], most: usize, name: &str) -> Result<(), Invalid> {
    let (Some(last), count) = (subscribers.last(), subscribers.len()) else { return Ok(()) };
    Invalid::unless(
        count <= most,
        &format!("{}.count", last.table()),
        format!("one {name} serves at most {most} subscribers, and this one has {count}"),
    )
}

/// The subscribers that one medium serves.
#[derive(Clone, Copy)]
pub struct ServiceGroup<'a> {
    pub subscribers: &'a [Subscriber],
    pub framing: &'a Framing,
    pub seed: u64,
}

/// One direction of a medium that subscribers share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shared {
    /// As in "the PON is full".
    pub name: &'static str,
    /// Counted as a line's `rate` is.
    pub capacity: Rate,
    /// The key of `[access]` that sets its rate.
    pub rate_key: &'static str,
}

/// A queue's part of a shared medium.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Claim {
    pub guarantee: Rate,
    /// Against the others', in sharing what the guarantees leave.
    pub weight: f64,
}

impl Claim {
    pub const EQUAL: Self = Self { guarantee: Rate(0), weight: 1.0 };
}

/// The media of the subscribers' lines, down and up.
#[derive(Clone, Debug)]
pub struct Media([Arc<dyn Medium>; 2]);

impl Media {
    pub fn new(down: impl Medium + 'static, up: impl Medium + 'static) -> Self {
        Self([Arc::new(down), Arc::new(up)])
    }

    pub fn going(&self, direction: Direction) -> &dyn Medium {
        &*self.0[direction as usize]
    }
}

impl Default for Media {
    fn default() -> Self {
        Self::new(ConstantRate, ConstantRate)
    }
}

impl PartialEq for Media {
    fn eq(&self, other: &Self) -> bool {
        format!("{self:?}") == format!("{other:?}")
    }
}

impl Serialize for Media {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{self:?}"))
    }
}
