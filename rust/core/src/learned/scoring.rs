//! From positions to scores: descend, gather the queries by cell, and sum each expert's votes.

use fearless_simd::{dispatch, prelude::*};
use ndarray::{Array2, ArrayView1, ArrayView2};

use super::cells::Tree;
use super::geometry::{Geometry, Placer, Run};
use super::kernel::{BLOCK, RUN, indices_from, rows_of, store_lanes};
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
                let mut warped = vec![0.0; positions.ncols()];
                for (row, cell) in (4 * TASK_ROWS * task..).zip(cells) {
                    warped
                        .iter_mut()
                        .zip(geometry.warped(positions, row))
                        .for_each(|(to, from)| *to = from);
                    *cell = self.tree.cell_of(ArrayView1::from(&warped));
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
        // Summed run by run, which loses fewer digits than one long sum.
        let (mut sums, mut run_sums) = (vec![zeros; n_values], vec![zeros; n_values]);
        let (mut run, mut most) = (Run::new(simd), [splat(simd, T::of(-T::MAX)); 2]);
        for start in (0..size).step_by(RUN) {
            let rows = indices_from(start, size).map(|at| patterns[at] as usize);
            placer.geometry.run(simd, strip, (&self.points, &rows), &mut run);
            for (first, &[p, q, r, s]) in (start..size).step_by(BLOCK).zip(run.values.as_chunks().0)
            {
                let mut shares = rows_of(votes, n_values, indices_from(first, size), 0);
                shares[BLOCK.min(size - first)..].fill(&self.no_votes);
                let [a, b, c, d] = shares;
                for ((((sums, &a), &b), &c), &d) in run_sums.iter_mut().zip(a).zip(b).zip(c).zip(d)
                {
                    for half in 0..2 {
                        sums[half] +=
                            p[half].mul_add(a, q[half].mul_add(b, r[half].mul_add(c, s[half] * d)));
                    }
                }
                for half in 0..2 {
                    most[half] = most[half].max(p[half].max(q[half]).max(r[half].max(s[half])));
                }
            }
            for (sums, run_sums) in sums.iter_mut().zip(&mut run_sums) {
                *sums = [sums[0] + run_sums[0], sums[1] + run_sums[1]];
                *run_sums = zeros;
            }
        }
        let mut lanes = vec![T::ZERO; placer.lanes];
        let offsets = self.offsets.row(cell).into_iter().copied().chain([placer.geometry.base()]);
        for (output, (sums, offset)) in sums.into_iter().chain([most]).zip(offsets).enumerate() {
            store_lanes(simd, sums, &mut lanes, 0);
            for (out, &sum) in out.chunks_mut(n_values + 1).zip(&lanes) {
                out[output] = sum.into() + offset;
            }
        }
    }
}
