//! Hints for the compiler.

/// Keeps the branch that calls it out of the way of the usual one, until
/// `std::hint::cold_path` is in the oldest Rust that builds linelab.
#[cold]
#[inline(always)]
pub fn seldom() {}

/// Makes the call a function of its own, which leaves its caller the registers.
#[inline(never)]
pub fn out_of_line<T>(call: impl FnOnce() -> T) -> T {
    call()
}
