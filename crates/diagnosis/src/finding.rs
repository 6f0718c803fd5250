//! A cause with its place and its figures.

use linelab_model::config::Direction;
use linelab_model::topology::{Element, Host, Party, Role};

use crate::{Boost, Cause, Confidence, NamedCause};

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub sign: Sign,
    pub place: Option<Place>,
    pub confidence: Confidence,
    /// The home's Wi-Fi would do the same, so it is laid to nobody.
    pub may_be_wifi: bool,
}

/// An element of the path, or a host.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// As in a run's results. The ends of a line can tell a policer, but not its name.
    pub name: Option<String>,
    /// Absent for a host.
    pub role: Option<Role>,
    pub direction: Direction,
    pub rate_bps: Option<f64>,
    pub owner: Party,
    pub queue_owner: Party,
}

/// What shows a cause. A figure that is not known is left out of its sentence.
#[derive(Clone, Debug, PartialEq)]
pub enum Sign {
    /// The flow fills the place, whose role gives the cause.
    Full {
        goodput_bps: f64,
        line_bps: Option<f64>,
    },
    /// `share` is what the others take, and `loss` is a stream's.
    Shared {
        subscribers: Option<usize>,
        share: Option<f64>,
        loss: Option<f64>,
    },
    Competing {
        flows: Option<usize>,
        share: Option<f64>,
        loss: Option<f64>,
    },
    SmallBucket {
        bytes: Option<f64>,
        needed_bytes: Option<f64>,
        loss: Option<f64>,
    },
    /// Too small to keep the line busy after the sender backs off.
    SmallBuffer {
        bytes: Option<f64>,
        needed_bytes: Option<f64>,
        loss: Option<f64>,
    },
    /// Too small for what arrives at once.
    Bursts {
        bytes: Option<f64>,
        from_bps: Option<f64>,
        loss: Option<f64>,
    },
    QueueDelay {
        added_s: f64,
        idle_s: f64,
    },
    Loss {
        share: f64,
    },
    /// It follows no queue and no bucket, and yet chance would not give it.
    BunchedLoss {
        share: f64,
    },
    AcksFill {
        share: Option<f64>,
        needed_bps: Option<f64>,
    },
    AcksWait {
        wait_s: f64,
    },
    /// They wait, and what for is not seen.
    AcksQueue {
        wait_s: f64,
    },
    /// The receiver closes its window.
    SlowReader {
        time_share: f64,
    },
    ReceiveWindow {
        bytes: Option<f64>,
        needed_bytes: Option<f64>,
        time_share: Option<f64>,
    },
    SendBuffer {
        bytes: Option<f64>,
        needed_bytes: Option<f64>,
        time_share: Option<f64>,
    },
    /// `bytes` are all that it sent, and `rounds` the round trips that reaching the line's rate takes.
    SlowStart {
        bytes: f64,
        rounds: Option<f64>,
    },
    Application {
        offered_bps: Option<f64>,
    },
    /// The sender waits of its own accord for this share of the time.
    Pauses {
        time_share: f64,
    },
    Boost(Boost),
    /// As goodputs.
    VaryingRate {
        least_bps: f64,
        most_bps: f64,
        mean_bps: Option<f64>,
    },
    /// IP packets above this size vanish.
    Mtu {
        bytes: Option<f64>,
    },
    Host {
        at_least_bps: Option<f64>,
    },
    BlackHole {
        mtu_bytes: u16,
        packet_bytes: u16,
    },
    TcpLimit {
        tcp_bps: f64,
        udp_bps: f64,
    },
    UdpLimit {
        udp_bps: f64,
        tcp_bps: f64,
    },
    /// A flood is cut to this rate, with no queue.
    Policed {
        rate_bps: f64,
        bytes: f64,
    },
    /// The rate is all that an Ethernet port carries. `is_own`: this host's has that speed.
    PortCeiling {
        port_bps: f64,
        is_own: bool,
    },
    Wireless {
        at_least_bps: f64,
    },
    /// Too small for what arrives between two grants.
    GrantBuffer {
        bytes: f64,
    },
    /// What a flood shows of a queue.
    FullQueue {
        added_s: f64,
        idle_s: f64,
        bytes: f64,
        is_lower_bound: bool,
    },
    /// Bursts lose what is beyond this size, and a policer may be doing it.
    BufferLikeBucket {
        bytes: f64,
    },
    /// The same, where a buffer is the likelier of the two.
    BucketLikeBuffer {
        bytes: f64,
    },
    /// Packets always wait, yet the rate at which they pass moves.
    UnseenRivals {
        least_bps: f64,
        most_bps: f64,
    },
    /// A steady rate below the promised one, which may be a share of something busy.
    FairShare,
    /// `wanted` is a sentence that says what would decide.
    Unknown {
        wanted: String,
    },
}

