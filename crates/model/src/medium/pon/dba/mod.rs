//! Dynamic bandwidth allocation: once a period, the OLT divides the upstream between T-CONTs,
//! from the backlogs that they last reported.
//!
//! An [`Algorithm`] only says how many bytes each T-CONT should have. The medium delays the
//! reports, carries fractions of a byte, lays out the bursts, and cuts back any grant that would
//! pass a maximum or overfill the period.

mod max_min;
mod olt;
mod reference;
mod scheduler;
mod turns;

pub(crate) use scheduler::Dba;

use crate::settings::Surplus;

type Constructor = fn() -> Box<dyn Algorithm>;

/// The values of `access.algorithm`.
const ALGORITHMS: &[(&str, Constructor)] =
    &[("reference", || Box::new(reference::Reference)), ("max_min", || Box::new(max_min::MaxMin))];

/// One T-CONT's contract and demand, in bytes for this period.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Request {
    /// Its reported backlog, less what it has been granted since.
    pub demand: f64,
    pub fixed: f64,
    pub assured: f64,
    pub maximum: f64,
    pub surplus: Surplus,
}

/// A way to divide one period. To add one, put it in a file of this folder and give it a line
/// in `ALGORITHMS`.
///
/// This one honours the guarantees, and then serves the shortest backlog first:
///
/// ```
/// use linelab_model::pon::Surplus;
/// use linelab_model::pon::dba::{Algorithm, Request, grant_guarantees};
///
/// struct ShortestFirst;
///
/// impl Algorithm for ShortestFirst {
///     fn allocate(&mut self, room: f64, requests: &[Request], grants: &mut [f64]) {
///         let mut left = grant_guarantees(room, requests, grants);
///         let mut order: Vec<usize> = (0..requests.len()).collect();
///         order.sort_by(|&a, &b| requests[a].demand.total_cmp(&requests[b].demand));
///         for index in order {
///             let more = (requests[index].wanted() - grants[index]).clamp(0.0, left);
///             grants[index] += more;
///             left -= more;
///         }
///     }
/// }
///
/// let asking = |demand| Request {
///     demand,
///     fixed: 0.0,
///     assured: 100.0,
///     maximum: 5000.0,
///     surplus: Surplus::NonAssured,
/// };
/// let mut grants = [0.0; 3];
/// ShortestFirst.allocate(1000.0, &[asking(9000.0), asking(300.0), asking(800.0)], &mut grants);
/// assert_eq!(grants, [100.0, 300.0, 600.0]);
/// ```
pub trait Algorithm: Send {
    /// Divides `room` bytes. `grants` has a zero for each request. Idle ONTs are left out, and
    /// periods in which the whole PON is idle are skipped.
    fn allocate(&mut self, room: f64, requests: &[Request], grants: &mut [f64]);
}

impl Request {
    /// The most that it can use in this period.
    pub fn wanted(&self) -> f64 {
        lesser(self.demand, self.maximum)
    }
}

/// `f64::min`, without its care for NaN.
#[inline]
fn lesser(one: f64, other: f64) -> f64 {
    if one < other { one } else { other }
}

pub fn algorithm_names() -> impl Iterator<Item = &'static str> {
    ALGORITHMS.iter().map(|row| row.0)
}

pub fn algorithm(name: &str) -> Option<Box<dyn Algorithm>> {
    ALGORITHMS.iter().find(|row| row.0 == name).map(|row| row.1())
}

/// Grants fixed bandwidth whether or not it is used, and assured bandwidth as far as it is asked
/// for. Gives the room that is left.
pub fn grant_guarantees(room: f64, requests: &[Request], grants: &mut [f64]) -> f64 {
    for (request, grant) in requests.iter().zip(grants.iter_mut()) {
        *grant = request.demand.max(request.fixed).min(request.fixed + request.assured);
    }
    (room - grants.iter().sum::<f64>()).max(0.0)
}

/// Adds `room` to the grants in proportion to `weight`, each up to what it wants, and passes on
/// what one cannot use to the others. Gives the room that is left.
pub fn share(
    mut room: f64,
    requests: &[Request],
    grants: &mut [f64],
    weight: impl Fn(&Request) -> f64,
) -> f64 {
    while room > 0.0 {
        let unsated = requests.iter().zip(grants.iter()).filter(|(one, got)| **got < one.wanted());
        let total_weight: f64 = unsated.map(|(request, _)| weight(request)).sum();
        if total_weight <= 0.0 {
            break;
        }
        let per_weight = room / total_weight;
        room = 0.0;
        for (request, grant) in requests.iter().zip(grants.iter_mut()) {
            if *grant < request.wanted() {
                let offered = *grant + per_weight * weight(request);
                *grant = lesser(offered, request.wanted());
                room += offered - *grant;
            }
        }
    }
    room
}
