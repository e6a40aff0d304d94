//! Terms times each pattern's values: the GRNN.

use std::array;

use fearless_simd::Simd;

use super::sum::{Sum, dots};
use super::write;
use crate::engine::{Reduction, Rounding, Scope, Terms};
use crate::simd::Real;
use crate::{PatternSet, Queries, Result, Threads};

/// Targets that are summed together.
const TARGETS: usize = 4;

/// The sum of the terms, then one sum for each target.
struct ValueSums {
    n_values: usize,
}

impl Reduction for ValueSums {
    type Cell = Sum;

    fn empty(&self) -> Vec<Sum> {
        vec![Sum::EMPTY; 1 + self.n_values]
    }

    fn scope(&self) -> Scope {
        Scope::AnyClass { bias: 0.0, keep: 1 }
    }

    #[inline(always)]
    fn absorb<T: Real, S: Simd>(&self, simd: S, sums: &mut [Sum], terms: Terms<T>) {
        let total = Sum::of_terms::<T, S, true>(simd, terms.exponents, terms.least);
        sums[0].add(total);
        let (groups, rest) = sums[1..].as_chunks_mut::<TARGETS>();
        let n_grouped = groups.len() * TARGETS;
        for (group, sums) in groups.iter_mut().enumerate() {
            add_targets(simd, &terms, total.shift, group * TARGETS, sums);
        }
        for (target, sum) in (n_grouped..).zip(rest) {
            add_targets(simd, &terms, total.shift, target, array::from_mut(sum));
        }
    }

    fn merge(&self, sums: &mut [Sum], others: &[Sum]) {
        Sum::add_each(sums, others);
    }

    fn is_spoilt(&self, sums: &[Sum], rounding: &Rounding) -> bool {
        !sums[0].is_empty() && rounding.spoils_share(sums[0].shift)
    }
}

/// Adds the terms, which are at `shift`, times each of the targets from `first` on.
#[inline(always)]
fn add_targets<T: Real, S: Simd, const N: usize>(
    simd: S,
    terms: &Terms<T>,
    shift: f64,
    first: usize,
    sums: &mut [Sum; N],
) {
    let values: [_; N] = array::from_fn(|target| terms.values(first + target));
    for (sum, scaled) in sums.iter_mut().zip(dots(simd, terms.exponents, values)) {
        sum.add(Sum { shift, scaled });
    }
}

impl PatternSet {
    /// The mean of the values, weighted by the terms.
    pub fn value_means<T: Real>(
        &self,
        queries: Queries<T>,
        threads: &Threads,
        out: &mut [T],
    ) -> Result<()> {
        let sums = ValueSums { n_values: self.n_values };
        self.reduce(queries, &sums, threads, (out, self.n_values), |sums, out| {
            write(out, sums[1..].iter().map(|sum| sum.scaled / sums[0].scaled));
        })
    }
}
