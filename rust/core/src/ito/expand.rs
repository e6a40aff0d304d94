//! Writing out every term.

use fearless_simd::{dispatch, prelude::*};
use ndarray::ArrayView2;

use super::Plan;
use crate::error::check_size;
use crate::rows::{self, Gaps};
use crate::simd::{Level, Real, lanes, load, splat, store};
use crate::{Result, Threads};

/// Output cells to a task: a huge page or so, for threads not to fault on the same one.
const TASK_CELLS: usize = 1 << 18;
/// Few enough for a task's inputs to stay in the cache.
const TASK_ROWS: usize = 4096;

/// Fills `out`, row-major, with the terms of each row; with the constant first if `bias`.
pub fn expand<T: Real>(
    rows: ArrayView2<T>,
    plan: &Plan,
    bias: bool,
    level: Level,
    threads: &Threads,
    out: &mut [T],
) -> Result<()> {
    let width = plan.n_terms - usize::from(!bias);
    check_size("X", "columns", rows.ncols(), plan.n_inputs)?;
    check_size("the output", "cells", out.len(), rows.nrows() * width)?;
    let task_rows = TASK_CELLS.div_ceil(width.max(1)).min(TASK_ROWS);
    let work = 4 * out.len();
    threads.run(out.chunks_mut(task_rows * width).enumerate(), work, |(task, out)| {
        let first = task * task_rows;
        let inputs = rows::read("X", rows, first..first + out.len() / width, Gaps::Refused)?;
        dispatch!(level, simd => {
            for (inputs, out) in inputs.chunks(plan.n_inputs).zip(out.chunks_mut(width)) {
                // Without the bias, the first input overwrites this.
                out[0] = T::of(1.0);
                expand_row(simd, plan, inputs, &mut out[usize::from(bias)..]);
            }
        });
        Ok(())
    })
}

/// `terms` lacks the constant, so each term lies one before its number in the plan.
#[inline(always)]
fn expand_row<T: Real, S: Simd>(simd: S, plan: &Plan, inputs: &[f64], terms: &mut [T]) {
    let lanes = lanes::<T, S>(simd);
    terms.iter_mut().zip(inputs).for_each(|(term, &input)| *term = T::of(input));
    for run in &plan.runs {
        let (done, rest) = terms.split_at_mut(run.start - 1);
        let (factor, sources) =
            (done[run.factor - 1], &done[run.sources.start - 1..run.sources.end - 1]);
        let out = &mut rest[..sources.len()];
        let Some(last) = sources.len().checked_sub(lanes) else {
            out.iter_mut()
                .zip(sources)
                .take(lanes - 1)
                .for_each(|(out, &source)| *out = factor * source);
            continue;
        };
        // The last vector overlaps the one before it, so that no scalar tail remains.
        let factor = splat(simd, factor);
        for (out, sources) in out.chunks_exact_mut(lanes).zip(sources.chunks_exact(lanes)) {
            store(simd, factor * load(simd, sources, 0), out, 0);
        }
        store(simd, factor * load(simd, &sources[last..], 0), &mut out[last..], 0);
    }
}
