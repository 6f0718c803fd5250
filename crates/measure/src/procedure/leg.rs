//! The test of one direction: what its loads have shown, and what each outcome means for the next.

use linelab_model::config::Direction;
use linelab_model::units::Time;

use super::context::{Allowance, Context};
use super::course::Course;
use super::hold::{Circumstances, DEEP_QUEUE_S, Hold, LEAST_HOLD_S, OVERLOAD, deep_factor};
use super::mtu::{MtuSearch, SAFE_PACKET_BYTES};
use super::overhead::Sizes;
use crate::analysis::{ArrivalCurve, Block, Delivery, Losses, Transfer};
use crate::error::Error;
use crate::measurement::{Obstacle, Purpose, UdpRun};
use crate::record::Record;
use crate::wire::{Tcp, Traffic, Udp};

/// More loss than this in the check would bias the capacity, if it were random.
const NEGLIGIBLE_LOSS: f64 = 0.001;
/// No line in service loses so much at random.
const SWAMPED_LOSS: f64 = 0.3;
/// A bucket that holds this long of its rate is still filling when the next load begins.
pub const LARGE_BUCKET_S: f64 = 0.3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Single,
    /// A few datagrams of this size.
    Mtu(u16),
    /// At this rate.
    Search(f64),
    Overload,
    /// Far above capacity, after a rest.
    Push,
    /// TCP flows that ask for more than UDP got.
    Cross,
    /// Where UDP is limited, TCP keeps the line full.
    TcpHold,
    /// With this margin on top of the settings'.
    Check(f64),
    Loss,
    /// Twice the contract's rate, into a buffer that grants starve.
    Flood,
    /// An overload in packets of this size.
    Size(u16),
    /// An index into the settings' UDP rates.
    Fixed(usize),
    /// An index into the settings' numbers of flows.
    Split(usize),
    Done,
}

/// Further below the capacity.
pub const SECOND_CHECK: Stage = Stage::Check(0.01);

/// A load, and what a bucket that was empty at the end of the hold could have given it.
pub struct Credited<T> {
    pub load: T,
    pub credit_bytes: f64,
}

pub struct Leg {
    pub direction: Direction,
    pub stage: Stage,
    /// Those that have been run or left out.
    pub tried: Vec<Stage>,
    /// When the leg began, and what it had then.
    pub turn: Option<(Time, Allowance)>,
    /// What was left of its time when the present load was chosen.
    pub left_s: f64,
    pub load_bytes: f64,
    pub packet_bytes: u16,
    /// The IP size of TCP's segments, whether or not they passed.
    pub segment_bytes: Option<u16>,
    pub single: Option<Transfer>,
    pub mtu: MtuSearch,
    pub search_bps: Option<f64>,
    pub hold: Hold,
    /// The load that capacity is taken from.
    pub overload: Option<Delivery>,
    /// With the credit at its start.
    pub push: Option<Credited<Delivery>>,
    /// How long a bucket's burst may last in the push.
    pub push_burst_s: f64,
    /// With the credit that was left at its end.
    pub cross: Option<Credited<Transfer>>,
    pub tcp_hold: Option<Transfer>,
    pub check: Option<Delivery>,
    pub half_rate: Option<Delivery>,
    pub flood: Option<Delivery>,
    pub sizes: Sizes,
    pub splits: Vec<Transfer>,
    pub udp_runs: Vec<UdpRun>,
    pub arrivals: ArrivalCurve,
    pub obstacle: Option<Obstacle>,
    /// The data cap ended the hold early.
    pub is_capped: bool,
    /// Loads that the data cap or the time budget left out.
    pub skipped: Vec<String>,
    search_losses: Losses,
    strained_before: bool,
    searched_again: bool,
}

