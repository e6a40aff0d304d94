//! A loss's gradient, carried back from the matrix to the points, and from them to the geometry.

use faer::{Mat, MatRef};
use fearless_simd::{dispatch, prelude::*};
use ndarray::Array2;

use super::geometry::{Geometry, Placer};
use super::kernel::{
    BLOCK, Shape, indices_from, load_lanes, rows_of, specialised, store_lanes, zeros,
};
use super::loss::Loss;
use super::solve::{Solvable, System, Training};
use crate::simd::splat;
use crate::{Result, Threads};

/// Where the loss is taken, and on which rows.
pub struct Step<'a> {
    pub geometry: &'a Geometry,
    pub ridge: f64,
    pub sharpness: f64,
    pub rows: Vec<usize>,
}

/// The loss, and its gradient in each part of a [`Step`] and of its geometry.
#[derive(Default)]
pub struct Gradient {
    pub loss: f64,
    pub warps: Array2<f64>,
    pub heights: Vec<f64>,
    pub scales: Array2<f64>,
    pub rotation: Option<Array2<f64>>,
    pub ridge: f64,
    pub sharpness: f64,
}

/// The gradient of each step, on one thread each.
pub fn gradients<T: Solvable>(
    steps: &[Step],
    training: &Training,
    loss: Loss,
    threads: &Threads,
) -> Result<Vec<Gradient>> {
    let mut found = Vec::from_iter(steps.iter().map(|_| Gradient::default()));
    let work = steps.iter().map(|step| step.rows.len().pow(3)).sum();
    threads.run(steps.iter().zip(&mut found), work, |(step, found)| {
        training.check(step.geometry, &step.rows)?;
        *found = gradient::<T>(step, training, loss)?;
        Ok(())
    })?;
    Ok(found)
}

fn gradient<T: Solvable>(step: &Step, training: &Training, loss: Loss) -> Result<Gradient> {
    let (geometry, rows) = (step.geometry, &step.rows);
    let placer = Placer::<T>::new(geometry);
    let mut system = System::new(&placer, training.positions, rows);
    let factor = system.factored(rows.iter().map(|&row| step.ridge / training.weights[row]))?;
    let evaluated = loss.evaluate(&factor, (training, rows), step.sharpness, placer.lanes)?;
    let by_matrix = &evaluated.by_matrix;
    let by_ridge = |(i, &row): (_, &usize)| by_matrix[(i, i)].into() / training.weights[row];
    let mut found = Gradient {
        loss: evaluated.loss,
        warps: Array2::zeros(geometry.warps.dim()),
        heights: Vec::new(),
        scales: Array2::zeros(geometry.scales.dim()),
        rotation: geometry.rotation.as_ref().map(|rotation| Array2::zeros(rotation.dim())),
        ridge: rows.iter().enumerate().map(by_ridge).sum(),
        sharpness: evaluated.by_sharpness,
    };

    let (n_rows, width) = (rows.len(), geometry.n_features());
    let position = |i: usize, j| training.positions[[rows[i], j]];
    let warped =
        Vec::from_iter(rows.iter().flat_map(|&row| geometry.warped(training.positions, row)));
    let warped = MatRef::from_row_major_slice(&warped, n_rows, width).to_owned();
    let mut by_warped = Mat::<f64>::zeros(n_rows, width);
    for (term, &shape) in geometry.shapes.iter().enumerate() {
        let (by_height, pulls) = dispatch!(geometry.level, simd => specialised!(shape => {
            pulls(simd, (shape, term), &placer, &system, by_matrix)
        }));
        found.heights.push(by_height);
        // A point is on both sides of the symmetric matrix.
        let factor = 2.0 * geometry.heights[term];
        let mut by_scaled = Mat::from_fn(n_rows, width, |i, j| factor * pulls[(i, j)].into());
        let scales = geometry.scales.row(term);
        if let (true, Some(rotation), Some(by_rotation)) =
            (shape.is_round(), &geometry.rotation, &mut found.rotation)
        {
            let product = by_scaled.transpose() * &warped;
            by_rotation
                .indexed_iter_mut()
                .for_each(|((i, j), to)| *to += product[(i, j)] * scales[j]);
            let rotation = rotation.as_slice().expect("a geometry is row-major");
            by_scaled = by_scaled * MatRef::from_row_major_slice(rotation, width, width);
        }
        for j in 0..width {
            found.scales[[term, j]] = by_scaled.col(j).transpose() * warped.col(j);
            let pairs = by_warped.col_as_slice_mut(j).iter_mut().zip(by_scaled.col_as_slice(j));
            pairs.for_each(|(to, from)| *to += from * scales[j]);
        }
    }
    for j in 0..width {
        for (i, slope) in by_warped.col_as_slice(j).iter().enumerate() {
            let (bin, along) = geometry.locate(position(i, j));
            found.warps[[j, bin]] += slope * (1.0 - along);
            found.warps[[j, bin + 1]] += slope * along;
        }
    }
    Ok(found)
}

/// For one term: the gradient in its height, and each coordinate's sum of pulls from all rows.
#[inline(always)]
fn pulls<T: Solvable, S: Simd>(
    simd: S,
    (shape, term): (Shape, usize),
    placer: &Placer<T>,
    system: &System<T>,
    by_matrix: &Mat<T>,
) -> (f64, Mat<T>) {
    let (width, point_len) = (placer.geometry.n_features(), placer.geometry.point_len());
    let count = by_matrix.ncols();
    let mut by_height = 0.0;
    let mut found = Mat::zeros(by_matrix.nrows(), width);
    let mut shares = vec![[splat(simd, T::ZERO); 2]; count];
    for (index, strip) in system.strips.chunks(placer.strip_size()).enumerate() {
        let strip = &strip[term * width * placer.lanes..][..width * placer.lanes];
        let mut total = splat(simd, T::ZERO);
        for first in (0..count).step_by(BLOCK) {
            let patterns =
                rows_of(&system.points, point_len, indices_from(first, count), term * width);
            for (pattern, measures) in (first..count).zip(shape.measure(simd, strip, patterns)) {
                let weights = load_lanes(simd, by_matrix.col_as_slice(pattern), index);
                for ((share, measure), weight) in
                    shares[pattern].iter_mut().zip(measures).zip(weights)
                {
                    let (value, slope) = shape.at::<T, S>(simd, measure);
                    total = (value + T::of(shape.base())).mul_add(weight, total);
                    *share = slope * weight;
                }
            }
        }
        by_height += total.reduce_sum().into();

        for first in (0..width).step_by(BLOCK) {
            let features: [_; BLOCK] = indices_from(first, width);
            let (mut sums, mut queries) = (zeros::<T, S>(simd), zeros::<T, S>(simd));
            for (queries, feature) in queries.iter_mut().zip(features) {
                *queries = load_lanes(simd, strip, feature);
            }
            for (point, shares) in system.points.chunks_exact(point_len).zip(&shares) {
                let point = &point[term * width..][..width];
                for ((sums, queries), feature) in sums.iter_mut().zip(queries).zip(features) {
                    for ((sum, query), share) in sums.iter_mut().zip(queries).zip(shares) {
                        let pull = shape.pull::<T, S>(query, splat(simd, point[feature]));
                        *sum = pull.mul_add(*share, *sum);
                    }
                }
            }
            for (feature, sums) in features.into_iter().zip(sums) {
                store_lanes(simd, sums, found.col_as_slice_mut(feature), index);
            }
        }
    }
    (by_height, found)
}
