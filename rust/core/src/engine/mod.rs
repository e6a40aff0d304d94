//! One walk over (query, pattern) pairs, shared by every reduction.
//!
//! A pattern's *term* is its weight times the kernel. The engine handles it as an *exponent* `e`
//! in bits, `term = 2^-e`, and sums terms relative to the largest, so nothing underflows.
//!
//! - [`patterns`] owns the training rows, and [`pack`] lays them out: scaled, sorted by class and
//!   (see [`order`]) by place, and cut into *tiles* of one class, with patterns across the lanes.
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
use crate::{Result, Threads};
use batch::Batch;
use measure::Method;
use pack::Pack;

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
        let mut pending: Vec<_> = all.collect();
        for method in [Method::Dot, Method::Direct, Method::Exact] {
            if pending.is_empty() || (R::NEEDS_EXACT && method != Method::Exact) {
                continue;
            }
            let job = (chunk, pending, reduction, states.as_mut_slice());
            pending = match method {
                Method::Exact => self.attempt(self.exact()?, method, job),
                _ if size_of::<T>() == size_of::<f32>() => {
                    self.attempt(self.single()?, method, job)
                }
                _ => self.attempt(self.double()?, method, job),
            };
        }
        match pending.iter().min() {
            Some(row) => Err(crate::Error::Overflow { row: chunk.first + row }),
            None => Ok(states),
        }
    }

    /// Fills in the states of `rows`, and returns those that `method` cannot answer well enough.
    fn attempt<T: Real, R: Reduction>(
        &self,
        pack: &Pack<T>,
        method: Method,
        (chunk, rows, reduction, states): (&Chunk, Vec<usize>, &R, &mut [R::Cell]),
    ) -> Vec<usize> {
        if method == Method::Dot && !pack.suits_dot {
            return rows;
        }
        let (batch, mut failed) =
            dispatch!(self.level, _ => Batch::new(self, (pack, method), chunk, rows));
        let found = walk::reduce(pack, &batch, reduction);
        let cells = found.len() / batch.queries.len().max(1);
        for (query, state) in batch.queries.iter().zip(found.chunks(cells.max(1))) {
            if method != Method::Exact && reduction.is_spoilt(state, &query.rounding) {
                failed.push(query.row);
            }
            states[query.row * cells..][..cells].copy_from_slice(state);
        }
        failed
    }
}
