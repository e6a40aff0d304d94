//! The most probable class, which seldom needs exact sums.
//!
//! A first pass works in float32 and skips far more than the sums of `proba` may. The rows in which
//! it leaves two classes close are then summed as `proba` sums them.

use fearless_simd::Simd;

use super::classes::{ClassSums, Factors};
use super::sum::Sum;
use crate::engine::{Reduction, Rounding, Scope, Terms};
use crate::simd::Real;
use crate::{PatternSet, Queries, Result, Threads};

/// Rounding is estimated as a random walk, and a winner must stand clear of its rare long strides.
const CAUTION: f64 = 2.0;
/// The share by which float32's `2^x` and its additions can move one sum against another.
const SUMMING: f64 = 2e-5;

/// Rough class sums, which are spoilt unless one class is surely ahead.
struct Lead<'a> {
    sums: &'a ClassSums<'a>,
    factors: &'a Factors,
    /// How far the probabilities that must name the same winner may be from the truth.
    final_tolerance: f64,
}

impl Reduction for Lead<'_> {
    type Cell = Sum;

    const TOLERANCE: Option<f64> = Some(1.0 / 16.0);

    fn empty(&self) -> Vec<Sum> {
        self.sums.empty()
    }

    fn scope(&self) -> Scope {
        self.sums.scope()
    }

    #[inline(always)]
    fn absorb<T: Real, S: Simd>(&self, simd: S, sums: &mut [Sum], terms: Terms<T>) {
        self.sums.absorb(simd, sums, terms);
    }

    fn merge(&self, sums: &mut [Sum], others: &[Sum]) {
        self.sums.merge(sums, others);
    }

    fn is_spoilt(&self, sums: &[Sum], rounding: &Rounding) -> bool {
        let shift = self.factors.least_shift(sums);
        let (mut best, mut second) = ((0.0, shift), (0.0, shift));
        let (mut total, mut largest_term) = (0.0, 0.0);
        for (class, vote) in self.factors.votes(sums).enumerate() {
            let found = (vote.at(shift), vote.shift);
            if found.0 > second.0 {
                (best, second) = if found.0 > best.0 { (found, best) } else { (best, found) };
            }
            total += found.0;
            largest_term =
                Sum { scaled: self.factors.of(class), ..vote }.at(shift).max(largest_term);
        }
        let bits = 2.0 * CAUTION * rounding.error(best.1.max(second.1));
        let swing = if bits < 1.0 { 1.0 + bits } else { bits.exp2() };
        let unseen = rounding.skipped() * largest_term + 2.0 * self.final_tolerance * total;
        // Written so that a NaN counts as close.
        let ahead = best.0 > (second.0 + unseen) * (swing + SUMMING);
        !ahead
    }
}

impl PatternSet {
    /// For each query, the first of the classes that [`proba`](Self::proba) puts highest.
    pub fn winners<T: Real>(
        &self,
        queries: Queries<T>,
        factors: &[f64],
        threads: &Threads,
        out: &mut [isize],
    ) -> Result<()> {
        let (factors, n_classes) = (Factors::new(self, factors)?, self.n_classes());
        let sums = ClassSums { posteriors: Some(&factors), ..self.class_sums() };
        let lead = Lead { sums: &sums, factors: &factors, final_tolerance: 1.5 * T::TOLERANCE };
        self.for_each_chunk(queries, n_classes, threads, (out, 1), |chunk, out| {
            let (mut states, close) = self.rough_states(&chunk, &lead)?;
            for (out, sums) in out.iter_mut().zip(states.chunks(n_classes)) {
                let shift = factors.least_shift(sums);
                *out = first_highest(factors.votes(sums).map(|vote| vote.at(shift)));
            }
            self.redo::<T, _>(&chunk, close.clone(), &sums, &mut states)?;
            for row in close {
                let posteriors = factors.posteriors(&states[row * n_classes..][..n_classes]);
                out[row] = first_highest(posteriors.map(|share| T::of(share).into()));
            }
            Ok(())
        })
    }
}

#[inline]
fn first_highest(values: impl Iterator<Item = f64>) -> isize {
    let higher = |best: (isize, f64), next: (isize, f64)| if next.1 > best.1 { next } else { best };
    (0..).zip(values).fold((0, f64::NEG_INFINITY), higher).0
}
