//! From coordinates to exponents: the innermost loop.
//!
//! It subtracts directly. The dot-product form saves an operation per column, but it cancels, and
//! cannot leave out a missing column.

use std::f64::consts::LOG2_E;
use std::str::FromStr;

use fearless_simd::prelude::*;

use super::batch::Batch;
use super::pack::MAX_TILE;
use crate::Error;
use crate::simd::{Real, STRIP_VECTORS, Vector, lanes, load, splat, store};

/// Queries measured at once. With a strip, their sums fill 12 of the 16 registers of AVX2.
pub const ROWS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kernel {
    /// `exp(-d^2 / sigma^2)`
    Gaussian,
    /// `exp(-d / sigma)`
    Exponential,
    /// `exp(-sum |q - p| / sigma)`
    Laplacian,
}

impl FromStr for Kernel {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "gaussian" => Ok(Self::Gaussian),
            "exponential" => Ok(Self::Exponential),
            "laplacian" => Ok(Self::Laplacian),
            _ => Err(Error::Invalid {
                name: "kernel",
                requirement: r#""gaussian", "exponential" or "laplacian""#,
                found: format!("{name:?}"),
            }),
        }
    }
}

impl Kernel {
    /// The factor on a column's differences that gives exponents in bits.
    pub(super) fn scale(self, width: f64) -> f64 {
        if self == Self::Gaussian { LOG2_E.sqrt() / width } else { LOG2_E / width }
    }

    /// What one scaled difference adds to the sum over the columns.
    #[inline(always)]
    pub(crate) fn part(self, difference: f64) -> f64 {
        if self == Self::Laplacian { difference.abs() } else { difference * difference }
    }

    #[inline(always)]
    pub(super) fn norm(self, differences: impl Iterator<Item = f64>) -> f64 {
        let sum: f64 = differences.map(|difference| self.part(difference)).sum();
        if self == Self::Laplacian { sum } else { sum.sqrt() }
    }

    /// The exponent at a scaled distance.
    pub(crate) fn exponent(self, norm: f64) -> f64 {
        if self == Self::Gaussian { norm * norm } else { norm }
    }
}

/// One query: its coordinates, and the factor on each column's differences.
#[derive(Clone, Copy)]
pub struct Probe<'a, T> {
    pub point: &'a [T],
    pub factors: &'a [T],
}

/// Whole strips of points, and what is added to their exponents.
#[derive(Clone, Copy)]
pub struct Points<'a, T> {
    pub coordinates: &'a [T],
    pub handicaps: &'a [T],
}

/// Whole strips of boxes. A box's exponent is that of its point nearest to the query, by the same
/// arithmetic, so it is a lower bound to the last bit.
#[derive(Clone, Copy)]
pub struct Boxes<'a, T> {
    pub lower: Points<'a, T>,
    pub upper: Points<'a, T>,
}

/// The exponents of up to [`ROWS`] queries, and the least of each row.
#[repr(C, align(64))]
pub struct Exponents<T> {
    pub rows: [[T; MAX_TILE]; ROWS],
    pub least: [T; ROWS],
}

impl<T: Real> Exponents<T> {
    pub fn new() -> Self {
        Self { rows: [[T::ZERO; MAX_TILE]; ROWS], least: [T::ZERO; ROWS] }
    }

    /// Measures from each of `queries` (at most [`ROWS`]) to `points`.
    #[inline(always)]
    pub fn measure<S: Simd>(
        &mut self,
        simd: S,
        kernel: Kernel,
        (batch, queries): (&Batch<T>, &[usize]),
        points: Points<T>,
    ) {
        let points = Boxes { lower: points, upper: points };
        if queries.len() > ROWS / 2 {
            self.choose::<S, ROWS, false>(simd, kernel, batch, queries, points);
        } else {
            self.choose::<S, { ROWS / 2 }, false>(simd, kernel, batch, queries, points);
        }
    }

    /// Measures from each of `queries` (at most half of [`ROWS`]) to `boxes`.
    #[inline(always)]
    pub fn bound<S: Simd>(
        &mut self,
        simd: S,
        kernel: Kernel,
        (batch, queries): (&Batch<T>, &[usize]),
        boxes: Boxes<T>,
    ) {
        self.choose::<S, { ROWS / 2 }, true>(simd, kernel, batch, queries, boxes);
    }

