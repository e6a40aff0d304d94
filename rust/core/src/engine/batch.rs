//! Queries as the kernel reads them.

use super::pack::Pack;
use super::rounding::Method;
use super::{Chunk, PatternSet, Rounding};
use crate::rows::all_finite;
use crate::simd::Real;

pub struct Query<T> {
    /// Its place in the chunk.
    pub row: usize,
    pub rounding: Rounding,
    squared_norm: T,
    /// Where it starts in the batch's points and factors.
    point: usize,
    factors: usize,
}

pub struct Batch<'a, T> {
    pub method: Method,
    /// The error allowed in a probability.
    pub tolerance: f64,
    pub chunk: &'a Chunk<'a>,
    pub queries: Vec<Query<T>>,
    n_columns: usize,
    points: Vec<T>,
    /// What each difference is multiplied by: zero for a gap, else whatever scale remains.
    /// Queries without gaps share the first row.
    factors: Vec<T>,
    /// For [`Method::Dot`], the points times -2.
    doubled: Vec<T>,
}

impl<'a, T: Real> Batch<'a, T> {
    /// Also returns the rows left out: unfit for `method`, or so far away as to overflow `T`.
    ///
    /// Inlined, to be compiled for the caller's instruction set.
    #[inline(always)]
    pub fn new(
        set: &PatternSet,
        (pack, method, tolerance): (&Pack<T>, Method, f64),
        chunk: &'a Chunk,
        rows: Vec<usize>,
    ) -> (Self, Vec<usize>) {
        let (n_columns, exact) = (set.columns.len(), method == Method::Exact);
        let remaining = |&scale: &f64| T::of(if exact { scale } else { 1.0 });
        let mut factors: Vec<_> = set.scales.iter().map(remaining).collect();
        let mut points = vec![T::ZERO; rows.len() * n_columns];
        let (mut queries, mut left_out) = (Vec::with_capacity(rows.len()), Vec::new());
        let mut filled = vec![0.0; n_columns];
        let any_gaps = !all_finite(&chunk.values);
        for row in rows {
            let given = &chunk.values[row * set.n_columns..][..set.n_columns];
            let kept = || set.columns.iter().map(|&column| given[column]);
            let gappy = any_gaps && !all_finite(given);
            if gappy && method == Method::Dot {
                left_out.push(row);
                continue;
            }
            let mut values = given;
            if gappy || n_columns < set.n_columns {
                for ((filled, value), &centre) in filled.iter_mut().zip(kept()).zip(&set.centre) {
                    *filled = if value.is_nan() { centre } else { value };
                }
                values = &filled;
            }
            let start = queries.len() * n_columns;
            let point = &mut points[start..][..n_columns];
            let norm = set.scale(values, point);
            let rounding = Rounding::new::<T>(set.kernel, (method, tolerance), norm, n_columns);
            let overflows = norm.is_nan() || set.kernel.part(norm + pack.radius) > T::MAX / 4.0;
            if overflows || (method == Method::Dot && rounding.is_hopeless()) {
                left_out.push(row);
                continue;
            }
            queries.push(Query {
                row,
                rounding,
                squared_norm: T::of(norm * norm),
                point: start,
                factors: if gappy { factors.len() } else { 0 },
            });
            if exact {
                point.iter_mut().zip(values).for_each(|(point, &value)| *point = T::of(value));
            }
            if gappy {
                let columns = kept().zip(&set.scales);
                factors.extend(
                    columns.map(
                        |(value, scale)| if value.is_nan() { T::ZERO } else { remaining(scale) },
                    ),
                );
            }
        }
        if factors.len() > n_columns {
            // A row with gaps slows those that share its registers, so such rows go together.
            queries.sort_by_key(|query| query.factors > 0);
        }
        let doubled = match method {
            Method::Dot => points.iter().map(|&value| value * T::of(-2.0)).collect(),
            _ => Vec::new(),
        };
        (Self { method, tolerance, chunk, queries, n_columns, points, factors, doubled }, left_out)
    }

    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    #[inline(always)]
    pub fn point(&self, query: usize) -> &[T] {
        &self.points[self.queries[query].point..][..self.n_columns]
    }

    #[inline(always)]
    pub fn factors(&self, query: usize) -> &[T] {
        &self.factors[self.queries[query].factors..][..self.n_columns]
    }

    /// What the dot product needs: the point times -2, and its squared norm.
    #[inline(always)]
    pub fn expanded(&self, query: usize) -> (&[T], T) {
        let Query { point, squared_norm, .. } = self.queries[query];
        (&self.doubled[point..][..self.n_columns], squared_norm)
    }

    #[inline(always)]
    pub fn needs_factors(&self, query: usize) -> bool {
        self.method == Method::Exact || self.queries[query].factors > 0
    }

    /// The group whose patterns `query` leaves out.
    #[inline(always)]
    pub fn group(&self, query: usize) -> Option<usize> {
        self.chunk.groups.map(|groups| groups[self.queries[query].row])
    }
}
