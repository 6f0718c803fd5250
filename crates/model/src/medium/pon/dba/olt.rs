//! The OLT's books: what each T-CONT has reported and been granted.

use std::collections::VecDeque;
use std::ops::Range;

use super::reference::Reference;
use super::{Algorithm, Request, algorithm};
use crate::medium::pon::{Pon, Standard};
use crate::settings::{Contract, Subscriber};
use crate::units::{Span, Time};

pub struct Olt {
    standard: &'static Standard,
    algorithm: Box<dyn Algorithm>,
    request_loop: Span,
    /// The bytes that one period holds.
    room: u32,
    /// Bytes of the next period that are already promised.
    promised: f64,
    onts: Vec<Ont>,
    has_tconts: bool,
    accounts: Vec<Account>,
    /// Each port's contract, and the ONT that it is in.
    contracts: Vec<(Request, usize)>,
    /// The ONTs that may get a grant, in order. The others have no part in a period's work.
    active: Vec<usize>,
    /// The ports of those, and what each asks for and is allocated in this period.
    ports: Vec<usize>,
    requests: Vec<Request>,
    shares: Vec<f64>,
}

struct Ont {
    ports: Range<usize>,
    /// The subscriber's `rate`, in bytes a period.
    maximum: f64,
    has_fixed_bandwidth: bool,
    is_active: bool,
}

/// Backlogs are kept as the running total of grants that would clear them, so that bytes which
/// several reports mention are granted once.
#[derive(Default)]
struct Account {
    granted: u64,
    /// The grant in the current period.
    grant: u32,
    /// From the newest report that has arrived.
    needed: u64,
    /// Reports on their way, with the earliest period start that can answer each.
    reports: VecDeque<(Time, u64)>,
    /// Allocated, but too little to grant yet.
    credit: f64,
}

impl Olt {
    pub fn new(pon: &Pon, subscribers: &[Subscriber]) -> Self {
        let bytes = |rate| pon.bytes_per_period(rate);
        let (mut onts, mut contracts) = (Vec::new(), Vec::new());
        for (ont, subscriber) in subscribers.iter().enumerate() {
            let first = contracts.len();
            let requests = Contract::all_of(subscriber).into_iter().map(|contract| Request {
                demand: 0.0,
                fixed: bytes(contract.fixed),
                assured: bytes(contract.assured),
                maximum: bytes(contract.maximum),
                surplus: contract.surplus,
            });
            contracts.extend(requests.map(|request| (request, ont)));
            onts.push(Ont {
                ports: first..contracts.len(),
                maximum: bytes(subscriber.up.rate),
                has_fixed_bandwidth: contracts[first..].iter().any(|it| it.0.fixed > 0.0),
                is_active: true,
            });
        }
        Self {
            standard: pon.standard,
            algorithm: algorithm(&pon.algorithm).expect("the settings were checked"),
            request_loop: pon.request_loop,
            room: pon.room(subscribers) as u32,
            promised: 0.0,
            active: (0..onts.len()).collect(),
            onts,
            has_tconts: subscribers.iter().any(|one| !one.tconts.is_empty()),
            accounts: contracts.iter().map(|_| Account::default()).collect(),
            contracts,
            ports: Vec::new(),
            requests: Vec::new(),
            shares: Vec::new(),
        }
    }

    /// The ports of each ONT, in the order of their bursts.
    pub fn onts(&self) -> impl Iterator<Item = Range<usize>> {
        self.onts.iter().map(|ont| ont.ports.clone())
    }

    /// Those of this period, in the order of their ports. A port that is not listed has none.
    pub fn grants(&self) -> impl Iterator<Item = (usize, u32)> {
        self.ports.iter().map(|&port| (port, self.accounts[port].grant))
    }

    #[inline(always)]
    fn activate(&mut self, port: usize) {
        let ont = self.contracts[port].1;
        if !std::mem::replace(&mut self.onts[ont].is_active, true) {
            self.active.insert(self.active.partition_point(|&other| other < ont), ont);
        }
    }

    /// A report leads its burst, so `backlog` includes what that burst will carry.
    #[inline(always)]
    pub fn handle_report(&mut self, now: Time, port: usize, backlog: u64) {
        let account = &mut self.accounts[port];
        let reported = backlog.next_multiple_of(self.standard.report_unit.into());
        let needed = account.granted - u64::from(account.grant) + reported;
        account.reports.push_back((now + self.request_loop, needed));
        self.activate(port);
    }

