//! Queries as the kernel reads them.

use super::kernel::Probe;
use super::pack::{Form, Pack};
use super::{Chunk, PatternSet, Rounding};
use crate::simd::Real;

pub struct Query {
    /// Its place in the chunk.
    pub row: usize,
    pub group: Option<usize>,
    pub rounding: Rounding,
    needs_factors: bool,
}

pub struct Batch<T> {
    pub queries: Vec<Query>,
    /// The place of the chunk's first row among all queries.
    pub first: usize,
    n_columns: usize,
    points: Vec<T>,
    /// What each difference is multiplied by: zero for a gap, else whatever scale remains.
    factors: Vec<T>,
}

impl<T: Real> Batch<T> {
    /// Also returns the rows that are left out because their exponents could overflow `T`.
    pub fn new(
        set: &PatternSet,
        pack: &Pack<T>,
        chunk: &Chunk,
        mut rows: Vec<usize>,
    ) -> (Self, Vec<usize>) {
        let n_columns = set.columns.len();
        let given = |row: usize| &chunk.values[row * set.n_columns..][..set.n_columns];
        let has_gaps =
            |values: &[f64]| values.iter().fold(false, |any, value| any | value.is_nan());
        let any_gaps = has_gaps(&chunk.values);
        if any_gaps {
            // A row with gaps slows those that share its registers, so such rows go together.
            rows.sort_by_cached_key(|&row| has_gaps(given(row)));
        }

        let remaining_scales: Vec<_> = match pack.form {
            Form::Scaled => vec![T::of(1.0); n_columns],
            Form::Exact => set.scales.iter().map(|&scale| T::of(scale)).collect(),
        };
        let mut batch = Self {
            queries: Vec::with_capacity(rows.len()),
            first: chunk.first,
            n_columns,
            points: vec![T::ZERO; rows.len() * n_columns],
            factors: remaining_scales.repeat(rows.len()),
        };
        let (mut filled, mut too_far) = (vec![0.0; n_columns], Vec::new());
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
            let start = batch.queries.len() * n_columns;
            let norm = pack.form.convert(set, values, &mut batch.points[start..][..n_columns]);
            if norm.is_nan() || set.kernel.part(norm + pack.radius) > T::MAX / 2.0 {
                too_far.push(row);
                continue;
            }
            if gappy {
                let columns = batch.factors[start..].iter_mut().zip(&set.columns);
                columns.filter(|(_, j)| given(row)[**j].is_nan()).for_each(|(f, _)| *f = T::ZERO);
            }
            batch.queries.push(Query {
                row,
                group: chunk.groups.map(|groups| groups[row]),
                rounding: Rounding::new::<T>(set.kernel, pack.form, norm, n_columns),
                needs_factors: gappy || pack.form == Form::Exact,
            });
        }
        (batch, too_far)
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
