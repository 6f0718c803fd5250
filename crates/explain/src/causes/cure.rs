//! One change to the line, as what it does to a flow's obstacles.

use linelab_diagnosis::thresholds::{ENOUGH, NEARLY_ENOUGH};

use crate::obstacles::{Kind, Obstacle, together};
use crate::outlook::Outlook;
use crate::tcp::Limits;

pub struct Cure {
    pub blamed: Obstacle,
    /// The share of the bare line's goodput that its obstacles leave by themselves.
    pub left: f64,
    /// Whether its figure comes from arithmetic, and not from a model of losses.
    pub is_exact: bool,
    /// Their indices, and what takes their place.
    obstacles: Vec<usize>,
    remains: Limits,
}

impl Cure {
    pub fn covers(&self, other: &Self) -> bool {
        other.obstacles.iter().all(|it| self.obstacles.contains(it))
    }

    pub fn applied_to(&self, obstacles: &[Obstacle]) -> Vec<Obstacle> {
        let mut rest = obstacles.to_vec();
        self.obstacles.iter().for_each(|&index| rest[index].limits = self.remains);
        rest
    }
}

pub fn all(outlook: &Outlook) -> Vec<Cure> {
    let obstacles = outlook.held.obstacles.iter().enumerate();
    obstacles.filter(|it| !outlook.is_line(it.1)).filter_map(|it| of(outlook, it.0)).collect()
}

fn of(outlook: &Outlook, index: usize) -> Option<Cure> {
    let (all, line) = (&outlook.held.obstacles, outlook.line());
    let blamed = all[index];
    let here = |wanted: fn(&Obstacle) -> bool| -> Vec<usize> {
        (0..all.len()).filter(|&it| all[it].hop == blamed.hop && wanted(&all[it])).collect()
    };
    let limits = |indices: &[usize]| together(indices.iter().map(|&it| &all[it]));
    let part =
        |base: Limits, with: Limits| outlook.expected(&base.and(with)) / outlook.expected(&base);
    let lasting =
        |with: Limits| outlook.steady(&outlook.open().and(with)) / outlook.steady(&outlook.open());
    let is_exact = !matches!(blamed.kind, Kind::Loss | Kind::AcksWait);
    let cure =
        |left| Cure { blamed, left, is_exact, obstacles: vec![index], remains: Limits::NONE };
    match blamed.kind {
        Kind::Rate => {
            // Without its rate, the hop's rivals and its buffer are in nobody's way.
            let left = part(line, Limits::of_rate(blamed.limits.share()));
            let obstacles = match lasting(limits(&here(|it| it.kind == Kind::Bucket))) {
                // A bucket that costs much has a cure of its own.
                ..NEARLY_ENOUGH => here(Obstacle::is_rate),
                _ => here(|it| it.is_rate() || it.is_storage()),
            };
            (left < ENOUGH).then(|| Cure { obstacles, ..cure(left) })
        }
        Kind::Rivals { share } => {
            let own = Limits::of_rate(limits(&here(|it| it.kind == Kind::Rate)).share());
            let left = part(line.and(own), Limits::of_rate(share));
            // Its part of the buffer grows with its part of the rate.
            let mut obstacles = [vec![index], here(|it| it.kind == Kind::Buffer)].concat();
            // Rivals that send only ACKs here are those whose data its own ACKs wait behind.
            if are_own_acks(outlook, blamed.hop) {
                obstacles.extend((0..all.len()).filter(|&it| all[it].kind == Kind::AcksWait));
            }
            (left < ENOUGH).then(|| Cure { obstacles, ..cure(left) })
        }
        Kind::Window(_) => {
            let (left, rtt) = (part(line, blamed.limits), outlook.held.connection?.rtt);
            let window = (line.rate * rtt).ceil();
            let remains = Limits { window, reach: window, ..Limits::NONE };
            (left < ENOUGH).then(|| Cure { remains, ..cure(left) })
        }
        // The wait costs only as much as the window cannot make up for.
        Kind::AcksWait => {
            let others =
                all.iter().filter(|it| it.is_storage() || matches!(it.kind, Kind::Window(_)));
            let obstacles = here(|it| matches!(it.kind, Kind::AcksWait | Kind::AcksFill));
            Some(Cure { obstacles, ..cure(part(line.and(together(others)), blamed.limits)) })
        }
        Kind::Loss | Kind::AcksFill => Some(cure(part(line, blamed.limits))),
        Kind::Buffer | Kind::Bursts { .. } | Kind::Bucket => {
            let (obstacles, open) = (here(Obstacle::is_storage), outlook.open());
            if obstacles[0] != index {
                return None;
            }
            let cost = |it: &Obstacle| match lasting(it.limits) {
                left @ ..ENOUGH if it.kind == Kind::Buffer => left * part(open, it.limits),
                _ => part(open, it.limits),
            };
            let by_itself = obstacles.iter().map(|&it| (all[it], cost(&all[it])));
            let blamed = by_itself.min_by(|a, b| a.1.total_cmp(&b.1))?.0;
            // How slow start ends depends on the window, so only a lasting cost counts by itself.
            let left = lasting(limits(&obstacles));
            let is_sawtooth = blamed.kind == Kind::Buffer && left < ENOUGH;
            let is_exact = is_sawtooth && outlook.layout.hops[blamed.hop].target().is_none();
            let left = if left < NEARLY_ENOUGH { left } else { 1.0 };
            Some(Cure { blamed, obstacles, is_exact, ..cure(left) })
        }
    }
}

fn are_own_acks(outlook: &Outlook, hop: usize) -> bool {
    let mut company = outlook.group.data.iter().zip(&outlook.held.company);
    company.any(|(at, it)| at.hop == hop && it.own.1 == 0.0 && it.own.0 > it.neighbours.0)
}
