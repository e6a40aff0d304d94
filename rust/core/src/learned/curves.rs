//! From coded cells to positions: each feature is a piecewise linear curve of one column.

use ndarray::ArrayView2;

use crate::error::{check_each, check_size};
use crate::simd::Real;
use crate::{Error, Result, Threads};

const TASK_ROWS: usize = 256;

struct Curve {
    source: usize,
    knots: Vec<f64>,
    heights: Vec<f64>,
    /// From each knot to the next, and zero from the last.
    slopes: Vec<f64>,
    gap: f64,
}

impl Curve {
    /// The curve is flat beyond its knots.
    #[inline(always)]
    fn at(&self, cell: f64) -> f64 {
        let inside = cell.max(self.knots[0]).min(self.knots[self.knots.len() - 1]);
        let knot = self.knots[1..].partition_point(|&knot| knot <= inside);
        let height = self.heights[knot] + (inside - self.knots[knot]) * self.slopes[knot];
        if cell.is_nan() { self.gap } else { height }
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
            let first = task * TASK_ROWS;
            // Curve by curve, the rows' searches are of one length, and the processor overlaps them.
            for (feature, curve) in self.0.iter().enumerate() {
                let (column, cells) = (curve.source, coded.column(curve.source));
                for (row, out) in (first..).zip(out.chunks_exact_mut(width)) {
                    let value: f64 = cells[row].into();
                    if value.is_infinite() {
                        return Err(Error::NotFinite { name: "X", row, column, value });
                    }
                    out[feature] = curve.at(value);
                }
            }
            Ok(())
        })
    }
}
