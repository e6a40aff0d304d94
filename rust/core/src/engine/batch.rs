//! Queries as the kernel reads them.

use super::kernel::{Method, Probe};
use super::pack::Pack;
use super::{Chunk, PatternSet, Rounding};
use crate::rows::all_finite;
use crate::simd::Real;

pub struct Query {
    /// Its place in the chunk.
    pub row: usize,
    pub group: Option<usize>,
    pub rounding: Rounding,
    needs_factors: bool,
    norm: f64,
}

pub struct Batch<T> {
    pub method: Method,
    pub queries: Vec<Query>,
    /// The place of the chunk's first row among all queries.
    pub first: usize,
    n_columns: usize,
    points: Vec<T>,
    /// What each difference is multiplied by: zero for a gap, else whatever scale remains.
    factors: Vec<T>,
    /// For [`Method::Dot`], the points times -2.
    doubled: Vec<T>,
}

impl<T: Real> Batch<T> {
    /// Also returns the rows left out: unfit for `method`, or so far away as to overflow `T`.
    pub fn new(
        set: &PatternSet,
        (pack, method): (&Pack<T>, Method),
        chunk: &Chunk,
        mut rows: Vec<usize>,
    ) -> (Self, Vec<usize>) {
        let n_columns = set.columns.len();
        let given = |row: usize| &chunk.values[row * set.n_columns..][..set.n_columns];
        let has_gaps = |values: &[f64]| !all_finite(values);
        let any_gaps = has_gaps(&chunk.values);
        if any_gaps {
            // A row with gaps slows those that share its registers, so such rows go together.
            rows.sort_by_cached_key(|&row| has_gaps(given(row)));
        }

        let exact = method == Method::Exact;
        let remaining_scales: Vec<_> =
            set.scales.iter().map(|&scale| T::of(if exact { scale } else { 1.0 })).collect();
        let mut batch = Self {
            method,
            doubled: Vec::new(),
            queries: Vec::with_capacity(rows.len()),
            first: chunk.first,
            n_columns,
            points: vec![T::ZERO; rows.len() * n_columns],
            factors: remaining_scales.repeat(rows.len()),
        };
        let (mut filled, mut scaled) = (vec![0.0; n_columns], vec![0.0; n_columns]);
        let mut left_out = Vec::new();
        for row in rows {
            let mut values = given(row);
            let gappy = any_gaps && has_gaps(values);
            if gappy || n_columns < set.n_columns {
                for ((filled, &j), &centre) in filled.iter_mut().zip(&set.columns).zip(&set.centre)
                {
                    *filled = if values[j].is_nan() { centre } else { values[j] };
                }
                values = &filled;
            }
            let norm = set.scale(values, &mut scaled);
            let rounding = Rounding::new::<T>(set.kernel, method, norm, n_columns);
            let overflows = norm.is_nan() || set.kernel.part(norm + pack.radius) > T::MAX / 4.0;
            if overflows || (method == Method::Dot && (gappy || rounding.is_hopeless())) {
                left_out.push(row);
                continue;
            }
            let start = batch.queries.len() * n_columns;
            let point = batch.points[start..].iter_mut().zip(if exact { values } else { &scaled });
            point.for_each(|(stored, &value)| *stored = T::of(value));
            if gappy {
                let columns = batch.factors[start..].iter_mut().zip(&set.columns);
                columns.filter(|(_, j)| given(row)[**j].is_nan()).for_each(|(f, _)| *f = T::ZERO);
            }
            let group = chunk.groups.map(|groups| groups[row]);
            batch.queries.push(Query { row, group, rounding, needs_factors: gappy || exact, norm });
        }
        if method == Method::Dot {
            batch.doubled = batch.points.iter().map(|&value| value * T::of(-2.0)).collect();
        }
        (batch, left_out)
    }

    /// What the dot product needs: the point times -2, and its squared norm.
    #[inline(always)]
    pub fn expanded(&self, query: usize) -> (&[T], T) {
        let norm = self.queries[query].norm;
        (&self.doubled[query * self.n_columns..][..self.n_columns], T::of(norm * norm))
    }

    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    #[inline(always)]
    pub fn probe(&self, query: usize) -> Probe<'_, T> {
        let columns = query * self.n_columns..(query + 1) * self.n_columns;
        Probe { point: &self.points[columns.clone()], factors: &self.factors[columns] }
    }

    #[inline(always)]
    pub fn needs_factors(&self, query: usize) -> bool {
        self.queries[query].needs_factors
    }
}
