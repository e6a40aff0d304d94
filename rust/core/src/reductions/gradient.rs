//! How a query's output moves with the widths, for the bandwidth search.
//!
//! With terms `t`, the slopes' projection of each pattern's value `c`, and `g = d ln t / d ln
//! width`, the output is the `t`-weighted mean of `c`, and its gradient is the `t`-weighted
//! covariance of `c` and `g`.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;
use ndarray::ArrayView2;

use super::sum::{Sum, dot};
use crate::engine::{MAX_TILE, Reduction, Rounding, Scope, Terms};
use crate::error::check_size;
use crate::simd::{Real, STRIP_VECTORS, lanes, load, splat, store};
use crate::{Kernel, PatternSet, Queries, Result, Threads};

/// Pairs of sums, of `t` and of `t c`: first plain, then times each column's `g`.
struct Moments<'a> {
    set: &'a PatternSet,
    slopes: ArrayView2<'a, f64>,
}

impl Reduction for Moments<'_> {
    type Cell = [Sum; 2];

    fn empty(&self) -> Vec<[Sum; 2]> {
        vec![[Sum::EMPTY; 2]; 1 + self.set.columns.len()]
    }

    fn scope(&self) -> Scope {
        Scope::AnyClass { bias: 0.0, keep: 1 }
    }

    #[inline(always)]
    fn absorb<T: Real, S: Simd>(&self, simd: S, sums: &mut [[Sum; 2]], terms: Terms<T>) {
        let len = terms.exponents.len();
        let n_vectors = len / lanes::<T, S>(simd);
        let slopes = self.slopes.row(terms.query);
        let weights = &mut [T::ZERO; MAX_TILE][..len];
        weights.copy_from_slice(terms.exponents);
        let total = Sum::of_terms::<T, S, true>(simd, weights, terms.least);
        let add = |sums: &mut [Sum; 2], [plain, projected]: [f64; 2]| {
            sums[0].add(Sum { scaled: plain, ..total });
            sums[1].add(Sum { scaled: projected, ..total });
        };

        // Without values, `c` is the same for the whole tile, which saves half the products.
        let has_values = self.set.n_values > 0;
        let projections = &mut [T::ZERO; MAX_TILE][..len];
        for target in 0..self.set.n_values {
            let slope = T::of(slopes[target]);
            projections
                .iter_mut()
                .zip(terms.values(target))
                .for_each(|(c, &value)| *c += slope * value);
        }
        let constant = if has_values { 0.0 } else { slopes[terms.class] };
        let projected =
            if has_values { dot(simd, weights, projections) } else { constant * total.scaled };
        add(&mut sums[0], [total.scaled, projected]);

        if self.set.kernel == Kernel::Exponential {
            // Its `g` is a column's square over the distance, and zero at no distance.
            let (zero, handicaps) = (splat(simd, T::ZERO), terms.points().handicaps);
            for v in 0..n_vectors {
                let distance = load(simd, terms.exponents, v) - load(simd, handicaps, v);
                let divided =
                    distance.simd_gt(zero).select(load(simd, weights, v) / distance, zero);
                store(simd, divided, weights, v);
            }
        }
        if has_values {
            projections.iter_mut().zip(&*weights).for_each(|(c, &weight)| *c *= weight);
        }
        for (column, sums) in sums[1..].iter_mut().enumerate() {
            let plain = self.moment(simd, &terms, column, weights);
            let projected = if has_values {
                self.moment(simd, &terms, column, projections)
            } else {
                constant * plain
            };
            add(sums, [plain, projected]);
        }
    }

    fn merge(&self, sums: &mut [[Sum; 2]], others: &[[Sum; 2]]) {
        Sum::add_each(sums.as_flattened_mut(), others.as_flattened());
    }

    /// A search needs no last digits.
    fn is_spoilt(&self, _: &[[Sum; 2]], _: &Rounding) -> bool {
        false
    }
}

impl Moments<'_> {
    /// The weighted sum of one column's parts of the distances.
    #[inline(always)]
    fn moment<T: Real, S: Simd>(
        &self,
        simd: S,
        terms: &Terms<T>,
        column: usize,
        weights: &[T],
    ) -> f64 {
        let strip = STRIP_VECTORS * lanes::<T, S>(simd);
        let absolute = self.set.kernel == Kernel::Laplacian;
        let (query, factor) = (splat(simd, terms.probe.point[column]), terms.probe.factors[column]);
        let strips =
            terms.points().coordinates[column * strip..].chunks(strip * terms.probe.point.len());
        let mut sums = [splat(simd, T::ZERO); STRIP_VECTORS];
        for (patterns, weights) in strips.zip(weights.chunks_exact(strip)) {
            let patterns = &patterns[..strip];
            for (v, sum) in sums.iter_mut().enumerate() {
                let difference = query - load(simd, patterns, v);
                let part = if absolute { difference.abs() } else { difference * difference };
                *sum = part.mul_add(load(simd, weights, v), *sum);
            }
        }
        let sum: f64 = (sums[0] + sums[1]).reduce_sum().into();
        sum * self.set.kernel.part(factor.into())
    }
}

impl PatternSet {
    /// The gradient of `slopes[i] . output[i]` in the log widths, where the output is
    /// [`value_means`](Self::value_means) if there are values, and else the classes' shares.
    pub fn width_gradient<T: Real>(
        &self,
        queries: Queries<T>,
        slopes: ArrayView2<f64>,
        threads: &Threads,
        out: &mut [T],
    ) -> Result<()> {
        let n_outputs = if self.n_values > 0 { self.n_values } else { self.n_classes() };
        check_size("slopes", "rows", slopes.nrows(), queries.rows.nrows())?;
        check_size("slopes", "columns", slopes.ncols(), n_outputs)?;
        let per_part = if self.kernel == Kernel::Gaussian { 2.0 * LN_2 } else { LN_2 };
        let moments = Moments { set: self, slopes: slopes.view() };
        self.reduce(queries, &moments, threads, (out, self.n_columns), |sums, out| {
            out.fill(T::ZERO);
            let [total, projected] = sums[0];
            let mean = projected.scaled / total.scaled;
            for (&column, [plain, projected]) in self.columns.iter().zip(&sums[1..]) {
                let covariance = (projected.scaled - mean * plain.scaled) / total.scaled;
                out[column] = T::of(per_part * covariance);
            }
        })
    }
}
