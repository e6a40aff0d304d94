//! How a query's output moves with the widths, for the bandwidth search.
//!
//! With terms `t`, the slopes' projection of each pattern's value `c`, and `g = d ln t / d ln
//! width`, the output is the `t`-weighted mean of `c`, and its gradient is the `t`-weighted
//! covariance of `c` and `g`.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;
use ndarray::ArrayView2;

use super::sum::{Sum, dots};
use crate::engine::{Reduction, Rounding, Scope, Terms};
use crate::error::check_size;
use crate::simd::{Real, STRIP_VECTORS, lanes, load, splat, store};
use crate::{Kernel, PatternSet, Queries, Result, Threads};

/// Columns whose moments are summed together, sharing the loads of the weights.
const COLUMNS: usize = 4;

/// Pairs of sums, of `t` and of `t c`: first plain, then times each column's `g`. They share one
/// shift, which a cell before them holds.
struct Moments<'a> {
    set: &'a PatternSet,
    slopes: ArrayView2<'a, f64>,
}

/// Brings the sums to a shift that suits `shift` too, and returns them with the factor that
/// brings a sum at `shift` there.
#[inline(always)]
fn aligned(state: &mut [[f64; 2]], shift: f64) -> (&mut [[f64; 2]], f64) {
    let own = state[0][0];
    if shift < own {
        let factor = Sum { shift: own, scaled: 1.0 }.at(shift);
        state.as_flattened_mut().iter_mut().for_each(|sum| *sum *= factor);
        state[0][0] = shift;
    }
    (&mut state[1..], Sum { shift, scaled: 1.0 }.at(own.min(shift)))
}

impl Reduction for Moments<'_> {
    type Cell = [f64; 2];

    fn empty(&self) -> Vec<[f64; 2]> {
        let mut state = vec![[0.0; 2]; 2 + self.set.columns.len()];
        state[0][0] = Sum::EMPTY.shift;
        state
    }

    fn scope(&self) -> Scope {
        Scope::AnyClass { bias: 0.0, keep: 1 }
    }

    #[inline(always)]
    fn absorb<T: Real, S: Simd>(&self, simd: S, state: &mut [[f64; 2]], mut terms: Terms<T>) {
        let (points, slopes) = (terms.points(), self.slopes.row(terms.query()));
        let scratch = &mut std::mem::take(&mut terms.scratch)[..terms.exponents.len()];
        if self.set.kernel == Kernel::Exponential {
            scratch.copy_from_slice(terms.exponents);
        }
        let total = Sum::of_terms::<T, S, true>(simd, terms.exponents, terms.least);
        let (sums, factor) = aligned(state, total.shift);
        let (totals, columns) = sums.split_at_mut(1);
        let mut projected = 0.0;
        for target in 0..self.set.n_values {
            projected += slopes[target] * dots(simd, terms.exponents, [terms.values(target)])[0];
        }
        // Without values, `c` is the same for the whole tile, and one pass gives both moments.
        let constant = if self.set.n_values == 0 { slopes[terms.class] } else { 0.0 };
        totals[0][0] += factor * total.scaled;
        totals[0][1] += factor * (projected + constant * total.scaled);

        if self.set.kernel == Kernel::Exponential {
            // Its `g` is a column's square over the distance, and zero at no distance.
            let zero = splat(simd, T::ZERO);
            for v in 0..scratch.len() / lanes::<T, S>(simd) {
                let distance = load(simd, scratch, v) - load(simd, points.handicaps, v);
                let divided = load(simd, terms.exponents, v) / distance;
                store(simd, distance.simd_gt(zero).select(divided, zero), terms.exponents, v);
            }
        }
        self.add_moments(simd, &terms, terms.exponents, [factor, factor * constant], columns);
        if self.set.n_values > 0 {
            scratch.fill(T::ZERO);
            for (target, &slope) in slopes.iter().enumerate() {
                let values = terms.values(target).iter().zip(&*terms.exponents);
                for (weight, (&value, &term)) in scratch.iter_mut().zip(values) {
                    *weight += T::of(slope) * value * term;
                }
            }
            self.add_moments(simd, &terms, scratch, [0.0, factor], columns);
        }
    }

    fn merge(&self, state: &mut [[f64; 2]], other: &[[f64; 2]]) {
        let (sums, factor) = aligned(state, other[0][0]);
        let pairs = sums.as_flattened_mut().iter_mut().zip(other[1..].as_flattened());
        pairs.for_each(|(sum, other)| *sum += factor * other);
    }

    /// A search needs no last digits.
    fn is_spoilt(&self, _: &[[f64; 2]], _: &Rounding) -> bool {
        false
    }
}

impl Moments<'_> {
    /// Adds to each column's pair its weighted part of the distances, times `factors`.
    #[inline(always)]
    fn add_moments<T: Real, S: Simd>(
        &self,
        simd: S,
        terms: &Terms<T>,
        weights: &[T],
        factors: [f64; 2],
        pairs: &mut [[f64; 2]],
    ) {
        let (groups, rest) = pairs.as_chunks_mut::<COLUMNS>();
        let n_grouped = groups.len() * COLUMNS;
        for (group, pairs) in groups.iter_mut().enumerate() {
            self.add_columns(simd, terms, (weights, factors), group * COLUMNS, pairs);
        }
        for (column, pair) in (n_grouped..).zip(rest) {
            self.add_columns(simd, terms, (weights, factors), column, std::array::from_mut(pair));
        }
    }

    #[inline(always)]
    fn add_columns<T: Real, S: Simd, const N: usize>(
        &self,
        simd: S,
        terms: &Terms<T>,
        (weights, factors): (&[T], [f64; 2]),
        first: usize,
        pairs: &mut [[f64; 2]; N],
    ) {
        let strip = STRIP_VECTORS * lanes::<T, S>(simd);
        let absolute = self.set.kernel == Kernel::Laplacian;
        let (point, scales) = terms.probe();
        let (coordinates, n_columns) = (terms.points().coordinates, point.len());
        let query = &point[first..][..N];
        let mut sums = [[splat(simd, T::ZERO); STRIP_VECTORS]; N];
        for (index, weights) in weights.chunks_exact(strip).enumerate() {
            let patterns = &coordinates[(index * n_columns + first) * strip..][..N * strip];
            for (column, sums) in sums.iter_mut().enumerate() {
                for (v, sum) in sums.iter_mut().enumerate() {
                    let difference =
                        load(simd, patterns, column * STRIP_VECTORS + v) - query[column];
                    let part = if absolute { difference.abs() } else { difference * difference };
                    *sum = part.mul_add(load(simd, weights, v), *sum);
                }
            }
        }
        for ((pair, sums), &scale) in pairs.iter_mut().zip(sums).zip(&scales[first..]) {
            let moment =
                (sums[0] + sums[1]).reduce_sum().into() * self.set.kernel.part(scale.into());
            *pair = [pair[0] + factors[0] * moment, pair[1] + factors[1] * moment];
        }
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
            let [total, projected] = sums[1];
            let mean = projected / total;
            for (&column, [plain, projected]) in self.columns.iter().zip(&sums[2..]) {
                out[column] = T::of(per_part * (projected - mean * plain) / total);
            }
        })
    }
}
