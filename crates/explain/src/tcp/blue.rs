//! What CAKE's BLUE does after an overflow: it drops at random until its probability has decayed.

use linelab_model::stages::BLUE_STEPS;

const MAX_ROUNDS: usize = 64;

/// The back-offs that follow the first, when a `window` has overflowed for so long. The probability
/// moves by a step for each `target`.
pub fn relapses(target: f64, overflow: f64, window: f64, rtt: f64, beta: f64) -> f64 {
    let [up, down] = BLUE_STEPS;
    let mut probability = (up * (overflow / target).ceil().max(1.0)).min(1.0);
    let (mut count, mut window) = (0.0, window * beta);
    for _ in 0..MAX_ROUNDS {
        probability -= down * rtt / target;
        if probability <= 0.0 {
            break;
        }
        let chance = 1.0 - libm::exp(-probability * window);
        (count, window) = (count + chance, window * libm::pow(beta, chance));
    }
    count
}