impl Leg {
    pub fn new(direction: Direction) -> Self {
        Self {
            direction,
            stage: Stage::Single,
            tried: Vec::new(),
            turn: None,
            left_s: 0.0,
            load_bytes: 0.0,
            packet_bytes: SAFE_PACKET_BYTES,
            segment_bytes: None,
            single: None,
            mtu: MtuSearch::default(),
            search_bps: None,
            hold: Hold::default(),
            overload: None,
            push: None,
            push_burst_s: 0.0,
            cross: None,
            tcp_hold: None,
            check: None,
            half_rate: None,
            flood: None,
            sizes: Sizes::default(),
            splits: Vec::new(),
            udp_runs: Vec::new(),
            arrivals: ArrivalCurve::default(),
            obstacle: None,
            is_capped: false,
            skipped: Vec::new(),
            search_losses: Losses::default(),
            strained_before: false,
            searched_again: false,
        }
    }

    pub fn purpose(&self) -> Purpose {
        match self.stage {
            Stage::Overload => Purpose::Overload,
            Stage::Check(_) => Purpose::Check,
            Stage::Loss => Purpose::Loss,
            Stage::Push => Purpose::Bucket,
            Stage::Fixed(_) => Purpose::Fixed,
            _ => Purpose::Search,
        }
    }

    /// The host that sends this direction's load, or the one that receives it.
    pub fn host(&self, sender: bool) -> Obstacle {
        if sender == (self.direction == Direction::Up) {
            Obstacle::ThisHost
        } else {
            Obstacle::ServerHost
        }
    }

    /// The share of a full TCP segment that is payload.
    pub fn payload_share(&self, context: &Context) -> f64 {
        // Failing the kernel's word: a 32-byte TCP header in place of UDP's 8.
        let headers = f64::from(context.path.header_bytes) + 24.0;
        let known = self.single.as_ref().and_then(|single| single.payload_share());
        known.unwrap_or(1.0 - headers / f64::from(self.packet_bytes))
    }

    /// A transfer's steady rate at the IP layer.
    pub fn ip_bps(&self, transfer: &Transfer, context: &Context) -> f64 {
        transfer.run.goodput_bps / self.payload_share(context)
    }

    /// The loss that does not come from a full line.
    pub fn random_loss(&self) -> Losses {
        if self.has_hangover() { self.search_losses } else { self.loss_after_hold() }
    }

    /// What the one flow sent again after its ramp. Random loss is no more.
    pub fn resent(&self) -> Option<Losses> {
        let Transfer { run, sent, seconds, retransmitted_bytes, .. } = self.single.as_ref()?;
        let segments = |bytes: f64| bytes / f64::from(sent.mss);
        (sent.mss > 0).then(|| Losses {
            offered: segments(run.goodput_bps / 8.0 * (seconds - run.ramp_s) + retransmitted_bytes),
            lost: segments(*retransmitted_bytes),
        })
    }

    /// A queue's manager may go on dropping long after a flood, though its queue is empty. TCP went
    /// first, and shows that the line itself loses far less.
    pub fn has_hangover(&self) -> bool {
        let after = self.loss_after_hold();
        self.half_rate.is_some()
            && self
                .resent()
                .is_some_and(|it| after.share() > 2.0 * it.share() && !after.agrees_with(it))
    }

    fn loss_after_hold(&self) -> Losses {
        match (&self.check, &self.half_rate) {
            // The first check has shown that its loss comes with load, as PIE's does after a flood.
            (_, Some(half)) if self.tried.contains(&SECOND_CHECK) => half.losses,
            (Some(check), Some(half)) if check.losses.agrees_with(half.losses) => {
                check.losses.plus(half.losses)
            }
            (Some(check), Some(half)) if check.run.loss < half.run.loss => check.losses,
            (_, Some(half)) => half.losses,
            (Some(check), None) if check.run.loss <= NEGLIGIBLE_LOSS => check.losses,
            _ => Losses::default(),
        }
    }

    /// Until it has been measured, the search's own loss stands in for it, up to a point.
    pub fn random_share(&self) -> f64 {
        match self.half_rate {
            Some(_) => self.random_loss().share().min(0.9),
            None => {
                // A short search may have overflowed a small buffer, and not have seemed to.
                let most = |tcp: Losses| (2.0 * (tcp.lost + 3.0) / tcp.offered).min(0.25);
                self.search_losses.share().min(self.resent().map_or(0.25, most))
            }
        }
    }

