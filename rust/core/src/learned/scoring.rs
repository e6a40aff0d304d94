//! From positions to scores: descend, gather the queries by cell, and sum each expert's votes.

use fearless_simd::{dispatch, prelude::*};
use ndarray::{Array2, ArrayView2, Axis};

use super::cells::Tree;
use super::geometry::{Geometry, Placer, Run};
use super::kernel::{BLOCK, Lanes, RUN, indices_from, store_lanes};
use crate::error::{check_each, check_size};
use crate::simd::{Real, splat};
use crate::{Result, Threads};

const TASK_ROWS: usize = 256;

/// A geometry's experts, in the precision that they are summed in.
pub struct Scorer<T> {
    tree: Tree,
    points: Vec<T>,
    /// One row for each cell.
    patterns: Array2<u32>,
    /// One row for each pattern of each cell.
    votes: Vec<T>,
    /// For the repeats that fill a last block.
    no_votes: Vec<T>,
    /// One row for each cell: what its votes give through the constant part of the kernel.
    offsets: Array2<f64>,
}

impl<T: Real> Scorer<T> {
    /// The tree's axes act on warped rows.
    pub fn new(
        geometry: &Geometry,
        positions: ArrayView2<f64>,
        tree: Tree,
        patterns: ArrayView2<u32>,
        votes: ArrayView2<T>,
    ) -> Result<Self> {
        geometry.check_positions(positions)?;
        check_size("axes", "rows", tree.axes.nrows(), tree.cuts.len())?;
        check_size("axes", "columns", tree.axes.ncols(), geometry.n_features())?;
        check_each("the count of cells", "a power of two", [tree.n_cells()], |n| {
            n.is_power_of_two()
        })?;
        check_size("patterns", "rows", patterns.nrows(), tree.n_cells())?;
        check_size("votes", "rows", votes.nrows(), patterns.len())?;
        check_each("patterns", "training rows", patterns, |&&row| {
            (row as usize) < positions.nrows()
        })?;
        let mut offsets = Array2::zeros((tree.n_cells(), votes.ncols()));
        for ((pattern, k), &vote) in votes.indexed_iter() {
            offsets[[pattern / patterns.ncols(), k]] += (1.0 + geometry.base()) * vote.into();
        }
        let points = Placer::new(geometry).points(positions)?;
        let (patterns, votes) = (patterns.to_owned(), votes.iter().copied().collect());
        let no_votes = vec![T::ZERO; offsets.ncols()];
        Ok(Self { tree, points, patterns, votes, no_votes, offsets })
    }

    /// A query's outputs: its scores, then its greatest kernel value among the patterns.
    pub fn n_outputs(&self) -> usize {
        self.offsets.ncols() + 1
    }

    /// Writes all the queries' first outputs, then all their second, and so on. `geometry` is the
    /// one that this was made with.
    pub fn score(
        &self,
        geometry: &Geometry,
        positions: ArrayView2<f64>,
        threads: &Threads,
        out: &mut [f64],
    ) -> Result<()> {
        geometry.check_positions(positions)?;
        let (n_rows, width) = (positions.nrows(), self.n_outputs());
        check_size("the output", "cells", out.len(), n_rows * width)?;
        let cells = self.cells_of(geometry, positions, threads)?;
        let (by_cell, places) = sorted_by_cell(&cells, self.tree.n_cells());

        let mut found = vec![0.0; out.len()];
        let mut rest = found.as_mut_slice();
        let of_one_cell = by_cell.chunk_by(|&a, &b| cells[a] == cells[b]);
        let tasks = of_one_cell.flat_map(|rows| rows.chunks(TASK_ROWS)).map(|rows| {
            (rows, rest.split_off_mut(..rows.len() * width).expect("each row has one cell"))
        });
        let placer = Placer::new(geometry);
        let work = n_rows * self.patterns.ncols() * (geometry.work() + width) / 4;
        threads.run(tasks, work, |(rows, out)| {
            let (cell, strips) = (cells[rows[0]], placer.strips(positions, rows));
            dispatch!(geometry.level, simd => self.sum(simd, &placer, cell, &strips, out));
            Ok(())
        })?;
        for (row, place) in places.into_iter().enumerate() {
            for (output, &value) in found[place * width..][..width].iter().enumerate() {
                out[output * n_rows + row] = value;
            }
        }
        Ok(())
    }

    fn cells_of(
        &self,
        geometry: &Geometry,
        positions: ArrayView2<f64>,
        threads: &Threads,
    ) -> Result<Vec<usize>> {
        let mut cells = vec![0; positions.nrows()];
        if self.tree.n_cells() > 1 {
            let tasks =
                positions.axis_chunks_iter(Axis(0), TASK_ROWS).zip(cells.chunks_mut(TASK_ROWS));
            threads.run(tasks, 32 * positions.len(), |(positions, cells)| {
                let mut warped = Array2::zeros(positions.dim());
                geometry.warp_rows(positions, warped.as_slice_mut().expect("it is new"))?;
                self.tree.descend(warped.view(), cells);
                Ok(())
            })?;
        }
        Ok(cells)
    }