    #[inline(always)]
    fn choose<S: Simd, const N: usize, const BOXES: bool>(
        &mut self,
        simd: S,
        kernel: Kernel,
        batch: &Batch<T>,
        queries: &[usize],
        to: Boxes<T>,
    ) {
        let factors = queries.iter().any(|&query| batch.needs_factors(query));
        let fill = match (kernel == Kernel::Laplacian, factors) {
            (false, false) => fill::<T, S, N, BOXES, false, false>,
            (false, true) => fill::<T, S, N, BOXES, false, true>,
            (true, false) => fill::<T, S, N, BOXES, true, false>,
            (true, true) => fill::<T, S, N, BOXES, true, true>,
        };
        fill(simd, batch, queries, to, kernel == Kernel::Exponential, self);
    }
}

/// Never inlined, so that each variant is compiled once and has the registers to itself.
#[inline(never)]
fn fill<
    T: Real,
    S: Simd,
    const N: usize,
    const BOXES: bool,
    const ABS: bool,
    const FACTORS: bool,
>(
    simd: S,
    batch: &Batch<T>,
    queries: &[usize],
    to: Boxes<T>,
    root: bool,
    out: &mut Exponents<T>,
) {
    simd.vectorize(
        #[inline(always)]
        || {
            // Spare rows repeat the last query.
            let mut probes = [batch.probe(queries[queries.len() - 1]); N];
            probes.iter_mut().zip(queries).for_each(|(probe, &query)| *probe = batch.probe(query));

            let strip = STRIP_VECTORS * lanes::<T, S>(simd);
            let strip_len = strip * batch.n_columns();
            let mut least = [splat(simd, T::INFINITY); N];
            for (index, handicaps) in to.lower.handicaps.chunks_exact(strip).enumerate() {
                let lower = &to.lower.coordinates[index * strip_len..][..strip_len];
                let upper = &to.upper.coordinates[index * strip_len..][..strip_len];
                let mut start = [splat(simd, T::ZERO); STRIP_VECTORS];
                if !root {
                    start = [load(simd, handicaps, 0), load(simd, handicaps, 1)];
                }
                let mut sums =
                    sum_columns::<T, S, N, BOXES, ABS, FACTORS>(simd, &probes, lower, upper, start);
                if root {
                    for sums in &mut sums {
                        for (v, sum) in sums.iter_mut().enumerate() {
                            *sum = sum.sqrt() + load(simd, handicaps, v);
                        }
                    }
                }
                for (row, [first, second]) in sums.into_iter().enumerate() {
                    let out = &mut out.rows[row][index * strip..][..strip];
                    store(simd, first, out, 0);
                    store(simd, second, out, 1);
                    least[row] = least[row].min(first.min(second));
                }
            }
            for (row, least) in least.into_iter().enumerate() {
                out.least[row] = least.reduce_min();
            }
        },
    );
}

#[inline(always)]
fn sum_columns<
    T: Real,
    S: Simd,
    const N: usize,
    const BOXES: bool,
    const ABS: bool,
    const FACTORS: bool,
>(
    simd: S,
    probes: &[Probe<T>; N],
    lower: &[T],
    upper: &[T],
    start: [Vector<T, S>; STRIP_VECTORS],
) -> [[Vector<T, S>; STRIP_VECTORS]; N] {
    let strip = STRIP_VECTORS * lanes::<T, S>(simd);
    let n_columns = lower.len() / strip;
    // Cut to a length that the compiler can see, so that the loop has no bounds checks.
    let mut probes = *probes;
    for probe in &mut probes {
        *probe = Probe { point: &probe.point[..n_columns], factors: &probe.factors[..n_columns] };
    }
    let mut sums = [start; N];
    let columns = lower.chunks_exact(strip).zip(upper.chunks_exact(strip));
    for (column, (lower, upper)) in (0..n_columns).zip(columns) {
        for row in 0..N {
            let query = splat(simd, probes[row].point[column]);
            for (v, sum) in sums[row].iter_mut().enumerate() {
                let mut nearest = load(simd, lower, v);
                if BOXES {
                    nearest = nearest.max(query).min(load(simd, upper, v));
                }
                let mut difference = query - nearest;
                if FACTORS {
                    difference *= probes[row].factors[column];
                }
                *sum = if ABS {
                    *sum + difference.abs()
                } else {
                    difference.mul_add(difference, *sum)
                };
            }
        }
    }
    sums
}