    /// The rate by which packets of one size are timed. On a fast line hosts' jitter leaves holes as
    /// random loss does, and a hundredth of the rate is two bytes. So there, loss must have been seen.
    pub fn timing_bps(&self, load: &Delivery, capacity_bps: f64, context: &Context) -> f64 {
        let full_s = self.overload.as_ref().map_or(0.0, |it| it.udp.packet_bits() / it.load_bps);
        let counts_holes = self.random_loss().lost > 0.0 || full_s > 50.0 * context.noise_s();
        if counts_holes { capacity_bps } else { load.run.delivered_bps }
    }

    pub fn course(&self, context: &Context) -> Option<Course> {
        self.hold.course(self.random_share(), context.precision())
    }

    pub fn is_cut_by_cap(&self, context: &Context) -> bool {
        self.is_capped && self.is_hold_short(context)
    }

    pub fn is_cut_by_time(&self, context: &Context) -> bool {
        self.must_hurry(context) && self.is_hold_short(context)
    }

    fn is_hold_short(&self, context: &Context) -> bool {
        self.hold.held_s < 0.9 * context.hold_s
    }

    /// A second hold has only the time that is left, unless its length was asked for, or the server
    /// is so far that no test is over in time.
    pub fn must_hurry(&self, context: &Context) -> bool {
        let Context { settings, idle, .. } = context;
        self.searched_again && settings.hold.is_none() && !settings.quick && idle.least_s < 0.2
    }

    /// Whether every load lost much, however slow. Others then keep the queue full, and leave a load a
    /// share of its offer that says nothing of the line.
    pub fn is_swamped(&self) -> bool {
        !self.udp_runs.is_empty() && self.udp_runs.iter().all(|it| it.loss > SWAMPED_LOSS)
    }

    pub fn is_check_lossy(&self) -> bool {
        self.check.as_ref().is_some_and(|it| it.run.loss > NEGLIGIBLE_LOSS || it.losses.lost > 1.0)
    }

    /// A shorter wait than this may be no more than a packet's own time, a grant or a host's delay.
    pub fn least_queue_s(&self, bps: f64, context: &Context) -> f64 {
        let packet_s = 8.0 * f64::from(self.packet_bytes) / bps;
        let spread_s = context.spread_s(self.direction).min(0.02);
        0.0003 + 20.0 * context.noise_s() + packet_s + 2.0 * spread_s
    }

    /// What the hold's next offer should be, given `load` so far.
    pub fn better_offer(
        &self,
        record: &Record,
        load: &Delivery,
        context: &Context,
    ) -> Option<(f64, bool)> {
        let latest_bps = load.blocks.last()?.bps;
        let mut arrivals = self.arrivals.clone();
        arrivals.add(record, 1.0);
        let given = Circumstances {
            random: self.random_share(),
            precision: context.precision(),
            least_queue_s: self.least_queue_s(latest_bps, context),
            has_spent_burst: 8.0 * arrivals.excess_bytes(1.03 * latest_bps, true)
                > LARGE_BUCKET_S * latest_bps,
        };
        let (bps, is_deep) = self.hold.better_offer(load, &given)?;
        let bps = bps.min(context.max_rate.as_bps());
        let differs = (bps / load.udp.rate_bps as f64 - 1.0).abs() > 0.05;
        (differs || is_deep != self.hold.is_deep).then_some((bps, is_deep))
    }

    /// Whether one TCP flow got far more than a policer now gives UDP. If UDP is limited, TCP will
    /// have to hold the line, so this is settled first.
    pub fn doubts_udp(&self, load: &Delivery, context: &Context) -> bool {
        let single_bps = self.single.as_ref().map_or(0.0, |single| self.ip_bps(single, context));
        let is_policed = |block: &Block| {
            single_bps > 1.1 * block.bps && block.queue_s < self.least_queue_s(block.bps, context)
        };
        !self.tried.contains(&Stage::Cross)
            && load.blocks.len() >= 8
            && load.blocks.iter().rev().take(6).all(is_policed)
            && load.spread < 0.05
    }

