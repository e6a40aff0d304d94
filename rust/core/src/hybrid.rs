//! The PNN + Ito + SVM hybrid's prediction, in one pass over the rows.

use crate::error::{check_each, check_size};
use crate::ito::Polynomial;
use crate::reductions::classes::{ClassSums, Factors};
use crate::simd::Real;
use crate::{PatternSet, Queries, Result, Threads};

/// Scales a row to `z`, appends the PNN's posteriors for `z`, and evaluates the polynomial.
pub struct Hybrid<'a> {
    pub centre: &'a [f64],
    pub scale: &'a [f64],
    /// Past plus or minus this, `z` goes through its column's map or, without one, is clipped.
    pub limit: f64,
    /// Where each column's piecewise-linear map begins in the next two, and where the last ends.
    pub starts: &'a [usize],
    pub knots: &'a [f64],
    pub images: &'a [f64],
    /// What the polynomial takes for a gap in `z`. The PNN leaves that column out.
    pub fill: &'a [f64],
    pub patterns: &'a PatternSet,
    pub factors: &'a [f64],
    pub polynomial: &'a Polynomial,
}

impl Hybrid<'_> {
    /// Each row of `out` gets the polynomial's values, then the log of the PNN's total sum.
    pub fn score<T: Real>(
        &self,
        queries: Queries<T>,
        threads: &Threads,
        out: &mut [T],
    ) -> Result<()> {
        let set = self.patterns;
        let (n_columns, n_classes) = (set.n_columns, set.n_classes());
        for (name, values) in [("centre", self.centre), ("scale", self.scale), ("fill", self.fill)]
        {
            check_size(name, "values", values.len(), n_columns)?;
        }
        check_each("the limit", "above zero", [self.limit], |&limit| limit > 0.0)?;
        check_size("starts", "values", self.starts.len(), n_columns + 1)?;
        check_size("images", "values", self.images.len(), self.knots.len())?;
        check_each("starts", "rising, within the knots", self.starts.windows(2), |pair| {
            pair[0] <= pair[1] && pair[1] <= self.knots.len()
        })?;
        check_size("the polynomial", "inputs", self.polynomial.n_inputs(), n_columns + n_classes)?;
        let factors = Factors::new(set, self.factors)?;
        let sums = ClassSums { total: true, posteriors: Some(&factors), ..set.class_sums() };

        let width = self.polynomial.n_outputs() + 1;
        set.for_each_chunk(queries, n_classes, threads, (out, width), |mut chunk, out| {
            for row in chunk.values.chunks_mut(n_columns) {
                for ((value, centre), scale) in row.iter_mut().zip(self.centre).zip(self.scale) {
                    *value = (*value - centre) / scale;
                }
                if row.iter().fold(false, |any, z| any | (z.abs() > self.limit)) {
                    let far = row.iter_mut().enumerate().filter(|(_, z)| z.abs() > self.limit);
                    far.for_each(|(column, z)| *z = self.drawn_in(column, *z));
                }
            }
            let states = set.states::<T, _>(&chunk, &sums)?;
            let mut inputs = Vec::with_capacity(chunk.values.len() + states.len());
            let rows = chunk.values.chunks(n_columns).zip(states.chunks(n_classes));
            for ((row, sums), out) in rows.zip(out.chunks_mut(width)) {
                inputs.extend(
                    row.iter().zip(self.fill).map(|(&z, &fill)| if z.is_nan() { fill } else { z }),
                );
                inputs.extend(factors.posteriors(sums));
                out[width - 1] = T::of(set.log_total_of(sums));
            }
            self.polynomial.fill(&inputs, out, width);
            Ok(())
        })
    }

    fn drawn_in(&self, column: usize, z: f64) -> f64 {
        let own = self.starts[column]..self.starts[column + 1];
        let (knots, images) = (&self.knots[own.clone()], &self.images[own]);
        match knots.partition_point(|&knot| knot <= z) {
            _ if knots.is_empty() => self.limit.copysign(z),
            0 => images[0],
            next if next == knots.len() => images[next - 1],
            next => {
                let slope = (images[next] - images[next - 1]) / (knots[next] - knots[next - 1]);
                images[next - 1] + slope * (z - knots[next - 1])
            }
        }
    }
}