impl Place {
    /// A class that is held to a rate though its link has room. That is a shaper.
    pub fn of_class(element: &Element, rate_bps: f64) -> Self {
        let (role, owner) = (Some(Role::Shaper), element.queue_owner);
        Self { role, rate_bps: Some(rate_bps), owner, ..Self::of(element) }
    }

    pub fn of(element: &Element) -> Self {
        Self {
            name: Some(element.name.clone()),
            role: Some(element.role),
            direction: element.direction,
            rate_bps: Some(element.rate.as_bps()),
            owner: element.owner,
            queue_owner: element.queue_owner,
        }
    }

    /// `direction` is that of the transfer's data.
    pub fn host(Host { name, owner }: Host, direction: Direction) -> Self {
        Self { name: Some(name), role: None, direction, rate_bps: None, owner, queue_owner: owner }
    }

    pub fn is(&self, element: &Element) -> bool {
        self.name.as_ref() == Some(&element.name)
    }

    pub(crate) fn is_policer(&self) -> bool {
        self.role == Some(Role::Policer)
    }
}

impl Finding {
    pub fn new(sign: Sign, place: Option<&Place>, confidence: Confidence) -> Self {
        Self { sign, place: place.cloned(), confidence, may_be_wifi: false }
    }

    pub fn unknown(wanted: impl Into<String>) -> Self {
        Self::new(Sign::Unknown { wanted: wanted.into() }, None, Confidence::Possible)
    }

    pub fn role(&self) -> Option<Role> {
        self.place.as_ref()?.role
    }

    pub fn cause(&self) -> Cause {
        match self.sign {
            Sign::Full { .. } => match self.role() {
                Some(Role::Core) => Cause::Core,
                Some(Role::Port) => Cause::Port,
                Some(Role::Tcont(_) | Role::GrantCap) => Cause::Tcont,
                Some(Role::Shaper | Role::Ingress | Role::PeakRate(_)) => Cause::Shaper,
                Some(Role::Policer) => Cause::Policer,
                Some(Role::LanPort) => Cause::LanPort,
                Some(Role::Wifi) => Cause::Wifi,
                _ => Cause::Line,
            },
            Sign::Shared { .. } => Cause::Shared,
            Sign::Competing { .. } => Cause::CompetingFlows,
            Sign::SmallBucket { .. } => Cause::Policer,
            Sign::SmallBuffer { .. } | Sign::Bursts { .. } => Cause::Buffer,
            Sign::QueueDelay { .. } => Cause::QueueDelay,
            Sign::Loss { .. } | Sign::BunchedLoss { .. } => Cause::Loss,
            Sign::AcksFill { .. } | Sign::AcksWait { .. } => Cause::AckPath,
            Sign::AcksQueue { .. } => Cause::AckPath,
            Sign::SlowReader { .. } => Cause::ReceiveWindow,
            Sign::ReceiveWindow { .. } => Cause::ReceiveWindow,
            Sign::SendBuffer { .. } => Cause::SendBuffer,
            Sign::SlowStart { .. } => Cause::SlowStart,
            Sign::Application { .. } | Sign::Pauses { .. } => Cause::Application,
            Sign::Boost(_) => Cause::Boost,
            Sign::VaryingRate { .. } => Cause::VaryingRate,
            Sign::Mtu { .. } | Sign::BlackHole { .. } => Cause::Mtu,
            Sign::Host { .. } => Cause::Host,
            Sign::UdpLimit { .. } => Cause::UdpLimit,
            Sign::Policed { .. } | Sign::TcpLimit { .. } => Cause::Policer,
            Sign::PortCeiling { .. } => Cause::LanPort,
            Sign::Wireless { .. } => Cause::Wifi,
            Sign::GrantBuffer { .. } => Cause::Buffer,
            Sign::FullQueue { .. } => Cause::QueueDelay,
            Sign::BufferLikeBucket { .. } => Cause::Buffer,
            Sign::BucketLikeBuffer { .. } => Cause::Policer,
            Sign::FairShare | Sign::UnseenRivals { .. } => Cause::Shared,
            Sign::Unknown { .. } => Cause::Unknown,
        }
    }

    /// Who can change it.
    pub fn who(&self) -> Option<Party> {
        let place = self.place.as_ref();
        match self.sign {
            _ if self.may_be_wifi => None,
            Sign::Competing { .. } => Some(Party::Subscriber),
            Sign::Shared { .. } => Some(Party::Isp),
            Sign::SmallBuffer { .. }
            | Sign::Bursts { .. }
            | Sign::QueueDelay { .. }
            | Sign::AcksWait { .. } => place.map(|it| it.queue_owner),
            _ => place.map(|it| it.owner),
        }
    }

    pub fn named(&self) -> NamedCause {
        NamedCause {
            cause: self.cause(),
            confidence: self.confidence,
            who: self.who(),
            element: self.place.as_ref().and_then(|it| it.name.clone()),
            evidence: self.sentence(),
        }
    }
}