    /// Whether the load under way should end now, for another.
    pub fn cuts_short(&self, record: &Record, context: &Context) -> bool {
        match (self.stage, record.load.traffic) {
            // Data leaves, and none arrives.
            (Stage::Single, _) => {
                let mut sent = record.tcp_sent().map(|(age_s, _)| age_s);
                let waited_s = sent.next().zip(sent.last()).map_or(0.0, |(from, to)| to - from);
                waited_s > 0.8 + 6.0 * context.idle.mean_s && record.tcp_received().is_empty()
            }
            (Stage::Overload, Traffic::Udp(udp)) => {
                let load = Delivery::of(record, &udp, Purpose::Overload, &context.idle);
                let left_s = |load: &Delivery| record.duration().as_secs() - load.seconds;
                load.map(|load| self.hold.rebased(load)).filter(|it| left_s(it) > 0.5).is_some_and(
                    |load| {
                        let at_limit = udp.rate_bps >= context.max_rate.0;
                        let is_stuck =
                            load.is_strained() || at_limit && !load.has_filled(self.random_loss());
                        match is_stuck {
                            true => {
                                load.seconds > 2.0
                                    && !(self.obstacle.is_some() && self.meets(&load, context))
                            }
                            false => {
                                self.better_offer(record, &load, context).is_some()
                                    || self.doubts_udp(&load, context)
                            }
                        }
                    },
                )
            }
            _ => false,
        }
    }

    /// Whether the load delivers what the contract asks, so that holding it would show something.
    fn meets(&self, load: &Delivery, context: &Context) -> bool {
        context.contract_bps(self.direction).is_some_and(|[_, bps]| load.run.delivered_bps >= bps)
    }

    pub fn handle_record(
        &mut self,
        record: &Record,
        is_cut: bool,
        context: &Context,
    ) -> Result<(), Error> {
        self.load_bytes += record.bytes_used();
        match record.load.traffic {
            Traffic::Tcp(tcp) => self.after_tcp(record, &tcp, context),
            Traffic::Udp(udp) => self.after_udp(record, &udp, is_cut, context)?,
        }
        Ok(())
    }

    fn after_tcp(&mut self, record: &Record, tcp: &Tcp, context: &Context) {
        let transfer = Transfer::of(record, tcp, &context.idle);
        if self.stage == Stage::Single {
            self.single.clone_from(&transfer);
            self.after_single(record, context);
        }
        self.arrivals.add(record, self.payload_share(context));
        match self.stage {
            Stage::Cross => {
                self.hold.held_s += transfer.as_ref().map_or(0.0, |it| it.seconds - it.run.ramp_s);
                let credit_bytes = self.credit_bytes(self.arrivals.end_s());
                self.cross = transfer.map(|load| Credited { load, credit_bytes });
            }
            Stage::TcpHold => self.tcp_hold = transfer,
            Stage::Split(_) => self.splits.extend(transfer),
            _ => {}
        }
    }

    /// What a bucket that was empty at the end of the hold has at `until_s`.
    pub fn credit_bytes(&self, until_s: f64) -> f64 {
        let bps = self.overload.as_ref().map_or(0.0, |load| load.run.delivered_bps);
        self.arrivals.credit_bytes(bps, self.hold.ended_s(), until_s)
    }

    /// One flow's rate is the first estimate: capacity is no less (the paper's equation 1).
    fn after_single(&mut self, record: &Record, context: &Context) {
        let max = context.path.max_packet_bytes;
        let size = record.tcp_sent().last().map(|(_, sent)| sent.packet_bytes);
        self.segment_bytes =
            size.filter(|&size| size >= 100).map(|size| size.min(max.into()) as u16);
        self.mtu = MtuSearch::after_tcp(self.segment_bytes, self.single.is_some(), max);
        self.choose_packet_size(context);
        let goodput_bps = self.single.as_ref().map_or(0.0, |single| single.run.goodput_bps);
        self.search_bps = Some((1.35 * goodput_bps).max(200e3));
    }

