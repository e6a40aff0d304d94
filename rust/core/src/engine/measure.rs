//! From coordinates to exponents: the innermost loop.

use fearless_simd::prelude::*;

use super::Kernel;
use super::batch::Batch;
use super::rounding::Method;
use super::strips::{MAX_TILE, Points};
use crate::simd::{Real, STRIP_VECTORS, Vector, lanes, load, splat, store};

pub const MAX_ROWS: usize = 6;
/// Not a power of two, or the rows would all compete for the same places in the cache.
const ROW_LEN: usize = MAX_TILE + 16;

/// How many queries are measured at once, each holding a strip of sums in registers.
///
/// Six would fit AVX2's 16 registers too. But on Zen 3 their twelve stores then stall the next
/// strip for 26 cycles, and eight stores cost nothing.
#[inline(always)]
pub fn rows<S: Simd>(simd: S) -> usize {
    let has_32_registers = lanes::<f32, S>(simd) == 16 || cfg!(target_arch = "aarch64");
    if has_32_registers { MAX_ROWS } else { 4 }
}

/// Whole strips of boxes. A box's exponent is that of its point nearest to the query.
#[derive(Clone, Copy)]
pub struct Boxes<'a, T> {
    pub lower: Points<'a, T>,
    pub upper: Points<'a, T>,
}

/// The exponents of up to [`rows`] queries, and the least of each row.
#[repr(C, align(64))]
pub struct Exponents<T> {
    pub rows: [[T; ROW_LEN]; MAX_ROWS],
    pub least: [T; MAX_ROWS],
}

impl<T: Real> Exponents<T> {
    pub fn new() -> Self {
        Self { rows: [[T::ZERO; ROW_LEN]; MAX_ROWS], least: [T::ZERO; MAX_ROWS] }
    }

    /// Measures from each of `queries` to `points`.
    #[inline(always)]
    pub fn measure<S: Simd>(
        &mut self,
        simd: S,
        kernel: Kernel,
        (batch, queries): (&Batch<T>, &[usize]),
        points: Points<T>,
    ) {
        let fill = match (batch.method, queries.len() <= rows(simd) / 2) {
            (Method::Dot, false) => fill::<T, S, Product, false>,
            (Method::Dot, true) => fill::<T, S, Product, true>,
            (_, false) => choose::<T, S, false, false>(kernel, batch, queries),
            (_, true) => choose::<T, S, false, true>(kernel, batch, queries),
        };
        fill(simd, kernel, (batch, queries), &Boxes { lower: points, upper: points }, self);
    }

    /// Measures from each of `queries` to `boxes`.
    #[inline(always)]
    pub fn bound<S: Simd>(
        &mut self,
        simd: S,
        kernel: Kernel,
        (batch, queries): (&Batch<T>, &[usize]),
        boxes: &Boxes<T>,
    ) {
        let fill = choose::<T, S, true, false>(kernel, batch, queries);
        fill(simd, kernel, (batch, queries), boxes, self);
    }
}

/// What one column adds to a distance.
trait Step {
    const DOT: bool = false;
    const BOX: bool = false;
    const FACTOR: bool = false;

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
    const BOX: bool = BOX;
    const FACTOR: bool = FACTOR;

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

type Fill<T, S> = fn(S, Kernel, (&Batch<T>, &[usize]), &Boxes<T>, &mut Exponents<T>);

/// A factor of 1 changes no bit, so it does not matter which queries share a call.
#[inline(always)]
fn choose<T: Real, S: Simd, const BOX: bool, const HALF: bool>(
    kernel: Kernel,
    batch: &Batch<T>,
    queries: &[usize],
) -> Fill<T, S> {
    match (kernel == Kernel::Laplacian, queries.iter().any(|&query| batch.needs_factors(query))) {
        (false, false) => fill::<T, S, Difference<BOX, false, false>, HALF>,
        (false, true) => fill::<T, S, Difference<BOX, false, true>, HALF>,
        (true, false) => fill::<T, S, Difference<BOX, true, false>, HALF>,
        (true, true) => fill::<T, S, Difference<BOX, true, true>, HALF>,
    }
}

/// Fills [`rows`] rows, or `HALF` as many.
///
/// Never inlined, so that each variant is compiled once and has the registers to itself.
#[inline(never)]
fn fill<T: Real, S: Simd, K: Step, const HALF: bool>(
    simd: S,
    kernel: Kernel,
    (batch, queries): (&Batch<T>, &[usize]),
    to: &Boxes<T>,
    out: &mut Exponents<T>,
) {
    simd.vectorize(
        #[inline(always)]
        || {
            let n_rows = if HALF { rows(simd) / 2 } else { rows(simd) };
            let n_columns = batch.n_columns();
            let mut points: [&[T]; MAX_ROWS] = Default::default();
            let (mut factors, mut norms) = (points, [T::ZERO; MAX_ROWS]);
            for row in 0..n_rows {
                // Spare rows repeat the last query.
                let query = queries[row.min(queries.len() - 1)];
                if K::DOT {
                    (points[row], norms[row]) = batch.expanded(query);
                } else {
                    points[row] = batch.point(query);
                }
                if K::FACTOR {
                    factors[row] = batch.factors(query);
                }
            }

            let strip = STRIP_VECTORS * lanes::<T, S>(simd);
            let root = !K::DOT && kernel == Kernel::Exponential;
            let starts = if K::DOT { to.lower.norms } else { to.lower.handicaps };
            let (mut lower, mut upper) = (to.lower.coordinates, to.upper.coordinates);
            let mut least = [splat(simd, T::INFINITY); MAX_ROWS];
            for (index, starts) in starts.chunks_exact(strip).enumerate() {
                let starts = [load(simd, starts, 0), load(simd, starts, 1)];
                let mut sums =
                    [if root { [splat(simd, T::ZERO); STRIP_VECTORS] } else { starts }; MAX_ROWS];
                if K::DOT {
                    for row in 0..n_rows {
                        sums[row] = [starts[0] + norms[row], starts[1] + norms[row]];
                    }
                }
                for column in 0..n_columns {
                    let low = next(simd, &mut lower);
                    let high = if K::BOX { next(simd, &mut upper) } else { low };
                    for row in 0..n_rows {
                        let query = splat(simd, points[row][column]);
                        let factor = if K::FACTOR { factors[row][column] } else { T::ZERO };
                        for (v, sum) in sums[row].iter_mut().enumerate() {
                            *sum = K::add::<T, S>(*sum, query, factor, [low[v], high[v]]);
                        }
                    }
                }
                for row in 0..n_rows {
                    let [mut first, mut second] = sums[row];
                    if root {
                        (first, second) = (first.sqrt() + starts[0], second.sqrt() + starts[1]);
                    }
                    let out = &mut out.rows[row][index * strip..][..strip];
                    store(simd, first, out, 0);
                    store(simd, second, out, 1);
                    least[row] = least[row].min(first.min(second));
                }
            }
            for (out, least) in out.least.iter_mut().zip(&least[..n_rows]) {
                *out = least.reduce_min();
            }
        },
    );
}

/// Takes one column of a strip off the front of `coordinates`.
#[inline(always)]
fn next<T: Real, S: Simd>(simd: S, coordinates: &mut &[T]) -> [Vector<T, S>; STRIP_VECTORS] {
    let column;
    (column, *coordinates) = coordinates.split_at(STRIP_VECTORS * lanes::<T, S>(simd));
    [load(simd, column, 0), load(simd, column, 1)]
}
