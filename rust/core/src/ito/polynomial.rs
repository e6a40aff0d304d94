//! Evaluating polynomials without forming their highest terms.

use fearless_simd::{dispatch, prelude::*};
use ndarray::ArrayView2;

use super::{Plan, Run};
use crate::error::{check_each, check_size};
use crate::rows::{self, Gaps};
use crate::simd::{Level, Real, STRIP_VECTORS, Vector, lanes, splat};
use crate::{Result, Threads};

/// Polynomials evaluated together: with a strip of rows, enough sums to hide their latency.
const GROUP: usize = 4;
const TASK_ROWS: usize = 96;

/// One value for each row of a strip.
type Strip<S> = [Vector<f64, S>; STRIP_VECTORS];

/// Several polynomials in the same inputs.
pub struct Polynomial {
    plan: Plan,
    level: Level,
    n_outputs: usize,
    /// By group of outputs, then term.
    coefficients: Vec<[f64; GROUP]>,
    /// The terms that others are formed from: all below the highest degree.
    n_sources: usize,
}

impl Polynomial {
    /// `coef` has a row per polynomial, and a column for each term but the constant.
    pub fn new(
        coef: ArrayView2<f64>,
        intercept: &[f64],
        n_inputs: usize,
        degree: usize,
        level: Level,
    ) -> Result<Self> {
        check_size("intercept", "values", intercept.len(), coef.nrows())?;
        check_each("degree", "at least 1", [degree], |&degree| degree > 0)?;
        let plan = Plan::new(n_inputs, degree, false, 1 + coef.ncols())?;
        let mut coefficients = vec![[0.0; GROUP]; coef.nrows().div_ceil(GROUP) * plan.n_terms];
        for (output, (row, constant)) in coef.rows().into_iter().zip(intercept).enumerate() {
            let group = &mut coefficients[output / GROUP * plan.n_terms..];
            let terms = group.iter_mut().zip([constant].into_iter().chain(row));
            terms.for_each(|(term, &value)| term[output % GROUP] = value);
        }
        let n_sources = plan.runs.last().map_or(plan.n_terms, |run| run.sources.end);
        Ok(Self { plan, level, n_outputs: coef.nrows(), coefficients, n_sources })
    }

    pub fn n_inputs(&self) -> usize {
        self.plan.n_inputs
    }

    pub fn n_outputs(&self) -> usize {
        self.n_outputs
    }

    /// Fills `out`, row-major, with each polynomial's value at each row.
    pub fn evaluate<T: Real>(
        &self,
        rows: ArrayView2<T>,
        threads: &Threads,
        out: &mut [T],
    ) -> Result<()> {
        let width = self.n_outputs.max(1);
        check_size("X", "columns", rows.ncols(), self.n_inputs())?;
        check_size("the output", "cells", out.len(), rows.nrows() * self.n_outputs)?;
        let work = rows.nrows().saturating_mul(self.coefficients.len() * GROUP);
        threads.run(out.chunks_mut(TASK_ROWS * width).enumerate(), work, |(task, out)| {
            let first = task * TASK_ROWS;
            let inputs = rows::read("X", rows, first..first + out.len() / width, Gaps::Refused)?;
            self.fill(&inputs, out, width);
            Ok(())
        })
    }

    /// Writes the values for row-major `inputs` at the start of each `stride` cells of `out`.
    pub(crate) fn fill<T: Real>(&self, inputs: &[f64], out: &mut [T], stride: usize) {
        dispatch!(self.level, simd => self.fill_with(simd, inputs, out, stride));
    }

    #[inline(always)]
    fn fill_with<T: Real, S: Simd>(&self, simd: S, inputs: &[f64], out: &mut [T], stride: usize) {
        let (lanes, n_inputs) = (lanes::<f64, S>(simd), self.n_inputs());
        let strip = STRIP_VECTORS * lanes;
        let mut terms = vec![[splat::<f64, S>(simd, 1.0); STRIP_VECTORS]; self.n_sources];
        for (inputs, out) in inputs.chunks(strip * n_inputs).zip(out.chunks_mut(strip * stride)) {
            for (row, inputs) in inputs.chunks(n_inputs).enumerate() {
                for (term, &input) in terms[1..].iter_mut().zip(inputs) {
                    term[row / lanes].as_mut_slice()[row % lanes] = input;
                }
            }
            for run in self.plan.runs.iter().take_while(|run| run.start < self.n_sources) {
                for (term, source) in (run.start..).zip(run.sources.clone()) {
                    let (factor, source) = (terms[run.factor], terms[source]);
                    terms[term] = [factor[0] * source[0], factor[1] * source[1]];
                }
            }
            for (group, coefficients) in self.coefficients.chunks(self.plan.n_terms).enumerate() {
                let values = self.sum_runs(simd, &terms, coefficients);
                for (output, values) in (group * GROUP..self.n_outputs).zip(&values) {
                    for (row, out) in out.chunks_mut(stride).enumerate() {
                        out[output] = T::of(values[row / lanes].as_slice()[row % lanes]);
                    }
                }
            }
        }
    }

    /// A run's common factor comes out of its sum, so each term costs one multiply-add.
    #[inline(always)]
    fn sum_runs<S: Simd>(
        &self,
        simd: S,
        terms: &[Strip<S>],
        coefficients: &[[f64; GROUP]],
    ) -> [Strip<S>; GROUP] {
        let zeros = [[splat::<f64, S>(simd, 0.0); STRIP_VECTORS]; GROUP];
        let affine = Run { factor: 0, sources: 0..1 + self.n_inputs(), start: 0 };
        let mut totals = zeros;
        for run in [&affine].into_iter().chain(&self.plan.runs) {
            let mut sums = zeros;
            for (source, coefficients) in
                terms[run.sources.clone()].iter().zip(&coefficients[run.start..])
            {
                for (sums, &coefficient) in sums.iter_mut().zip(coefficients) {
                    for v in 0..STRIP_VECTORS {
                        sums[v] = source[v].mul_add(coefficient, sums[v]);
                    }
                }
            }
            for (totals, sums) in totals.iter_mut().zip(sums) {
                for v in 0..STRIP_VECTORS {
                    totals[v] = sums[v].mul_add(terms[run.factor][v], totals[v]);
                }
            }
        }
        totals
    }
}