    fn choose_packet_size(&mut self, context: &Context) {
        let mtu = self.mtu.mtu_bytes().unwrap_or(SAFE_PACKET_BYTES);
        let usual = self.segment_bytes.map_or(mtu, |size| size.min(mtu));
        self.packet_bytes = context.settings.packet_size.map_or(usual, |size| size.0 as u16);
    }

    fn after_udp(
        &mut self,
        record: &Record,
        udp: &Udp,
        is_cut: bool,
        context: &Context,
    ) -> Result<(), Error> {
        if let Stage::Mtu(size) = self.stage {
            self.mtu.note(size, !record.tallies().is_empty());
            self.choose_packet_size(context);
            return Ok(());
        }
        let settling_s = if self.stage == Stage::Push { self.push_burst_s } else { 0.0 };
        let load = Delivery::settled_after(settling_s, record, udp, self.purpose(), &context.idle);
        let Some(load) = load else { return self.after_nothing(record, context) };
        let first_s = record.tallies().first().map_or(0.0, |tally| tally.first_ns as f64 / 1e9);
        let credit_bytes = self.credit_bytes(record.started.as_secs() + first_s);
        match self.stage {
            Stage::Size(size) if !load.is_strained() && load.has_filled(self.random_loss()) => {
                let capacity_bps = load.capacity_bps(self.random_loss());
                self.sizes.note(size, self.timing_bps(&load, capacity_bps, context));
            }
            Stage::Size(_) => {}
            Stage::Overload => self.after_overload(record, load, is_cut, context),
            _ => {
                self.udp_runs.push(load.run.clone());
                match self.stage {
                    Stage::Search(_) => self.after_search(&load, context),
                    Stage::Push => {
                        self.hold.held_s += load.seconds;
                        self.push = Some(Credited { load, credit_bytes });
                    }
                    Stage::Check(_) => self.check = Some(load),
                    Stage::Flood => self.flood = Some(load),
                    Stage::Loss => {
                        self.half_rate = Some(load);
                        self.reconsider(context);
                    }
                    _ => {}
                }
            }
        }
        if !matches!(self.stage, Stage::Size(_) | Stage::Flood) {
            self.arrivals.add(record, 1.0);
        }
        if self.stage == Stage::Overload {
            self.hold.end_load(self.arrivals.end_s());
        }
        Ok(())
    }

    fn after_nothing(&mut self, record: &Record, context: &Context) -> Result<(), Error> {
        let may_shrink =
            self.packet_bytes > SAFE_PACKET_BYTES && context.settings.packet_size.is_none();
        match self.stage {
            Stage::Search(_) | Stage::Overload if record.has_overflowed() => {
                self.obstacle = Some(self.host(false));
                (self.search_bps, self.hold.offer_bps) = (None, None);
            }
            Stage::Search(_) if may_shrink => self.packet_bytes = SAFE_PACKET_BYTES,
            // An outage in the middle of the hold.
            Stage::Overload if self.overload.is_some() => {
                self.hold.spent_s += (record.finished - record.started).as_secs();
                self.obstacle = Some(Obstacle::Unsettled);
            }
            Stage::Search(_) | Stage::Overload => {
                return Err(Error::LoadBlocked(self.packet_bytes));
            }
            _ => {}
        }
        Ok(())
    }

    fn after_search(&mut self, load: &Delivery, context: &Context) {
        let (rate_bps, random) = (load.udp.rate_bps as f64, self.random_share());
        let offer_bps = if load.is_held_back(random) {
            let capacity_bps = load.load_bps / (1.0 - random);
            self.hold.is_deep =
                self.single.as_ref().is_some_and(|it| it.top_delay_s > DEEP_QUEUE_S);
            capacity_bps * if self.hold.is_deep { deep_factor(capacity_bps) } else { OVERLOAD }
        } else if load.udp.rate_bps >= context.max_rate.0 {
            rate_bps
        } else {
            self.search_losses = self.search_losses.plus(load.losses);
            // Where TCP gave no estimate, the way up is long.
            let is_far = self.udp_runs.len() >= 2 && load.run.loss < 0.3;
            self.search_bps = Some(rate_bps * if is_far { 3.0 } else { 2.0 });
            return;
        };
        (self.search_bps, self.hold.offer_bps) = (None, Some(offer_bps));
    }

