//! One walk over (query, pattern) pairs, shared by every reduction.
//!
//! A pattern's *term* is its weight times the kernel. The engine handles it as an *exponent* `e`
//! in bits, `term = 2^-e`, and sums terms relative to the largest, so nothing underflows.
//!
//! - [`patterns`] owns the training rows, and [`pack`] lays them out: scaled, sorted by class and
//!   (see [`order`]) by place, and cut into *tiles* of one class, laid in [`strips`].
//! - This file cuts the queries into a [`batch`] per task. A lone batch is instead split over the
//!   tiles, so that a single query uses every core.
//! - [`walk`] takes a batch past each tile. [`measure`] turns a few queries and a tile into
//!   exponents, and a [`Reduction`] absorbs them. Tiles out of a query's [`reach`] are skipped.
//! - Each query takes the fastest [`Method`] whose [`rounding`] cannot spoil its answer. The last
//!   works from unscaled float64 values.
//!
//! A query's result depends on no other query and no thread count. Only the split of a lone
//! batch changes the order of a sum.

mod batch;
mod kernel;
mod measure;
mod order;
mod pack;
mod patterns;
mod reach;
mod rounding;
mod strips;
mod walk;

use fearless_simd::{Simd, dispatch};
use ndarray::ArrayView2;

pub use kernel::Kernel;
pub use patterns::{PatternSet, Patterns, Tuning};
pub(crate) use reach::Scope;
pub(crate) use rounding::Rounding;
pub(crate) use walk::Terms;

use crate::error::check_size;
use crate::rows::{self, Gaps};
use crate::simd::Real;
use crate::{Error, Result, Threads};
use batch::Batch;
use pack::Pack;
use rounding::Method;

/// Enough queries to pay for bringing a tile into the cache.
const BATCH_ROWS: usize = 384;
/// So few queries stay in one batch, and threads share the tiles.
const LONE_ROWS: usize = 96;
/// Caps the cells that one batch holds, for reductions with a large state.
const BATCH_CELLS: usize = 1 << 19;

/// How the terms of one query become its result. Its state is a fixed number of cells.
pub(crate) trait Reduction: Sync {
    type Cell: Copy + Send + Sync;

    /// Whether the exponents will be magnified, so that only the exact form will do.
    const NEEDS_EXACT: bool = false;

    /// The error allowed in a probability, if that is not the precision's own.
    const TOLERANCE: Option<f64> = None;

    fn empty(&self) -> Vec<Self::Cell>;

    /// Which terms are too small to change the result.
    fn scope(&self) -> Scope;

    /// Must be `#[inline(always)]`, to be compiled for the caller's instruction set.
    fn absorb<T: Real, S: Simd>(&self, simd: S, state: &mut [Self::Cell], terms: Terms<T>);

    fn merge(&self, state: &mut [Self::Cell], other: &[Self::Cell]);

    /// Whether the result could be out of tolerance, and so must be redone in the exact form.
    fn is_spoilt(&self, state: &[Self::Cell], rounding: &Rounding) -> bool;
}

/// Rows to score, in which NaN leaves a column out.
#[derive(Clone, Copy)]
pub struct Queries<'a, T> {
    pub rows: ArrayView2<'a, T>,
    /// If given, each query leaves out the patterns of its own group.
    pub groups: Option<&'a [usize]>,
}

/// Consecutive queries, checked and row-major.
pub(crate) struct Chunk<'a> {
    pub first: usize,
    pub values: Vec<f64>,
    groups: Option<&'a [usize]>,
    /// Whether these are all the queries there are.
    alone: bool,
}

impl PatternSet {
    /// Reduces each query's terms, and has `finish` turn the state into `width` outputs.
    pub(crate) fn reduce<T: Real, R: Reduction, Out: Send>(
        &self,
        queries: Queries<T>,
        reduction: &R,
        threads: &Threads,
        (out, width): (&mut [Out], usize),
        finish: impl Fn(&[R::Cell], &mut [Out]) + Sync,
    ) -> Result<()> {
        let cells = reduction.empty().len();
        self.for_each_chunk(queries, cells, threads, (out, width), |chunk, out| {
            let states = self.states::<T, R>(&chunk, reduction)?;
            (states.chunks(cells).zip(out.chunks_mut(width)))
                .for_each(|(state, out)| finish(state, out));
            Ok(())
        })
    }

