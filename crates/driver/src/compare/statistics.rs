//! How much faster one program is than another, and when enough is known to stop timing.
//!
//! Each round gives one ratio of two run times. The estimate is their median, and its interval is the sign test's: two
//! of the ratios themselves. That assumes nothing about the noise, which on a busy machine is far from normal.
//!
//! Looking after every round would give chance hundreds of tries. So there are only ten looks, and each may be wrong
//! with a tenth of the whole risk. A look at the time limit takes the place of those that would have followed.

use serde::Serialize;

pub const CONFIDENCE: f64 = 0.99;
/// The rounds after which to look. With fewer than the first, even the least and greatest ratios bound too little.
const LOOKS: [usize; 10] = [11, 16, 24, 36, 54, 81, 122, 183, 275, 400];
const RISK_OF_A_LOOK: f64 = (1.0 - CONFIDENCE) / LOOKS.len() as f64;
/// Merely moving code about changes run time by this much, so less is not called a difference.
const SMALLEST_DIFFERENCE: f64 = 0.01;

/// Run time over that of the plain build.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Interval {
    pub ratio: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Faster,
    Slower,
    NoDifference,
}

impl Interval {
    fn of(ratios: &[f64]) -> Self {
        let sorted = sorted(ratios.iter().copied());
        let outside = ratios_outside(sorted.len());
        Self { ratio: median(ratios.iter().copied()), low: sorted[outside], high: sorted[sorted.len() - 1 - outside] }
    }

    /// Whether it is narrower than the smallest difference, or than half of the difference that it shows.
    pub fn is_clear(&self) -> bool {
        self.high - self.low <= SMALLEST_DIFFERENCE.max((self.ratio - 1.0).abs() / 2.0)
    }

    pub fn verdict(&self) -> Verdict {
        if self.high < 1.0 && self.ratio <= 1.0 - SMALLEST_DIFFERENCE {
            Verdict::Faster
        } else if self.low > 1.0 && self.ratio >= 1.0 + SMALLEST_DIFFERENCE {
            Verdict::Slower
        } else {
            Verdict::NoDifference
        }
    }
}

/// How many ratios the interval leaves out at each end. It misses if at most that many fall on one side of the true
/// median, which each does as a fair coin would.
fn ratios_outside(rounds: usize) -> usize {
    let mut chance_of_exactly = 0.5_f64.powi(rounds as i32);
    let mut chance_of_at_most = chance_of_exactly;
    let mut outside = 0;
    loop {
        chance_of_exactly *= (rounds - outside) as f64 / (outside + 1) as f64;
        chance_of_at_most += chance_of_exactly;
        if 2.0 * chance_of_at_most > RISK_OF_A_LOOK {
            return outside;
        }
        outside += 1;
    }
}

/// Each variant's interval, from its ratios so far, if it is time to stop.
pub fn conclude(ratios: &[Vec<f64>], is_out_of_time: bool) -> Option<Vec<Interval>> {
    let rounds = ratios[0].len();
    let must_stop = is_out_of_time && rounds >= LOOKS[0] || rounds == LOOKS[LOOKS.len() - 1];
    if !must_stop && !LOOKS.contains(&rounds) {
        return None;
    }
    let intervals: Vec<_> = ratios.iter().map(|ratios| Interval::of(ratios)).collect();
    (must_stop || intervals.iter().all(Interval::is_clear)).then_some(intervals)
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let sorted = sorted(values);
    f64::midpoint(sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Times two programs whose true ratio is known, on a machine that now and then takes up to three times as long.
    fn simulate(seed: u64, ratio: f64, jitter: f64, limit: usize) -> (Interval, usize) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut run = || {
            let stall = if random.f64() < jitter { 2.0 * random.f64() } else { 0.0 };
            1.0 + jitter * random.f64() + stall
        };
        let mut ratios = [Vec::new()];
        loop {
            ratios[0].push(ratio * run() / run());
            if let Some(intervals) = conclude(&ratios, ratios[0].len() >= limit) {
                return (intervals[0], ratios[0].len());
            }
        }
    }

    #[test]
    fn a_program_is_no_different_from_itself_however_busy_the_machine() {
        for (jitter, limit) in [(0.02, 400), (0.3, 11), (0.3, 100)] {
            let is_fooled = |&seed: &u64| simulate(seed, 1.0, jitter, limit).0.verdict() != Verdict::NoDifference;
            assert!((0..1000).filter(is_fooled).count() <= 10, "{jitter} {limit}");
        }
    }

    #[test]
    fn a_real_difference_is_found_and_lies_in_the_interval() {
        for (ratio, verdict) in [(0.9, Verdict::Faster), (1.05, Verdict::Slower), (0.997, Verdict::NoDifference)] {
            let intervals: Vec<_> = (0..300).map(|seed| simulate(seed, ratio, 0.05, 400).0).collect();
            assert!(intervals.iter().all(|interval| interval.verdict() == verdict), "{ratio}");
            assert!(intervals.iter().filter(|interval| !(interval.low..=interval.high).contains(&ratio)).count() <= 3);
        }
    }

    #[test]
    fn timing_stops_when_the_answer_is_clear_or_at_the_limit() {
        assert_eq!(simulate(1, 0.5, 0.001, 400).1, 11);
        assert_eq!([0, 30, 1000].map(|limit| simulate(1, 1.0, 0.5, limit).1), [11, 30, 400]);
    }

    /// Of 2,048 ways for 11 coins to fall, 2 are all alike. For 16, 34 of 65,536 have at most one odd one, and 274 two.
    #[test]
    fn the_interval_is_the_sign_tests() {
        assert_eq!([11, 16].map(ratios_outside), [0, 1]);
    }
}
