//! A learned kernel: where it places a row, and its value between placed rows.

use fearless_simd::{dispatch, prelude::*};
use ndarray::{Array2, ArrayView2, Axis};

use super::kernel::{
    BLOCK, Lanes, RUN, Shape, indices_from, inner_products, rows_of, specialised, store_lanes,
    strip_len,
};
use crate::error::{check_each, check_size};
use crate::simd::{Level, Real, splat};
use crate::{Result, memory};

/// For `d` features and `t` terms. A point has the `d` coordinates of each term in turn.
pub struct Geometry {
    /// `(d, bins + 1)`: a feature's warped value at each whole position.
    pub(super) warps: Array2<f64>,
    pub(super) shapes: Vec<Shape>,
    pub(super) heights: Vec<f64>,
    /// `(t, d)`: each term's factors on the warped values.
    pub(super) scales: Array2<f64>,
    /// `(d, d)`: each row gives one coordinate of a round term from its scaled values.
    pub(super) rotation: Option<Array2<f64>>,
    pub(super) level: Level,
}

impl Geometry {
    pub fn new(
        warps: ArrayView2<f64>,
        (shapes, heights): (Vec<Shape>, Vec<f64>),
        scales: ArrayView2<f64>,
        rotation: Option<ArrayView2<f64>>,
        level: Level,
    ) -> Result<Self> {
        let width = warps.nrows();
        let valid = |&(d, knots, t): &_| d > 0 && knots > 1 && t > 0;
        let sizes = [(width, warps.ncols(), shapes.len())];
        check_each("a geometry's sizes", "a feature, a bin and a term at least", sizes, valid)?;
        check_size("heights", "values", heights.len(), shapes.len())?;
        check_size("scales", "rows", scales.nrows(), shapes.len())?;
        check_size("scales", "columns", scales.ncols(), width)?;
        for &side in rotation.iter().flat_map(|rotation| rotation.shape()) {
            check_size("rotation", "values a side", side, width)?;
        }
        let owned = |matrix: ArrayView2<f64>| matrix.as_standard_layout().into_owned();
        let (warps, scales, rotation) = (owned(warps), owned(scales), rotation.map(owned));
        Ok(Self { warps, shapes, heights, scales, rotation, level })
    }

    pub fn n_features(&self) -> usize {
        self.warps.nrows()
    }

    /// The coordinates in a point.
    pub(super) fn point_len(&self) -> usize {
        self.scales.len()
    }

    /// The multiply-adds of one kernel value, roughly.
    pub(super) fn work(&self) -> usize {
        2 * self.point_len() + 16 * self.shapes.len()
    }

    pub(super) fn check_positions(&self, positions: ArrayView2<f64>) -> Result<()> {
        check_each("positions", "row-major", [positions.strides()], |_| {
            positions.is_standard_layout()
        })?;
        check_size("positions", "columns", positions.ncols(), self.n_features())
    }

    /// The part of every kernel value that [`Geometry::run`] leaves out.
    pub(super) fn base(&self) -> f64 {
        self.shapes.iter().zip(&self.heights).map(|(shape, height)| shape.base() * height).sum()
    }

    /// The bin that holds a position, and how far along it that lies.
    #[inline(always)]
    pub(super) fn locate(&self, position: f64) -> (usize, f64) {
        let bin = (position as u32).min(self.warps.ncols() as u32 - 2);
        (bin as usize, position - f64::from(bin))
    }

    /// The warped values of one row of checked `positions`.
    #[inline(always)]
    pub(super) fn warped<'a>(
        &'a self,
        positions: ArrayView2<'a, f64>,
        row: usize,
    ) -> impl Iterator<Item = f64> {
        let positions =
            positions.index_axis_move(Axis(0), row).to_slice().expect("it is row-major");
        let warps =
            self.warps.as_slice().expect("it is row-major").chunks_exact(self.warps.ncols());
        positions.iter().zip(warps).map(|(&position, warp)| {
            let (bin, along) = self.locate(position);
            warp[bin] + along * (warp[bin + 1] - warp[bin])
        })
    }

    /// The warped value of every position.
    pub fn warp_rows(&self, positions: ArrayView2<f64>, out: &mut [f64]) -> Result<()> {
        self.check_positions(positions)?;
        for (row, out) in out.chunks_mut(self.n_features()).enumerate() {
            out.iter_mut().zip(self.warped(positions, row)).for_each(|(out, value)| *out = value);
        }
        Ok(())
    }

    /// The kernel, less its base, between a strip and the `patterns` among row-major `points`.
    #[inline(always)]
    pub(super) fn run<T: Real, S: Simd>(
        &self,
        simd: S,
        strip: &[T],
        (points, patterns): (&[T], &[usize; RUN]),
        run: &mut Run<T, S>,
    ) {
        run.values.as_flattened_mut().fill(splat(simd, T::ZERO));
        let (width, point_len) = (self.n_features(), self.point_len());
        let terms = strip.chunks_exact(width * strip_len::<T, S>(simd)).zip(&self.shapes);
        for (term, ((strip, &shape), &height)) in terms.zip(&self.heights).enumerate() {
            specialised!(shape => {
                for (&rows, measures) in patterns.as_chunks().0.iter().zip(run.measures.as_chunks_mut().0) {
                    *measures = shape.measure(simd, strip, rows_of(points, point_len, rows, term * width));
                }
                let values = run.values.as_flattened_mut().iter_mut();
                for (value, &measure) in values.zip(run.measures.as_flattened()) {
                    *value = shape.at::<T, S>(simd, measure).0.mul_add(T::of(height), *value);
                }
            });
        }
    }
}