    fn after_overload(&mut self, record: &Record, load: Delivery, is_cut: bool, context: &Context) {
        let mut load = self.hold.rebased(load);
        let (udp, random) = (load.udp, self.random_share());
        let better = self.better_offer(record, &load, context).filter(|_| !load.is_strained());
        let loads = self.hold.loads.iter().chain([&load]);
        if let Some(course) = Course::of(loads, random, context.precision())
            && course.settled_from_s > 0.0
            && !course.wanders()
        {
            let settled = Delivery::settled_after(
                course.settled_from_s,
                record,
                &udp,
                Purpose::Overload,
                &context.idle,
            );
            load = settled.map_or(load, |settled| self.hold.rebased(settled));
        }
        let obstacle = if self.obstacle == Some(Obstacle::DataCap) {
            self.obstacle
        } else if load.is_strained() {
            Some(self.host(load.sender_lagged))
        } else if load.has_filled(self.random_loss()) {
            None
        } else if udp.rate_bps >= context.max_rate.0 {
            Some(Obstacle::ServerLimit)
        } else {
            Some(Obstacle::Unsettled)
        };
        // Once may be bad luck.
        let is_final = match obstacle {
            None | Some(Obstacle::Unsettled) => false,
            Some(Obstacle::ThisHost | Obstacle::ServerHost) => {
                std::mem::replace(&mut self.strained_before, true) && !self.meets(&load, context)
            }
            Some(obstacle) => obstacle == Obstacle::DataCap || !self.meets(&load, context),
        };
        if let Some((bps, is_deep)) = better {
            (self.hold.offer_bps, self.hold.is_deep) =
                (self.hold.offer_bps.and(Some(bps)), is_deep);
        }
        if is_final {
            self.hold.offer_bps = None;
        }
        // Of two lower bounds, the higher stands.
        let outdone = obstacle.is_some()
            && self.obstacle.is_some()
            && self.overload.as_ref().is_some_and(|kept| kept.load_bps > load.load_bps);
        if !outdone {
            self.overload = Some(load.clone());
        }
        self.obstacle = obstacle;
        self.udp_runs.push(load.run.clone());
        let spent_s = (record.finished - record.started).as_secs();
        self.hold.spent_s += spent_s;
        self.hold.has_backlog = (load.blocks.last())
            .is_none_or(|block| block.queue_s > self.least_queue_s(block.bps, context));
        self.hold.add(load, random);
        self.hold.is_chained = is_cut && better.is_some();
        let is_late = self.left_s - spent_s < LEAST_HOLD_S + context.checks_s() / 2.0;
        if self.hold.is_chained && is_late && self.must_hurry(context) {
            (self.hold.offer_bps, self.obstacle) = (None, obstacle.or(Some(Obstacle::Unsettled)));
        }
    }

    /// If all that the overload lost was lost at random, it did not fill the line.
    fn reconsider(&mut self, context: &Context) {
        let Some(overload) = &self.overload else { return };
        if self.obstacle.is_some() || overload.has_filled(self.random_loss()) {
            return;
        }
        let at_limit = overload.udp.rate_bps >= context.max_rate.0;
        self.obstacle = Some(if at_limit { Obstacle::ServerLimit } else { Obstacle::Unsettled });
        if !at_limit && !std::mem::replace(&mut self.searched_again, true) {
            self.search_bps = Some(1.3 * overload.udp.rate_bps as f64);
            self.hold = Hold::default();
            (self.push, self.cross) = (None, None);
            self.tried
                .retain(|stage| !matches!(stage, Stage::Push | Stage::Cross | Stage::Check(_)));
        }
    }
}
