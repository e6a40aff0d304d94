//! Cutting a table into cells of equal size, and finding the rows around each.

use fearless_simd::{dispatch, prelude::*};
use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::geometry::{Geometry, Placer, Run};
use super::kernel::{RUN, indices_from};
use crate::error::{check_each, check_size};
use crate::simd::splat;
use crate::{Result, Threads};

/// A cell's main axis is found on about this many of its rows.
const AXIS_ROWS: usize = 512;
const POWER_STEPS: usize = 8;
/// About this many of a cell's rows choose its neighbours.
const CHOOSING_ROWS: usize = 128;
/// Lifts a cut clear of rows that tie at the median, or rounding would choose their side.
const CLEARANCE: f64 = 1e-9;

/// A complete binary tree, level by level. A row goes right if it lies past the cut on the axis.
pub struct Tree {
    pub axes: Array2<f64>,
    pub cuts: Vec<f64>,
}

impl Tree {
    /// Halves `space` along its main axes, `depth` times. Also gives the rows of each cell.
    pub fn grow(
        space: ArrayView2<f64>,
        depth: u32,
        threads: &Threads,
    ) -> Result<(Self, Vec<Vec<usize>>)> {
        let fits = |&depth: &u32| space.nrows().checked_shr(depth).is_some_and(|rows| rows > 0);
        check_each("depth", "small enough to leave each cell a row", [depth], fits)?;
        let n_nodes = (1 << depth) - 1;
        let mut tree =
            Self { axes: Array2::zeros((n_nodes, space.ncols())), cuts: vec![0.0; n_nodes] };
        let mut cells = vec![Vec::from_iter(0..space.nrows())];
        for _ in 0..depth {
            let nodes = tree.axes.rows_mut().into_iter().zip(&mut tree.cuts).skip(cells.len() - 1);
            let mut halves = vec![Vec::new(); 2 * cells.len()];
            let tasks = cells.iter().zip(nodes).zip(halves.chunks_mut(2));
            threads.run(tasks, 16 * space.len(), |((rows, (mut axis, cut)), halves)| {
                axis.assign(&main_axis(space, rows));
                let mut along =
                    Vec::from_iter(rows.iter().map(|&row| (space.row(row).dot(&axis), row)));
                let order =
                    |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
                let (left, &mut (middle, _), _) =
                    along.select_nth_unstable_by(rows.len() / 2, order);
                let below = left.iter().fold(f64::MIN, |most, (place, _)| most.max(*place));
                *cut = below.midpoint(middle) + CLEARANCE;
                let (left, right) = along.split_at(rows.len() / 2);
                for (half, part) in halves.iter_mut().zip([left, right]) {
                    half.extend(part.iter().map(|(_, row)| row));
                    half.sort_unstable();
                }
                Ok(())
            })?;
            cells = halves;
        }
        Ok((tree, cells))
    }

    pub fn n_cells(&self) -> usize {
        self.cuts.len() + 1
    }

    /// Finds the cell of each row. All take a step before any takes the next, so none waits.
    pub(super) fn descend(&self, rows: ArrayView2<f64>, cells: &mut [usize]) {
        cells.fill(0);
        for level in 0..self.n_cells().ilog2() {
            for (cell, row) in cells.iter_mut().zip(rows.rows()) {
                let node = (1 << level) - 1 + *cell;
                *cell = 2 * *cell + usize::from(self.axes.row(node).dot(&row) > self.cuts[node]);
            }
        }
    }
}

/// By power iteration from the farthest row, which no order of the columns can change.
fn main_axis(space: ArrayView2<f64>, rows: &[usize]) -> Array1<f64> {
    let some = Vec::from_iter(rows.iter().copied().step_by(rows.len().div_ceil(AXIS_ROWS)));
    let mut centred = space.select(Axis(0), &some);
    centred -= &centred.mean_axis(Axis(0)).expect("a cell has rows");
    let farthest = centred.rows().into_iter().max_by(|a, b| a.dot(a).total_cmp(&b.dot(b)));
    let mut axis = farthest.expect("a cell has rows").to_owned();
    for _ in 0..POWER_STEPS {
        let mut next = Array1::zeros(axis.len());
        centred.rows().into_iter().for_each(|row| next.scaled_add(row.dot(&axis), &row));
        axis = &next / next.dot(&next).sqrt().max(f64::MIN_POSITIVE);
    }
    axis
}

/// For each of `cells`, `size` patterns: the rows of its `neighbours` that the kernel finds most
/// like one of its own, least alike first, and then its own.
pub fn expert_patterns(
    geometry: &Geometry,
    positions: ArrayView2<f64>,
    (cells, neighbours): (&[Vec<usize>], &[Vec<usize>]),
    size: usize,
    threads: &Threads,
    out: &mut [u32],
) -> Result<()> {
    geometry.check_positions(positions)?;
    check_size("neighbours", "rows", neighbours.len(), cells.len())?;
    check_each("neighbours", "cells", neighbours.iter().flatten(), |&&cell| cell < cells.len())?;
    check_each("cells", "rows", cells.iter().flatten(), |&&row| row < positions.nrows())?;
    check_each("cells", "within an expert", cells.iter().map(Vec::len), |n| {
        (1..=size).contains(n)
    })?;
    let placer = Placer::<f32>::new(geometry);
    let points = placer.points(positions)?;
    let work = out.len() * CHOOSING_ROWS * geometry.work();
    threads.run(out.chunks_mut(size).enumerate(), work, |(cell, out)| {
        let own = &cells[cell];
        let others = neighbours[cell].iter().filter(|&&other| other != cell);
        let pool = Vec::from_iter(others.flat_map(|&other| &cells[other]).copied());
        let wanted = size - own.len();
        check_each("the neighbours' rows", "enough for an expert", [pool.len()], |&n| n >= wanted)?;
        // Whole strips, as a spare lane would stand for a row at the centre.
        let n_choosing = own.len().min(CHOOSING_ROWS).next_multiple_of(32);
        let choosing = Vec::from_iter((0..n_choosing).map(|i| own[i * own.len() / n_choosing]));
        let strips = placer.strips(positions, &choosing);
        let mut alike =
            dispatch!(geometry.level, simd => likeness(simd, &placer, &strips, &points, &pool));
        alike.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let chosen = alike[pool.len() - wanted..].iter().map(|(_, row)| row).chain(own);
        out.iter_mut().zip(chosen).for_each(|(to, &row)| *to = row as u32);
        Ok(())
    })
}

/// Each row of `pool`, with its greatest kernel value among the `strips`.
#[inline(always)]
fn likeness<S: Simd>(
    simd: S,
    placer: &Placer<f32>,
    strips: &[f32],
    points: &[f32],
    pool: &[usize],
) -> Vec<(f32, usize)> {
    let mut found = Vec::with_capacity(pool.len());
    let mut run = Run::new(simd);
    for first in (0..pool.len()).step_by(RUN) {
        let patterns = indices_from(first, pool.len()).map(|at| pool[at]);
        let mut most = [splat(simd, f32::MIN); RUN];
        for strip in strips.chunks(placer.strip_size()) {
            placer.geometry.run(simd, strip, (points, &patterns), &mut run);
            for (most, &[low, high]) in most.iter_mut().zip(&run.values) {
                *most = most.max(low.max(high));
            }
        }
        for (&row, most) in pool[first..].iter().zip(most) {
            found.push((most.reduce_max(), row));
        }
    }
    found
}