    /// Writes the outputs of the queries that fell in `cell`, one query after another.
    #[inline(always)]
    fn sum<S: Simd>(
        &self,
        simd: S,
        placer: &Placer<T>,
        cell: usize,
        strips: &[T],
        out: &mut [f64],
    ) {
        let (size, n_values) = (self.patterns.ncols(), self.offsets.ncols());
        let (patterns, votes) = (self.patterns.row(cell), &self.votes[cell * size * n_values..]);
        let (strips, zeros) = (strips.chunks_exact(placer.strip_size()), [splat(simd, T::ZERO); 2]);
        let mut start = vec![zeros; n_values];
        start.push([splat(simd, T::of(-T::MAX)); 2]);
        let mut outputs = start.repeat(strips.len());
        // Summed run by run, which loses fewer digits than one long sum.
        let (mut run, mut run_sums) = (Run::new(simd), vec![zeros; n_values]);
        // The patterns are scattered in memory, so each run meets every strip while it is in the cache.
        for first in (0..size).step_by(RUN) {
            let mut rows = indices_from(first, size);
            rows.iter_mut().for_each(|row| *row = patterns[*row] as usize);
            let mut shares = [self.no_votes.as_slice(); RUN];
            for (share, pattern) in shares.iter_mut().zip(first..size) {
                *share = &votes[pattern * n_values..][..n_values];
            }
            for (strip, outputs) in strips.clone().zip(outputs.chunks_exact_mut(n_values + 1)) {
                placer.geometry.run(simd, strip, (&self.points, &rows), &mut run);
                let (most, sums) = outputs.split_last_mut().expect("there is an output");
                *most = cast_votes::<T, S>(&run.values, &shares, &mut run_sums, *most);
                for (sums, run_sums) in sums.iter_mut().zip(&mut run_sums) {
                    *sums = [sums[0] + run_sums[0], sums[1] + run_sums[1]];
                    *run_sums = zeros;
                }
            }
        }
        let mut lanes = vec![T::ZERO; placer.lanes];
        let offsets = self.offsets.row(cell).into_iter().copied().chain([placer.geometry.base()]);
        let outs = out.chunks_mut(placer.lanes * (n_values + 1));
        for (outputs, out) in outputs.chunks_exact(n_values + 1).zip(outs) {
            for (output, (&sums, offset)) in outputs.iter().zip(offsets.clone()).enumerate() {
                store_lanes(simd, sums, &mut lanes, 0);
                for (out, &sum) in out.chunks_exact_mut(n_values + 1).zip(&lanes) {
                    out[output] = sum.into() + offset;
                }
            }
        }
    }
}

/// Adds a run's kernel `values`, times their patterns' `votes`, to `sums`. Returns the greatest of
/// those values and `most`.
#[inline(always)]
fn cast_votes<T: Real, S: Simd>(
    values: &[Lanes<T, S>; RUN],
    votes: &[&[T]; RUN],
    sums: &mut [Lanes<T, S>],
    mut most: Lanes<T, S>,
) -> Lanes<T, S> {
    let blocks = values.as_chunks::<BLOCK>().0.iter().zip(votes.as_chunks::<BLOCK>().0);
    for (&[p, q, r, s], &[a, b, c, d]) in blocks {
        for ((((sums, &a), &b), &c), &d) in sums.iter_mut().zip(a).zip(b).zip(c).zip(d) {
            for half in 0..2 {
                sums[half] +=
                    p[half].mul_add(a, q[half].mul_add(b, r[half].mul_add(c, s[half] * d)));
            }
        }
        for half in 0..2 {
            most[half] = most[half].max(p[half].max(q[half]).max(r[half].max(s[half])));
        }
    }
    most
}

/// A counting sort: the rows in order of their cells, and each row's place in that order.
fn sorted_by_cell(cells: &[usize], n_cells: usize) -> (Vec<usize>, Vec<usize>) {
    let mut next = vec![0; n_cells + 1];
    cells.iter().for_each(|&cell| next[cell + 1] += 1);
    (0..n_cells).for_each(|cell| next[cell + 1] += next[cell]);
    let (mut rows, mut places) = (vec![0; cells.len()], Vec::with_capacity(cells.len()));
    for (row, &cell) in cells.iter().enumerate() {
        rows[next[cell]] = row;
        places.push(next[cell]);
        next[cell] += 1;
    }
    (rows, places)
}
