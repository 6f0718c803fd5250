//! The words of `limit` and `cause`, which are older than the diagnosis' vocabulary.

use linelab_diagnosis::{Finding, Sign};
use linelab_model::config::Blockage;
use linelab_model::topology::Role;
use serde::{Deserialize, Serialize};

/// The kind of limit that binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Line,
    Core,
    ReceiveWindow,
    AckPath,
    Loss,
    Buffer,
    Policer,
    SlowStart,
}

/// A [`Limit`], told more finely.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Line,
    Shaper,
    Port,
    /// The capacity that the subscribers of a PON or another medium share.
    Pon,
    Core,
    PolicerRate,
    PolicerBucket,
    ReceiveWindow,
    SendBuffer,
    /// ACKs fill the reverse path.
    AckRate,
    /// ACKs wait behind data that flows the other way.
    AckQueue,
    Loss,
    /// Too short to keep the line busy after the sender backs off.
    Buffer,
    /// Too short for what arrives at once, or while the ONT waits for a grant.
    Burst,
    SlowStart,
}

impl Limit {
    /// As in the JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Line => "line",
            Self::Core => "core",
            Self::ReceiveWindow => "receive_window",
            Self::AckPath => "ack_path",
            Self::Loss => "loss",
            Self::Buffer => "buffer",
            Self::Policer => "policer",
            Self::SlowStart => "slow_start",
        }
    }
}

impl From<Blockage> for Cause {
    fn from(blockage: Blockage) -> Self {
        match blockage {
            Blockage::TotalLoss(_) | Blockage::BlackHole { .. } => Self::Loss,
            Blockage::Bucket { .. } => Self::PolicerBucket,
        }
    }
}

impl Cause {
    /// The word that comes nearest to a finding, if it is of something that limits the rate.
    pub fn nearest(finding: &Finding) -> Option<Self> {
        Self::of(&finding.sign, finding.role())
    }

    pub(crate) fn of(sign: &Sign, role: Option<Role>) -> Option<Self> {
        Some(match sign {
            Sign::Full { .. }
            | Sign::Shared { .. }
            | Sign::Competing { .. }
            | Sign::Boost(_)
            | Sign::VaryingRate { .. } => match role {
                Some(Role::Core) => Self::Core,
                Some(Role::PeakRate(_) | Role::Shaper | Role::Ingress) => Self::Shaper,
                Some(Role::Port | Role::LanPort | Role::Wifi) => Self::Port,
                Some(Role::Policer) => Self::PolicerRate,
                Some(Role::SharedMedium(_)) => Self::Pon,
                _ => Self::Line,
            },
            Sign::SmallBucket { .. } => Self::PolicerBucket,
            Sign::SmallBuffer { .. } => Self::Buffer,
            Sign::Bursts { .. } => Self::Burst,
            Sign::Loss { .. } | Sign::BunchedLoss { .. } | Sign::Mtu { .. } => Self::Loss,
            Sign::AcksFill { .. } => Self::AckRate,
            Sign::AcksWait { .. } => Self::AckQueue,
            Sign::ReceiveWindow { .. } => Self::ReceiveWindow,
            Sign::SendBuffer { .. } => Self::SendBuffer,
            Sign::SlowStart { .. } => Self::SlowStart,
            _ => return None,
        })
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Line => "line",
            Self::Shaper => "shaper",
            Self::Port => "port",
            Self::Pon => "shared PON",
            Self::Core => "core",
            Self::PolicerRate => "policer rate",
            Self::PolicerBucket => "policer bucket",
            Self::ReceiveWindow => "receive window",
            Self::SendBuffer => "send buffer",
            Self::AckRate => "rate of ACKs",
            Self::AckQueue => "ACKs behind data",
            Self::Loss => "random loss",
            Self::Buffer => "short buffer",
            Self::Burst => "bursts",
            Self::SlowStart => "slow start",
        }
    }

    pub fn limit(self) -> Limit {
        match self {
            Self::Line | Self::Shaper | Self::Port | Self::Pon => Limit::Line,
            Self::Core => Limit::Core,
            Self::PolicerRate | Self::PolicerBucket => Limit::Policer,
            Self::ReceiveWindow | Self::SendBuffer => Limit::ReceiveWindow,
            Self::AckRate | Self::AckQueue => Limit::AckPath,
            Self::Loss => Limit::Loss,
            Self::Buffer | Self::Burst => Limit::Buffer,
            Self::SlowStart => Limit::SlowStart,
        }
    }
}