    /// Shares the queries out among threads, each chunk with its own rows of `out`.
    pub(crate) fn for_each_chunk<T: Real, Out: Send>(
        &self,
        queries: Queries<T>,
        cells: usize,
        threads: &Threads,
        (out, width): (&mut [Out], usize),
        score: impl Fn(Chunk, &mut [Out]) -> Result<()> + Sync,
    ) -> Result<()> {
        let (n_queries, n_columns) = queries.rows.dim();
        check_size("queries", "columns", n_columns, self.n_columns)?;
        check_size("the output", "cells", out.len(), n_queries * width)?;
        if let Some(groups) = queries.groups {
            check_size("groups", "values", groups.len(), n_queries)?;
            check_size("the patterns' groups", "values", self.groups.len(), self.len())?;
        }
        if out.is_empty() {
            return Ok(());
        }

        let alone = n_queries <= LONE_ROWS;
        let chunk_rows =
            self.chunk_rows(n_queries, cells, if alone { 1 } else { 2 * threads.count });
        let work_per_query = self.len() * (n_columns + 10) + 64 * cells;
        let chunks = out.chunks_mut(chunk_rows * width).enumerate();
        threads.run(chunks, n_queries.saturating_mul(work_per_query), |(index, out)| {
            let first = index * chunk_rows;
            let range = first..first + out.len() / width;
            let chunk = Chunk {
                first,
                values: rows::read("queries", queries.rows, range.clone(), Gaps::Allowed)?,
                groups: queries.groups.map(|groups| &groups[range]),
                alone,
            };
            score(chunk, out)
        })
    }

    /// The length that cuts `n_queries` into equal chunks, as many as a multiple of `shares`.
    fn chunk_rows(&self, n_queries: usize, cells: usize, shares: usize) -> usize {
        let longest = (BATCH_CELLS / cells).clamp(1, BATCH_ROWS);
        let n_chunks = n_queries.div_ceil(longest).next_multiple_of(shares.max(1));
        let measured_at_once = dispatch!(self.level, simd => measure::rows(simd));
        n_queries.div_ceil(n_chunks).next_multiple_of(measured_at_once)
    }

    /// The final state of each query in `chunk`, within the tolerance of `T`.
    pub(crate) fn states<T: Real, R: Reduction>(
        &self,
        chunk: &Chunk,
        reduction: &R,
    ) -> Result<Vec<R::Cell>> {
        let all = 0..chunk.values.len() / self.n_columns;
        let mut states = reduction.empty().repeat(all.len());
        self.redo::<T, R>(chunk, all.collect(), reduction, &mut states)?;
        Ok(states)
    }

    /// The states from one pass in float32, and the rows whose states are of no use.
    pub(crate) fn rough_states<R: Reduction>(
        &self,
        chunk: &Chunk,
        reduction: &R,
    ) -> Result<(Vec<R::Cell>, Vec<usize>)> {
        let all = 0..chunk.values.len() / self.n_columns;
        let mut states = reduction.empty().repeat(all.len());
        let (mut pending, mut useless) = (all.clone().collect(), Vec::new());
        for method in [Method::Dot, Method::Direct] {
            let job = (chunk, pending, reduction, states.as_mut_slice());
            let Failures { left_out, spoilt } = self.attempt(self.single()?, method, job);
            pending = left_out;
            useless.extend(spoilt);
        }
        useless.extend(pending);
        // The split of a lone batch follows its size, so only all its rows get the usual sums.
        Ok((states, if chunk.alone && !useless.is_empty() { all.collect() } else { useless }))
    }

    /// Replaces the states of the `pending` rows by final ones, within the tolerance of `T`.
    pub(crate) fn redo<T: Real, R: Reduction>(
        &self,
        chunk: &Chunk,
        mut pending: Vec<usize>,
        reduction: &R,
        states: &mut [R::Cell],
    ) -> Result<()> {
        for method in [Method::Dot, Method::Direct, Method::Exact] {
            if pending.is_empty() || (R::NEEDS_EXACT && method != Method::Exact) {
                continue;
            }
            let job = (chunk, pending, reduction, &mut *states);
            let Failures { left_out, spoilt } = match method {
                Method::Exact => self.attempt(self.exact()?, method, job),
                _ if size_of::<T>() == size_of::<f32>() => {
                    self.attempt(self.single()?, method, job)
                }
                _ => self.attempt(self.double()?, method, job),
            };
            pending = [left_out, spoilt].concat();
        }
        pending.iter().min().map_or(Ok(()), |row| Err(Error::Overflow { row: chunk.first + row }))
    }

    /// Fills in the states of `rows`.
    fn attempt<T: Real, R: Reduction>(
        &self,
        pack: &Pack<T>,
        method: Method,
        (chunk, rows, reduction, states): (&Chunk, Vec<usize>, &R, &mut [R::Cell]),
    ) -> Failures {
        let (tolerance, mut spoilt) = (R::TOLERANCE.unwrap_or(T::TOLERANCE), Vec::new());
        if rows.is_empty() || (method == Method::Dot && !pack.suits_dot(tolerance)) {
            return Failures { left_out: rows, spoilt };
        }
        let (batch, left_out) =
            dispatch!(self.level, _ => Batch::new(self, (pack, method, tolerance), chunk, rows));
        let found = walk::reduce(pack, &batch, reduction);
        let cells = found.len() / batch.queries.len().max(1);
        for (query, state) in batch.queries.iter().zip(found.chunks(cells.max(1))) {
            if method != Method::Exact && reduction.is_spoilt(state, &query.rounding) {
                spoilt.push(query.row);
            }
            states[query.row * cells..][..cells].copy_from_slice(state);
        }
        Failures { left_out, spoilt }
    }
}

/// The rows that a method could not take, and those that it did not answer well enough.
struct Failures {
    left_out: Vec<usize>,
    spoilt: Vec<usize>,
}
