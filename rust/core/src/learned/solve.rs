//! The algebra that learning and the experts share: `(K + 1 + ridge / weights) votes = values`.
//!
//! The constant term lets an expert find its own mean. With `A` the inverse of that matrix,
//! leaving out a group `g` needs no new solve: its errors are `A[g, g]^-1 votes[g]`.

use faer::linalg::solvers::{DenseSolveCore, Llt};
use faer::traits::RealField;
use faer::{Mat, MatRef, Side};
use fearless_simd::{dispatch, prelude::*};
use ndarray::{Array1, ArrayView2};

use super::geometry::{Geometry, Placer, Run};
use super::kernel::{RUN, indices_from, store_lanes};
use crate::error::{check_each, check_size};
use crate::simd::Real;
use crate::{Error, Result};

/// Shares of the diagonal that are added to it in turn, when rounding has made a matrix indefinite.
const JITTERS: [f64; 5] = [1e-5, 1e-4, 1e-3, 1e-2, 1.0];

/// `f32` or `f64`, as both the vector code and faer know them.
pub trait Solvable: Real + RealField {}
impl<T: Real + RealField> Solvable for T {}

/// The training rows.
#[derive(Clone, Copy)]
pub struct Training<'a> {
    pub positions: ArrayView2<'a, f64>,
    pub values: ArrayView2<'a, f64>,
    pub weights: &'a [f64],
    /// The rows of one group are left out together.
    pub groups: &'a [isize],
}

impl Training<'_> {
    /// Whether `geometry` can be solved on these `rows`.
    pub(super) fn check(&self, geometry: &Geometry, rows: &[usize]) -> Result<()> {
        let n_rows = self.positions.nrows();
        geometry.check_positions(self.positions)?;
        check_size("values", "rows", self.values.nrows(), n_rows)?;
        check_size("weights", "values", self.weights.len(), n_rows)?;
        check_size("groups", "values", self.groups.len(), n_rows)?;
        check_each("the count of rows", "above zero", [rows.len()], |&count| count > 0)?;
        check_each("rows", "among the training rows", rows, |&&row| row < n_rows)
    }

    pub(super) fn values_of<T: Solvable>(&self, rows: &[usize]) -> Mat<T> {
        Mat::from_fn(rows.len(), self.values.ncols(), |i, k| T::of(self.values[[rows[i], k]]))
    }
}

/// The lower triangle of `K + 1` between some rows, with their points in both layouts.
pub(super) struct System<T> {
    pub strips: Vec<T>,
    pub points: Vec<T>,
    /// Its rows are padded to whole strips.
    padded: Mat<T>,
}

impl<T: Solvable> System<T> {
    pub fn new(placer: &Placer<T>, positions: ArrayView2<f64>, rows: &[usize]) -> Self {
        let strips = placer.strips(positions, rows);
        let points = placer.unstripped(&strips, rows.len());
        let padded = Mat::zeros(rows.len().next_multiple_of(placer.lanes), rows.len());
        let mut system = Self { strips, points, padded };
        dispatch!(placer.geometry.level, simd => system.fill(simd, placer));
        system
    }

    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, placer: &Placer<T>) {
        let (count, base) = (self.padded.ncols(), T::of(1.0 + placer.geometry.base()));
        let mut run = Run::new(simd);
        for first in (0..count).step_by(RUN) {
            let patterns = indices_from(first, count);
            let strips = self.strips.chunks(placer.strip_size()).enumerate();
            for (index, strip) in strips.skip(first / placer.lanes) {
                placer.geometry.run(simd, strip, (&self.points, &patterns), &mut run);
                for (pattern, &[low, high]) in (first..count).zip(&run.values) {
                    let column = self.padded.col_as_slice_mut(pattern);
                    store_lanes(simd, [low + base, high + base], column, index);
                }
            }
        }
    }

    /// For each row from `first` on, its greatest kernel value among the rows of other groups.
    pub fn likeness(&self, groups: &[isize], first: usize) -> Array1<f64> {
        let greater = |a: T, b: T| if a > b { a } else { b };
        let mut most = vec![T::of(1.0); groups.len()];
        for (j, group) in groups.iter().enumerate() {
            let from = first.max(j + 1);
            let (earlier, later) = most.split_at_mut(from);
            let pairs = self.padded.col_as_slice(j)[from..].iter().zip(&groups[from..]);
            let values = pairs.map(|(&value, other)| if other == group { T::ZERO } else { value });
            later.iter_mut().zip(values.clone()).for_each(|(to, from)| *to = greater(*to, from));
            if j >= first {
                earlier[j] = values.fold(earlier[j], greater);
            }
        }
        most[first..].iter().map(|&value| value.into() - 1.0).collect()
    }

    /// The Cholesky factor, with `ridges` on the diagonal.
    pub fn factored(&mut self, ridges: impl Iterator<Item = f64>) -> Result<Llt<T>> {
        for (i, ridge) in ridges.enumerate() {
            self.padded[(i, i)] = T::of(self.padded[(i, i)].into() + ridge);
        }
        cholesky(self.padded.subrows(0, self.padded.ncols()))
    }
}

fn cholesky<T: Solvable>(lower: MatRef<T>) -> Result<Llt<T>> {
    let jittered = |share: f64| {
        let mut matrix = lower.to_owned();
        for cell in matrix.diagonal_mut().column_vector_mut().iter_mut() {
            *cell = T::of((*cell).into() * (1.0 + share));
        }
        Llt::new(matrix.as_ref(), Side::Lower).ok()
    };
    (Llt::new(lower, Side::Lower).ok())
        .or_else(|| JITTERS.into_iter().find_map(jittered))
        .ok_or(Error::Invalid { name: "the kernel", requirement: "finite", found: "NaN".into() })
}

/// For each group among some rows, its members and the inverse of its block of `A`.
pub(super) struct LeftOut<T>(Vec<(Vec<usize>, Mat<T>)>);

impl<T: Solvable> LeftOut<T> {
    /// `block_of` gives the block of `A` for the rows of one group.
    pub fn new(groups: &[isize], block_of: impl Fn(&[usize]) -> Mat<T>) -> Result<Self> {
        let mut order = Vec::from_iter(0..groups.len());
        order.sort_by_key(|&i| groups[i]);
        let groups = order.chunk_by(|&i, &j| groups[i] == groups[j]).map(|members| {
            let mut block = block_of(members);
            match members.len() {
                1 => block[(0, 0)] = T::of(block[(0, 0)].into().recip()),
                _ => block = cholesky(block.as_ref())?.inverse(),
            }
            Ok((members.to_vec(), block))
        });
        groups.collect::<Result<_>>().map(Self)
    }

    pub fn groups(&self) -> impl Iterator<Item = &[usize]> {
        self.0.iter().map(|(members, _)| members.as_slice())
    }

    /// `A[g, g]^-1 right[g]` for every group.
    pub fn solve(&self, right: MatRef<T>) -> Mat<T> {
        let mut solved = Mat::zeros(right.nrows(), right.ncols());
        for k in 0..right.ncols() {
            for (members, block) in &self.0 {
                for (&i, factors) in members.iter().zip(block.col_iter()) {
                    let terms = members.iter().zip(factors.iter());
                    let sum = terms.map(|(&j, &factor)| factor.into() * right[(j, k)].into()).sum();
                    solved[(i, k)] = T::of(sum);
                }
            }
        }
        solved
    }
}
