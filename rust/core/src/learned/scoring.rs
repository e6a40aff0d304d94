//! From positions to scores: descend, gather the queries by cell, and sum each expert's votes.

use fearless_simd::{dispatch, prelude::*};
use ndarray::{Array1, Array2, ArrayView2};

use super::cells::Tree;
use super::geometry::{Geometry, Placer};
use super::kernel::{BLOCK, block_from, rows_of, store_lanes};
use crate::error::{check_each, check_size};
use crate::simd::{Real, splat};
use crate::{Result, Threads};

const TASK_ROWS: usize = 256;
/// Votes are summed in runs of this many, which loses fewer digits than one long sum.
const RUN: usize = 8 * BLOCK;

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
    /// One row for each cell: the sum of its votes, which the kernel's constant term gives.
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
        check_size("patterns", "rows", patterns.nrows(), tree.n_cells())?;
        check_size("votes", "rows", votes.nrows(), patterns.len())?;
        check_each("patterns", "training rows", patterns, |&&row| {
            (row as usize) < positions.nrows()
        })?;
        let mut offsets = Array2::zeros((tree.n_cells(), votes.ncols()));
        for ((pattern, k), &vote) in votes.indexed_iter() {
            offsets[[pattern / patterns.ncols(), k]] += vote.into();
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

    /// `geometry` is the one that this was made with.
    pub fn score(
        &self,
        geometry: &Geometry,
        positions: ArrayView2<f64>,
        threads: &Threads,
        out: &mut [f64],
    ) -> Result<()> {
        geometry.check_positions(positions)?;
        let width = self.n_outputs();
        check_size("the output", "cells", out.len(), positions.nrows() * width)?;
        let cells = self.cells_of(geometry, positions, threads)?;
        let mut queries = vec![Vec::new(); self.tree.n_cells()];
        cells.iter().enumerate().for_each(|(row, &cell)| queries[cell].push(row));

        let mut by_cell = vec![0.0; out.len()];
        let mut rest = by_cell.as_mut_slice();
        let tasks = queries.iter().flat_map(|rows| rows.chunks(TASK_ROWS)).map(|rows| {
            (rows, rest.split_off_mut(..rows.len() * width).expect("each row has one cell"))
        });
        let placer = Placer::new(geometry);
        let work = cells.len() * self.patterns.ncols() * (geometry.work() + width) / 4;
        threads.run(tasks, work, |(rows, out)| {
            let (cell, strips) = (cells[rows[0]], placer.strips(positions, rows));
            let outs = out.chunks_mut(placer.lanes * width);
            for (strip, out) in strips.chunks(placer.strip_size()).zip(outs) {
                dispatch!(geometry.level, simd => self.sum(simd, &placer, cell, strip, out));
            }
            Ok(())
        })?;
        for (&row, outputs) in queries.iter().flatten().zip(by_cell.chunks(width)) {
            out[row * width..][..width].copy_from_slice(outputs);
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
            let tasks = cells.chunks_mut(4 * TASK_ROWS).enumerate();
            threads.run(tasks, 32 * positions.len(), |(task, cells)| {
                let mut warped = Array1::zeros(positions.ncols());
                for (row, cell) in (4 * TASK_ROWS * task..).zip(cells) {
                    for (feature, &position) in positions.row(row).iter().enumerate() {
                        warped[feature] = geometry.warp(feature, position);
                    }
                    *cell = self.tree.cell_of(warped.view());
                }
                Ok(())
            })?;
        }
        Ok(cells)
    }

    /// Writes the outputs of a strip of queries that fell in `cell`.
    #[inline(always)]
    fn sum<S: Simd>(&self, simd: S, placer: &Placer<T>, cell: usize, strip: &[T], out: &mut [f64]) {
        let (size, n_values) = (self.patterns.ncols(), self.offsets.ncols());
        let (patterns, votes) = (self.patterns.row(cell), &self.votes[cell * size * n_values..]);
        let zeros = [splat(simd, T::ZERO); 2];
        let (mut sums, mut run_sums, mut most) =
            (vec![zeros; n_values], vec![zeros; n_values], zeros);
        for run in (0..size).step_by(RUN) {
            for first in (run..size.min(run + RUN)).step_by(BLOCK) {
                let rows = block_from(first, size).map(|at| patterns[at] as usize);
                let block = placer.geometry.block(simd, strip, &self.points, rows);
                let mut shares = rows_of(votes, n_values, block_from(first, size), 0);
                shares[BLOCK.min(size - first)..].fill(&self.no_votes);
                let [a, b, c, d] = shares;
                for ((((sums, &a), &b), &c), &d) in run_sums.iter_mut().zip(a).zip(b).zip(c).zip(d)
                {
                    for ([low, high], vote) in block.into_iter().zip([a, b, c, d]) {
                        *sums = [low.mul_add(vote, sums[0]), high.mul_add(vote, sums[1])];
                    }
                }
                for [low, high] in block {
                    most = [most[0].max(low), most[1].max(high)];
                }
            }
            for (sums, run_sums) in sums.iter_mut().zip(&mut run_sums) {
                *sums = [sums[0] + run_sums[0], sums[1] + run_sums[1]];
                *run_sums = zeros;
            }
        }
        let mut lanes = vec![T::ZERO; placer.lanes];
        let offsets = self.offsets.row(cell).into_iter().chain(&[0.0]);
        for (output, (sums, offset)) in sums.into_iter().chain([most]).zip(offsets).enumerate() {
            store_lanes(simd, sums, &mut lanes, 0);
            for (out, &sum) in out.chunks_mut(n_values + 1).zip(&lanes) {
                out[output] = sum.into() + offset;
            }
        }
    }
}
