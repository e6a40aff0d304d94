//! From coded cells to positions: each feature is a piecewise linear curve of one column.

use std::array;
use std::hint::select_unpredictable;

use ndarray::ArrayView2;

use super::kernel::indices_from;
use crate::error::{check_each, check_size};
use crate::simd::Real;
use crate::{Error, Result, Threads};

const TASK_ROWS: usize = 256;
const AT_ONCE: usize = 4;

struct Curve {
    source: usize,
    knots: Vec<f64>,
    heights: Vec<f64>,
    /// From each knot to the next, and zero from the last.
    slopes: Vec<f64>,
    gap: f64,
}

impl Curve {
    /// The heights at some cells. The curve is flat beyond its knots.
    ///
    /// Each step of a binary search waits for the last, so several searches go in step.
    #[inline(always)]
    fn at(&self, cells: [f64; AT_ONCE]) -> [f64; AT_ONCE] {
        let (first, last) = (self.knots[0], self.knots[self.knots.len() - 1]);
        let (mut knots, mut left) = ([0; AT_ONCE], self.knots.len());
        while left > 1 {
            let half = left / 2;
            for (knot, cell) in knots.iter_mut().zip(cells) {
                *knot = select_unpredictable(self.knots[*knot + half] <= cell, *knot + half, *knot);
            }
            left -= half;
        }
        array::from_fn(|index| {
            let (cell, knot) = (cells[index], knots[index]);
            let along = cell.clamp(first, last) - self.knots[knot];
            if cell.is_nan() { self.gap } else { self.heights[knot] + along * self.slopes[knot] }
        })
    }
}

pub struct Curves(Vec<Curve>);

impl Curves {
    /// Each curve has `sizes` of the `knots` and `heights`, and takes its one of `gaps` at NaN.
    pub fn new(
        sources: &[usize],
        sizes: &[usize],
        (mut knots, mut heights): (&[f64], &[f64]),
        gaps: &[f64],
    ) -> Result<Self> {
        check_size("sizes", "values", sizes.len(), sources.len())?;
        check_size("gaps", "values", gaps.len(), sources.len())?;
        check_each("sizes", "within the knots", sizes, |size| (1..=knots.len()).contains(*size))?;
        check_size("knots", "values", knots.len(), sizes.iter().sum())?;
        check_size("heights", "values", heights.len(), knots.len())?;
        check_each("curves", "finite", knots.iter().chain(heights), |value| value.is_finite())?;
        let curves = sources.iter().zip(sizes).zip(gaps).map(|((&source, &size), &gap)| {
            let [knots, heights] =
                [&mut knots, &mut heights].map(|all| all.split_off(..size).unwrap().to_vec());
            check_each("knots", "ascending", knots.windows(2), |pair| pair[0] < pair[1])?;
            let slopes = (knots.windows(2).zip(heights.windows(2)))
                .map(|(x, y)| (y[1] - y[0]) / (x[1] - x[0]))
                .chain([0.0])
                .collect();
            Ok(Curve { source, knots, heights, slopes, gap })
        });
        curves.collect::<Result<_>>().map(Self)
    }

    pub fn n_features(&self) -> usize {
        self.0.len()
    }

    /// One row of positions for each row of `coded`.
    pub fn apply<T: Real>(
        &self,
        coded: ArrayView2<T>,
        threads: &Threads,
        out: &mut [f64],
    ) -> Result<()> {
        let width = self.n_features();
        check_size("the output", "cells", out.len(), coded.nrows() * width)?;
        check_each("sources", "columns", self.0.iter().map(|c| c.source), |&c| c < coded.ncols())?;
        let work = 32 * out.len();
        threads.run(out.chunks_mut(TASK_ROWS * width.max(1)).enumerate(), work, |(task, out)| {
            for (feature, curve) in self.0.iter().enumerate() {
                let (column, all) = (curve.source, coded.column(curve.source));
                let firsts = (task * TASK_ROWS..).step_by(AT_ONCE);
                for (first, out) in firsts.zip(out.chunks_mut(AT_ONCE * width)) {
                    let cells = indices_from(first, all.len()).map(|row| all[row].into());
                    if let Some(at) = cells.iter().position(|cell: &f64| cell.is_infinite()) {
                        let (row, value) = (first + at, cells[at]);
                        return Err(Error::NotFinite { name: "X", row, column, value });
                    }
                    for (index, height) in curve.at(cells).into_iter().enumerate() {
                        if let Some(out) = out.get_mut(index * width + feature) {
                            *out = height;
                        }
                    }
                }
            }
            Ok(())
        })
    }
}
