//! Hints to the processor's cache, for [`crate::engine::prefetch`].

/// The bytes of a cache line.
const LINE: usize = 64;

/// Starts fetching `item` into the cache, on x86-64.
#[inline(always)]
pub fn prefetch<T: ?Sized>(item: &T) {
    prefetch_beyond(item, 0);
}

/// The items worth a prefetch on the chance that they are used.
#[inline(always)]
pub fn few<T>(items: &[T]) -> impl Iterator<Item = &T> {
    items.iter().take(8)
}

/// As [`prefetch`], for `count` items of a ring whose length is a power of two.
#[inline(always)]
pub fn prefetch_ring<T>(ring: &[T], first: usize, count: usize) {
    let per_line = (LINE / size_of::<T>()).max(1);
    for step in (0..count + per_line - 1).step_by(per_line) {
        prefetch(&ring[first.wrapping_add(step) & (ring.len() - 1)]);
    }
}

/// As [`prefetch`], for what lies so many places further on in a ring. Past its end, that is
/// useless and harmless.
#[inline(always)]
pub fn prefetch_beyond<T: ?Sized>(item: &T, places: usize) {
    prefetch_part(item, places * size_of_val(item), size_of_val(item));
}

/// As [`prefetch`], for so many bytes from this far beyond the item's start.
#[inline(always)]
pub fn prefetch_part<T: ?Sized>(item: &T, start: usize, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..bytes).step_by(LINE) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let line = std::ptr::from_ref(item).cast::<i8>().wrapping_add(start + offset);
        // SAFETY: every x86-64 processor has SSE, and a prefetch accesses no memory.
        #[expect(unsafe_code, reason = "the standard library has no stable, safe prefetch")]
        unsafe {
            _mm_prefetch::<_MM_HINT_T0>(line);
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (item, start, bytes);
}
