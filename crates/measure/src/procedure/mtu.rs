//! The search for the largest packet that passes.

/// The test's own messages are about this large, and they have passed.
const SMALLEST: u16 = 100;
/// Fits any IPv6 path, and nearly any tunnel.
pub const SAFE_PACKET_BYTES: u16 = 1280;

#[derive(Clone, Copy, Debug, Default)]
pub struct MtuSearch {
    passes: Option<u16>,
    /// The least that does not, or that this host would not send.
    fails: u16,
    /// Tried first, because it is most often the answer.
    guess: u16,
    /// The least that has failed twice, or that this host would not send.
    confirmed: u16,
}

impl MtuSearch {
    /// `segment` is the size that TCP used, where its system tells.
    pub fn after_tcp(segment: Option<u16>, delivered: bool, max: u16) -> Self {
        let segment = segment.map(|size| size.min(max));
        let passes = segment.filter(|_| delivered);
        let guess = passes.map_or(segment.unwrap_or(max), |size| size + 1);
        Self { passes, fails: max + 1, guess, confirmed: max + 1 }
    }

    pub fn next_size(&self) -> Option<u16> {
        let open = self.passes.unwrap_or(SMALLEST) + 1..self.fails;
        let guesses =
            [self.guess, SAFE_PACKET_BYTES, open.start.midpoint(open.end.saturating_sub(1))];
        // A queue that others keep full can drop all of one try.
        let again = Some(self.fails).filter(|&size| size < self.confirmed);
        guesses.into_iter().find(|size| open.contains(size)).or(again)
    }

    pub fn note(&mut self, size: u16, passed: bool) {
        match (passed, size == self.fails) {
            (true, false) => self.passes = Some(size),
            (true, true) => (self.passes, self.fails) = (Some(size), self.confirmed),
            (false, false) => self.fails = size,
            (false, true) => self.confirmed = size,
        }
    }

    pub fn mtu_bytes(&self) -> Option<u16> {
        self.passes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_try_that_is_lost_by_chance_does_not_lower_the_answer() {
        for (mtu, unlucky) in
            [1400, 1500].into_iter().flat_map(|mtu| (0..9).map(move |it| (mtu, it)))
        {
            let (mut search, mut tries) = (MtuSearch::after_tcp(None, false, 1500), 0);
            while let Some(size) = search.next_size() {
                search.note(size, size <= mtu && tries != unlucky);
                tries += 1;
            }
            assert_eq!(search.mtu_bytes(), Some(mtu));
        }
    }

    #[test]
    fn finds_any_mtu_in_a_dozen_tries() {
        for mtu in 101..=1500 {
            for (segment, delivered) in
                [(Some(1500), false), (None, true), (Some(mtu.min(576)), true)]
            {
                let mut search = MtuSearch::after_tcp(segment, delivered, 1500);
                for _ in 0..14 {
                    search.next_size().into_iter().for_each(|size| search.note(size, size <= mtu));
                }
                assert_eq!((search.mtu_bytes(), search.next_size()), (Some(mtu), None));
            }
        }
    }
}
