//! From coordinates to exponents: the innermost loop.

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

    /// The length of a vector of scaled differences.
    #[inline(always)]
    pub(super) fn norm(self, differences: &[f64]) -> f64 {
        let (quads, rest) = differences.as_chunks::<4>();
        let mut sums = [0.0; 4];
        for quad in quads {
            sums.iter_mut().zip(quad).for_each(|(sum, &difference)| *sum += self.part(difference));
        }
        let sum =
            rest.iter().fold((sums[0] + sums[2]) + (sums[1] + sums[3]), |sum, &difference| {
                sum + self.part(difference)
            });
        if self == Self::Laplacian { sum } else { sum.sqrt() }
    }

    /// The exponent at a scaled distance.
    pub(crate) fn exponent(self, norm: f64) -> f64 {
        if self == Self::Gaussian { norm * norm } else { norm }
    }
}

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
    /// Each handicap plus the point's squared norm: where [`Method::Dot`] starts.
    pub norms: &'a [T],
}

/// Whole strips of boxes. A box's exponent is that of its point nearest to the query.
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
        let to = Boxes { lower: points, upper: points };
        let fill = match (batch.method, queries.len() > ROWS / 2) {
            (Method::Dot, true) => fill::<T, S, Product, ROWS>,
            (Method::Dot, false) => fill::<T, S, Product, { ROWS / 2 }>,
            (_, true) => choose::<T, S, ROWS, false>(kernel, batch, queries),
            (_, false) => choose::<T, S, { ROWS / 2 }, false>(kernel, batch, queries),
        };
        fill(simd, kernel, (batch, queries), to, self);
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
        let fill = choose::<T, S, { ROWS / 2 }, true>(kernel, batch, queries);
        fill(simd, kernel, (batch, queries), boxes, self);
    }
}

/// What one column adds to a distance.
trait Step {
    const DOT: bool = false;

    fn add<T: Real, S: Simd>(
        sum: Vector<T, S>,
        query: Vector<T, S>,
        factor: T,
        bounds: [Vector<T, S>; 2],
    ) -> Vector<T, S>;
}

struct Product;

impl Step for Product {
    const DOT: bool = true;

    #[inline(always)]
    fn add<T: Real, S: Simd>(
        sum: Vector<T, S>,
        query: Vector<T, S>,
        _: T,
        [point, _]: [Vector<T, S>; 2],
    ) -> Vector<T, S> {
        query.mul_add(point, sum)
    }
}

/// To a box or else a point; absolute or else squared; times the column's factor or not.
struct Difference<const BOX: bool, const ABS: bool, const FACTOR: bool>;

impl<const BOX: bool, const ABS: bool, const FACTOR: bool> Step for Difference<BOX, ABS, FACTOR> {
    #[inline(always)]
    fn add<T: Real, S: Simd>(
        sum: Vector<T, S>,
        query: Vector<T, S>,
        factor: T,
        [lower, upper]: [Vector<T, S>; 2],
    ) -> Vector<T, S> {
        let difference = query - if BOX { lower.max(query).min(upper) } else { lower };
        let difference = if FACTOR { difference * factor } else { difference };
        if ABS { sum + difference.abs() } else { difference.mul_add(difference, sum) }
    }
}

type Fill<T, S> = fn(S, Kernel, (&Batch<T>, &[usize]), Boxes<T>, &mut Exponents<T>);

/// A factor of 1 changes no bit, so it does not matter which queries share a call.
#[inline(always)]
fn choose<T: Real, S: Simd, const N: usize, const BOX: bool>(
    kernel: Kernel,
    batch: &Batch<T>,
    queries: &[usize],
) -> Fill<T, S> {
    match (kernel == Kernel::Laplacian, queries.iter().any(|&query| batch.needs_factors(query))) {
        (false, false) => fill::<T, S, Difference<BOX, false, false>, N>,
        (false, true) => fill::<T, S, Difference<BOX, false, true>, N>,
        (true, false) => fill::<T, S, Difference<BOX, true, false>, N>,
        (true, true) => fill::<T, S, Difference<BOX, true, true>, N>,
    }
}

/// Never inlined, so that each variant is compiled once and has the registers to itself.
#[inline(never)]
fn fill<T: Real, S: Simd, K: Step, const N: usize>(
    simd: S,
    kernel: Kernel,
    (batch, queries): (&Batch<T>, &[usize]),
    to: Boxes<T>,
    out: &mut Exponents<T>,
) {
    simd.vectorize(
        #[inline(always)]
        || {
            let n_columns = batch.n_columns();
            let mut probes = [batch.probe(queries[0]); N];
            let mut norms = [T::ZERO; N];
            // Spare rows repeat the first query.
            for (row, &query) in queries.iter().enumerate().take(N) {
                probes[row] = batch.probe(query);
                if K::DOT {
                    (probes[row].point, norms[row]) = batch.expanded(query);
                }
            }
            // Cut to a length that the compiler can see, so that the loops have no bounds checks.
            for probe in &mut probes {
                *probe = Probe {
                    point: &probe.point[..n_columns],
                    factors: &probe.factors[..n_columns],
                };
            }

            let strip = STRIP_VECTORS * lanes::<T, S>(simd);
            let root = !K::DOT && kernel == Kernel::Exponential;
            let starts = if K::DOT { to.lower.norms } else { to.lower.handicaps };
            let mut least = [splat(simd, T::INFINITY); N];
            for (index, starts) in starts.chunks_exact(strip).enumerate() {
                let starts = [load(simd, starts, 0), load(simd, starts, 1)];
                let mut sums =
                    [if root { [splat(simd, T::ZERO); STRIP_VECTORS] } else { starts }; N];
                if K::DOT {
                    for (sums, norm) in sums.iter_mut().zip(norms) {
                        *sums = [sums[0] + norm, sums[1] + norm];
                    }
                }
                let span = index * strip * n_columns..(index + 1) * strip * n_columns;
                let (lower, upper) =
                    (&to.lower.coordinates[span.clone()], &to.upper.coordinates[span]);
                // The dot product gains 5% from two columns to a turn; the others would lose 8%.
                let paired = if K::DOT { n_columns / 2 * 2 } else { 0 };
                for (turn, pair) in (0..paired / 2).zip(lower.chunks_exact(2 * strip)) {
                    let (even, odd) = pair.split_at(strip);
                    add_column::<T, S, K, N>(simd, &mut sums, &probes, 2 * turn, even, even);
                    add_column::<T, S, K, N>(simd, &mut sums, &probes, 2 * turn + 1, odd, odd);
                }
                let lower = lower[paired * strip..].chunks_exact(strip);
                let upper = upper[paired * strip..].chunks_exact(strip);
                for (column, (lower, upper)) in (paired..n_columns).zip(lower.zip(upper)) {
                    add_column::<T, S, K, N>(simd, &mut sums, &probes, column, lower, upper);
                }
                if root {
                    for sums in &mut sums {
                        *sums = [sums[0].sqrt() + starts[0], sums[1].sqrt() + starts[1]];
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
fn add_column<T: Real, S: Simd, K: Step, const N: usize>(
    simd: S,
    sums: &mut [[Vector<T, S>; STRIP_VECTORS]; N],
    probes: &[Probe<T>; N],
    column: usize,
    lower: &[T],
    upper: &[T],
) {
    for (sums, probe) in sums.iter_mut().zip(probes) {
        let query = splat(simd, probe.point[column]);
        for (v, sum) in sums.iter_mut().enumerate() {
            let bounds = [load(simd, lower, v), load(simd, upper, v)];
            *sum = K::add::<T, S>(*sum, query, probe.factors[column], bounds);
        }
    }
}