    /// A burst ended inside a frame. The header of its next piece is no part of the T-CONT's
    /// rate, so it comes out of the shared capacity.
    #[inline(always)]
    pub fn handle_cut(&mut self, port: usize) {
        let (account, header) = (&mut self.accounts[port], self.standard.fragment_header);
        account.granted -= u64::from(header);
        account.credit += f64::from(header);
        self.promised += f64::from(header);
    }

    /// Every queue is empty, so what was reported no longer holds.
    pub fn handle_idle(&mut self) {
        for port in self.active.iter().flat_map(|&ont| self.onts[ont].ports.clone()) {
            self.accounts[port].reports.clear();
            self.accounts[port].needed = 0;
        }
    }

    /// Works out the grants of the period that begins at `start`.
    pub fn plan(&mut self, start: Time) {
        self.read_reports(start);
        self.shares.resize(self.requests.len(), 0.0);
        // An ONT's T-CONTs share its maximum by the same rules as the PON's capacity.
        let dividing = if self.has_tconts { &self.active[..] } else { &[] };
        for (ont, own) in places(&self.onts, dividing).filter(|it| it.1.len() > 1) {
            let (requests, most) = (&mut self.requests[own.clone()], &mut self.shares[own]);
            Reference.allocate(ont.maximum, requests, most);
            requests.iter_mut().zip(most).for_each(|(one, most)| one.demand = most.min(one.demand));
        }
        let room = (f64::from(self.room) - self.promised).max(0.0);
        self.shares.fill(0.0);
        self.algorithm.allocate(room, &self.requests, &mut self.shares);
        for (share, request) in self.shares.iter_mut().zip(&self.requests) {
            *share = share.max(0.0).min(request.maximum);
        }
        for (ont, own) in places(&self.onts, dividing) {
            scale_to_fit(&mut self.shares[own], ont.maximum);
        }
        scale_to_fit(&mut self.shares, room);
        self.round_to_grants();
    }

    fn read_reports(&mut self, start: Time) {
        let Standard { least_fragment, grant_unit, .. } = *self.standard;
        let is_due = |account: &Account| {
            let is_owed =
                account.needed > account.granted || account.credit >= least_fragment.into();
            is_owed || account.grant > 0 || !account.reports.is_empty()
        };
        self.active.retain(|&ont| {
            let Ont { ports, has_fixed_bandwidth, is_active, .. } = &mut self.onts[ont];
            *is_active = *has_fixed_bandwidth || self.accounts[ports.clone()].iter().any(is_due);
            *is_active
        });
        self.ports.clear();
        self.requests.clear();
        for port in self.active.iter().flat_map(|&ont| self.onts[ont].ports.clone()) {
            let account = &mut self.accounts[port];
            while let Some(&(_, needed)) = account.reports.front().filter(|one| one.0 <= start) {
                account.needed = needed;
                account.reports.pop_front();
            }
            let demand = match account.needed.saturating_sub(account.granted) {
                0 => 0.0,
                bytes => {
                    bytes.max(least_fragment.into()).next_multiple_of(grant_unit.into()) as f64
                }
            };
            self.ports.push(port);
            self.requests.push(Request { demand, ..self.contracts[port].0 });
        }
    }

    fn round_to_grants(&mut self) {
        let Standard { least_fragment, grant_unit, .. } = *self.standard;
        // Units are powers of two.
        let whole_units = |bytes: u32| bytes & !(grant_unit - 1);
        let mut left = self.room;
        self.promised = 0.0;
        for (&port, share) in self.ports.iter().zip(&self.shares) {
            let account = &mut self.accounts[port];
            account.credit += share;
            let earned = whole_units(account.credit as u32);
            let fitting = earned.min(whole_units(left));
            account.grant = if fitting >= least_fragment { fitting } else { 0 };
            if earned >= least_fragment {
                self.promised += f64::from(earned - account.grant);
            }
            account.credit -= f64::from(account.grant);
            account.granted += u64::from(account.grant);
            left -= account.grant;
        }
    }
}

/// Each active ONT, and where its ports stand among those of all of them.
fn places<'a>(onts: &'a [Ont], active: &[usize]) -> impl Iterator<Item = (&'a Ont, Range<usize>)> {
    active.iter().scan(0, move |next, &ont| {
        let first = std::mem::replace(next, *next + onts[ont].ports.len());
        Some((&onts[ont], first..*next))
    })
}

fn scale_to_fit(shares: &mut [f64], room: f64) {
    let total: f64 = shares.iter().sum();
    if total > room {
        shares.iter_mut().for_each(|share| *share *= room / total);
    }
}
