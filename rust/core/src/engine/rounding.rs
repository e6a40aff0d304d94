//! The methods of measuring, and how far each one's rounding can move a query's exponents.

use std::f64::consts::LN_2;

use super::Kernel;
use crate::simd::Real;

/// The terms that make up a sum lie, on average, no more bits than this beyond its largest.
const BULK: f64 = 8.0;
/// The share of the tolerance that skipping may use up.
pub(super) const SKIPPED: f64 = 1.0 / 16.0;

/// Ways to a distance, from the fastest to the most accurate.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// `|q|^2 + |p|^2 - 2 q.p`: one operation per column. It cancels, so it serves only queries
    /// near the centre, without gaps, under the Gaussian kernel.
    Dot,
    /// Differences of coordinates that were centred and scaled, and so rounded, beforehand.
    Direct,
    /// Differences of the values as given, scaled afterwards, in float64.
    Exact,
}

pub struct Rounding {
    /// The error allowed in a probability.
    pub tolerance: f64,
    /// From the arithmetic: a share of the exponent.
    relative: f64,
    /// The share that even float64 arithmetic leaves.
    unavoidable: f64,
    /// From storing scaled coordinates: how far the distance to a nearby pattern can shift.
    drift: f64,
    /// From cancellation between squared norms.
    cancelled: f64,
    squared: bool,
}

impl Rounding {
    /// For a query at the scaled distance `norm` from the centre.
    #[inline]
    pub(super) fn new<T: Real>(
        kernel: Kernel,
        (method, tolerance): (Method, f64),
        norm: f64,
        n_columns: usize,
    ) -> Self {
        let roundoff = 1.0 / (2_u64 << T::MANTISSA_BITS) as f64;
        // The errors of a sum over the columns add like a random walk, not all one way.
        let operations = 4.0 + (n_columns as f64).sqrt();
        // A stored coordinate was centred and scaled in float64, then perhaps narrowed. Both the
        // query and the pattern have that error.
        let stored = 2.0 * (roundoff + f64::EPSILON / 2.0);
        // The dot product's partial sums stay under e + |p|^2 + |q|^2, which is at most 3 (e + |q|^2).
        let dot = method == Method::Dot;
        let relative = operations * roundoff * if dot { 3.0 } else { 1.0 };
        Self {
            tolerance,
            relative,
            cancelled: if dot { relative * norm * norm } else { 0.0 },
            unavoidable: operations * f64::EPSILON / 2.0,
            drift: if method == Method::Exact { 0.0 } else { stored * norm },
            squared: kernel == Kernel::Gaussian,
        }
    }

    /// The error, in bits, of a sum whose largest term has this exponent.
    #[inline]
    pub fn error(&self, exponent: f64) -> f64 {
        let typical = exponent + BULK;
        let slope = if self.squared { 2.0 * typical.sqrt() + self.drift } else { 1.0 };
        self.relative * typical + self.drift * slope + self.cancelled
    }

    /// Whether that sum's share of a total could move by more than the tolerance, and by clearly
    /// less in the exact form.
    #[inline]
    pub fn spoils_share(&self, exponent: f64) -> bool {
        let error = self.error(exponent);
        // A share p moves by p (1 - p) times the change in its log odds.
        error * LN_2 / 2.0 > self.tolerance && error > 4.0 * self.unavoidable * exponent
    }

    /// Whether that sum's log could move by more than the tolerance, as a share of itself.
    #[inline]
    pub fn spoils_log(&self, exponent: f64) -> bool {
        self.error(exponent) * LN_2 > self.tolerance * (exponent * LN_2).max(1.0)
    }

    /// All the terms that a query skips stay under this share of its largest.
    #[inline]
    pub fn skipped(&self) -> f64 {
        self.tolerance * SKIPPED
    }

    /// Whether even a query that sits on a pattern would be out of tolerance.
    #[inline]
    pub fn is_hopeless(&self) -> bool {
        self.spoils_log(0.0)
    }

    /// `(slope, intercept)` of a line above `exponent + 2 * error(exponent)`.
    #[inline]
    pub(super) fn cover(&self) -> (f64, f64) {
        // As 4 * drift * sqrt(e) <= e / 256 + 1024 * drift^2.
        let slope = 1.0 + 2.0 * self.relative + 1.0 / 256.0;
        let constant =
            if self.squared { 1026.0 * self.drift * self.drift } else { 2.0 * self.drift };
        (slope, (slope - 1.0) * BULK + constant + 2.0 * self.cancelled)
    }
}
