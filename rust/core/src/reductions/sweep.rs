//! Class sums at many widths, from one pass over the distances.

use fearless_simd::prelude::*;

use super::{sum::Sum, write};
use crate::engine::{Reduction, Rounding, Scope, Terms};
use crate::error::check_each;
use crate::simd::{Real, lanes, load, splat, store};
use crate::{PatternSet, Queries, Result, Threads};

/// A tile this many bits beyond a sum cannot change it in float64.
const NEGLIGIBLE: f64 = 64.0;

/// By width, then class.
struct Sweep {
    n_classes: usize,
    /// What each width does to the distance's part of an exponent.
    stretches: Vec<f64>,
}

impl Reduction for Sweep {
    type Cell = Sum;

    const NEEDS_EXACT: bool = true;

    fn empty(&self) -> Vec<Sum> {
        vec![Sum::EMPTY; self.stretches.len() * self.n_classes]
    }

    fn scope(&self) -> Scope {
        Scope::Everything
    }

    #[inline(always)]
    fn absorb<T: Real, S: Simd>(&self, simd: S, sums: &mut [Sum], terms: Terms<T>) {
        let (handicaps, distances) = (terms.points().handicaps, terms.exponents);
        for (distance, &handicap) in distances.iter_mut().zip(handicaps) {
            *distance -= if handicap < T::INFINITY { handicap } else { T::ZERO };
        }
        let exponents = &mut terms.scratch[..distances.len()];
        for (sums, &stretch) in sums.chunks_mut(self.n_classes).zip(&self.stretches) {
            let mut least = splat(simd, T::INFINITY);
            for v in 0..distances.len() / lanes::<T, S>(simd) {
                let exponent =
                    load(simd, distances, v).mul_add(T::of(stretch), load(simd, handicaps, v));
                store(simd, exponent, exponents, v);
                least = least.min(exponent);
            }
            let (sum, least) = (&mut sums[terms.class], least.reduce_min().into());
            if least < sum.shift + NEGLIGIBLE {
                sum.add(Sum::of_terms::<T, S, false>(simd, exponents, least));
            }
        }
    }

    fn merge(&self, sums: &mut [Sum], others: &[Sum]) {
        Sum::add_each(sums, others);
    }

    fn is_spoilt(&self, _: &[Sum], _: &Rounding) -> bool {
        false
    }
}

impl PatternSet {
    /// [`log_sums`](Self::log_sums) with the widths times each of `multipliers`, end to end.
    pub fn sweep<T: Real>(
        &self,
        queries: Queries<T>,
        multipliers: &[f64],
        threads: &Threads,
        out: &mut [T],
    ) -> Result<()> {
        let stretch = |multiplier: &f64| self.kernel.exponent(multiplier.recip());
        check_each("multiples of sigma", "between 1e-150 and 1e150", multipliers, |multiplier| {
            (1e-150..=1e150).contains(*multiplier)
        })?;
        let sweep = Sweep {
            n_classes: self.n_classes(),
            stretches: multipliers.iter().map(stretch).collect(),
        };
        self.reduce(
            queries,
            &sweep,
            threads,
            (out, multipliers.len() * self.n_classes()),
            |sums, out| {
                write(out, sums.iter().map(|sum| sum.ln_at(0.0) + self.log_unit));
            },
        )
    }
}