/// Room for [`Geometry::run`], and its result.
pub(super) struct Run<T: Real, S: Simd> {
    measures: [Lanes<T, S>; RUN],
    pub values: [Lanes<T, S>; RUN],
}

impl<T: Real, S: Simd> Run<T, S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let zeros = [[splat(simd, T::ZERO); 2]; RUN];
        Self { measures: zeros, values: zeros }
    }
}

/// Places rows in one precision.
pub(super) struct Placer<'a, T> {
    pub geometry: &'a Geometry,
    rotation: Option<Vec<T>>,
    /// The queries in a strip.
    pub lanes: usize,
}

impl<'a, T: Real> Placer<'a, T> {
    pub fn new(geometry: &'a Geometry) -> Self {
        let rotation = (geometry.rotation.as_ref())
            .map(|rotation| rotation.iter().map(|&value| T::of(value)).collect());
        let lanes = dispatch!(geometry.level, simd => strip_len::<T, _>(simd));
        Self { geometry, rotation, lanes }
    }

    /// The cells of a strip.
    pub fn strip_size(&self) -> usize {
        self.geometry.point_len() * self.lanes
    }

    /// The points of `rows`, strip after strip. Spare lanes are zero.
    pub fn strips(&self, positions: ArrayView2<f64>, rows: &[usize]) -> Vec<T> {
        let mut strips = vec![T::ZERO; rows.len().div_ceil(self.lanes) * self.strip_size()];
        dispatch!(self.geometry.level, simd => self.place(simd, positions, rows, &mut strips));
        strips
    }

    #[inline(always)]
    fn place<S: Simd>(&self, simd: S, positions: ArrayView2<f64>, rows: &[usize], out: &mut [T]) {
        let (geometry, lanes) = (self.geometry, strip_len::<T, S>(simd));
        let term_len = geometry.n_features() * lanes;
        let (mut warped, mut scaled) = (vec![0.0; term_len], vec![T::ZERO; term_len]);
        for (strip, rows) in out.chunks_exact_mut(self.strip_size()).zip(rows.chunks(lanes)) {
            warped.fill(0.0);
            for (lane, &row) in rows.iter().enumerate() {
                for (to, value) in
                    warped.chunks_exact_mut(lanes).zip(geometry.warped(positions, row))
                {
                    to[lane] = value;
                }
            }
            let terms = geometry.shapes.iter().zip(geometry.scales.rows());
            for (out, (shape, scales)) in strip.chunks_exact_mut(term_len).zip(terms) {
                let features = scaled.chunks_exact_mut(lanes).zip(warped.chunks_exact(lanes));
                for ((scaled, warped), scale) in features.zip(scales) {
                    scaled.iter_mut().zip(warped).for_each(|(to, from)| *to = T::of(from * scale));
                }
                match &self.rotation {
                    Some(rotation) if shape.is_round() => rotate(simd, rotation, &scaled, out),
                    _ => out.copy_from_slice(&scaled),
                }
            }
        }
    }

    /// The first `count` points of `strips`, one after another.
    pub fn unstripped(&self, strips: &[T], count: usize) -> Vec<T> {
        let mut points = Vec::with_capacity(count * self.geometry.point_len());
        for row in 0..count {
            let strip = &strips[row / self.lanes * self.strip_size()..][..self.strip_size()];
            points.extend(strip.chunks_exact(self.lanes).map(|lanes| lanes[row % self.lanes]));
        }
        points
    }

    /// The points of all the rows, one after another.
    pub fn points(&self, positions: ArrayView2<f64>) -> Result<Vec<T>> {
        let mut points = memory::reserve(positions.nrows() * self.geometry.point_len())?;
        for rows in Vec::from_iter(0..positions.nrows()).chunks(16 * self.lanes) {
            points.extend(self.unstripped(&self.strips(positions, rows), rows.len()));
        }
        Ok(points)
    }
}

#[inline(always)]
fn rotate<T: Real, S: Simd>(simd: S, rotation: &[T], scaled: &[T], out: &mut [T]) {
    let width = scaled.len() / strip_len::<T, S>(simd);
    for first in (0..width).step_by(BLOCK) {
        let axes = indices_from(first, width);
        let block = inner_products(simd, scaled, rows_of(rotation, width, axes, 0));
        for (axis, lanes) in axes.into_iter().zip(block) {
            store_lanes(simd, lanes, out, axis);
        }
    }
}
