//! Taking a batch of queries past the tiles.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};

use super::batch::Batch;
use super::measure::{Boxes, Exponents, MAX_ROWS, rows};
use super::pack::{BLOCK, Pack, Summary};
use super::reach::Reach;
use super::strips::{MAX_TILE, Points};
use super::{BATCH_CELLS, Reduction, Scope};
use crate::simd::Real;
use crate::threads::map_within_task;

/// The most parts that a lone batch's walk is split into.
const MAX_PARTS: usize = 128;
/// The fewest tiles in such a part.
const PART_TILES: usize = 4;

/// One query's terms from one tile. Slices are by slot, and a whole number of strips long.
pub struct Terms<'a, T> {
    pub class: usize,
    /// Infinite for padding and for patterns left out. The reduction may overwrite them.
    pub exponents: &'a mut [T],
    /// The least exponent, which is finite.
    pub least: f64,
    /// At least as long as the exponents, for the reduction's own use.
    pub scratch: &'a mut [T],
    pack: &'a Pack<T>,
    slots: &'a Range<usize>,
    batch: &'a Batch<'a, T>,
    query: usize,
}

impl<'a, T: Real> Terms<'a, T> {
    /// The query's place among all queries.
    #[inline(always)]
    pub fn query(&self) -> usize {
        self.batch.chunk.first + self.batch.queries[self.query].row
    }

    /// The query's coordinates, and the factor on each column's differences.
    #[inline(always)]
    pub fn probe(&self) -> (&'a [T], &'a [T]) {
        (self.batch.point(self.query), self.batch.factors(self.query))
    }

    #[inline(always)]
    pub fn points(&self) -> Points<'a, T> {
        self.pack.patterns.points(self.slots)
    }

    #[inline(always)]
    pub fn rows(&self) -> &'a [usize] {
        &self.pack.rows[self.slots.clone()]
    }

    #[inline(always)]
    pub fn values(&self, target: usize) -> &'a [T] {
        &self.pack.values[target * self.pack.rows.len()..][self.slots.clone()]
    }
}

/// The states of the batch's queries, end to end. Threads share a lone batch's tiles.
pub fn reduce<T: Real, R: Reduction>(
    pack: &Pack<T>,
    batch: &Batch<T>,
    reduction: &R,
) -> Vec<R::Cell> {
    let empty = reduction.empty();
    if batch.queries.is_empty() {
        return Vec::new();
    }
    let mut reach = Reach::new(pack, batch, reduction.scope());
    if let Some(summary) = &pack.summary {
        dispatch!(pack.level, simd => Walk::new(simd, pack, batch, &mut reach).survey(summary));
    }
    let visit = |tiles: Range<usize>, reach: &mut Reach| {
        let mut states = empty.repeat(batch.queries.len());
        dispatch!(pack.level, simd => {
            Walk::new(simd, pack, batch, reach).visit(tiles, reduction, &mut states);
        });
        states
    };

    let n_tiles = pack.tiles.len();
    let n_parts = (BATCH_CELLS / (empty.len() * batch.queries.len())).clamp(1, MAX_PARTS);
    let unit = if pack.summary.is_some() { BLOCK } else { PART_TILES };
    let part_len = n_tiles.div_ceil(n_parts).next_multiple_of(unit);
    if !batch.chunk.alone || part_len >= n_tiles {
        return visit(0..n_tiles, &mut reach);
    }
    let parts = map_within_task(n_tiles.div_ceil(part_len), |part| {
        visit(part * part_len..n_tiles.min((part + 1) * part_len), &mut reach.clone())
    });
    let merged = parts.into_iter().reduce(|mut states, others| {
        let pairs = states.chunks_mut(empty.len()).zip(others.chunks(empty.len()));
        pairs.for_each(|(state, other)| reduction.merge(state, other));
        states
    });
    merged.unwrap_or_default()
}

struct Walk<'a, T, S> {
    simd: S,
    pack: &'a Pack<T>,
    batch: &'a Batch<'a, T>,
    reach: &'a mut Reach,
    everyone: Vec<usize>,
    exponents: Exponents<T>,
    scratch: [T; MAX_TILE],
}

impl<'a, T: Real, S: Simd> Walk<'a, T, S> {
    #[inline(always)]
    fn new(simd: S, pack: &'a Pack<T>, batch: &'a Batch<T>, reach: &'a mut Reach) -> Self {
        let everyone = (0..batch.queries.len()).collect();
        Self {
            simd,
            pack,
            batch,
            reach,
            everyone,
            exponents: Exponents::new(),
            scratch: [T::ZERO; MAX_TILE],
        }
    }

    /// Tightens the reach by the landmarks, so that skipping works from the first tile on.
    #[inline(always)]
    fn survey(&mut self, summary: &Summary<T>) {
        let Self { simd, pack, batch, reach, everyone, exponents, .. } = self;
        let keep = match reach.scope() {
            Scope::Everything => return,
            Scope::OwnClass => 1,
            Scope::AnyClass { keep, .. } => keep,
        };
        for queries in everyone.chunks(rows(*simd)) {
            let mut nearest: [Vec<f64>; MAX_ROWS] = Default::default();
            for block in blocks(0..pack.tiles.len()) {
                let landmarks = summary.landmarks.points(&block);
                exponents.measure(*simd, pack.kernel, (batch, queries), landmarks);
                for (row, &query) in queries.iter().enumerate() {
                    if let Some(group) = batch.group(query) {
                        leave_out(exponents, row, &summary.landmark_groups[block.clone()], group);
                    }
                    let found = exponents.rows[row][..block.len()].iter().map(|&e| e.into());
                    if matches!(reach.scope(), Scope::OwnClass) {
                        for (tile, exponent) in pack.tiles[block.clone()].iter().zip(found) {
                            reach.tighten(query, tile.class, exponent);
                        }
                    } else if keep == 1 {
                        reach.tighten(query, 0, exponents.least[row].into());
                    } else {
                        found.for_each(|exponent| keep_least(&mut nearest[row], keep, exponent));
                    }
                }
            }
            for (nearest, &query) in nearest.iter().zip(queries) {
                if let Some(&last) = nearest.get(keep - 1) {
                    reach.keep_within(query, last);
                    reach.tighten(query, 0, nearest[0]);
                }
            }
        }
    }

    #[inline(always)]
    fn visit<R: Reduction>(&mut self, tiles: Range<usize>, reduction: &R, states: &mut [R::Cell]) {
        let n_queries = self.everyone.len();
        let cells = states.len() / n_queries;
        let corners = self.pack.summary.as_ref().and_then(|summary| summary.corners.as_ref());
        let corners = corners.filter(|_| !matches!(self.reach.scope(), Scope::Everything));
        let mut bounds = vec![[T::ZERO; BLOCK]; if corners.is_some() { n_queries } else { 0 }];
        let mut visitors = self.everyone.clone();
        for block in blocks(tiles) {
            if let Some([lower, upper]) = corners {
                self.bound(
                    &Boxes { lower: lower.points(&block), upper: upper.points(&block) },
                    &mut bounds,
                );
            }
            for (place, tile) in block.enumerate() {
                let mut count = n_queries;
                if corners.is_some() {
                    count = 0;
                    let limits = self.reach.limits(self.pack.tiles[tile].class);
                    for (query, (bounds, &limit)) in bounds.iter().zip(limits).enumerate() {
                        visitors[count] = query;
                        count += usize::from(bounds[place].into() <= limit);
                    }
                }
                for queries in visitors[..count].chunks(rows(self.simd)) {
                    self.absorb(tile, queries, reduction, (states, cells));
                }
            }
        }
    }

    /// For each query, the least exponent that each box's tile could have.
    #[inline(always)]
    fn bound(&mut self, boxes: &Boxes<T>, bounds: &mut [[T; BLOCK]]) {
        let Self { simd, pack, batch, everyone, exponents, .. } = self;
        for queries in everyone.chunks(rows(*simd)) {
            exponents.bound(*simd, pack.kernel, (batch, queries), boxes);
            for (found, &query) in exponents.rows.iter().zip(queries) {
                bounds[query].copy_from_slice(&found[..BLOCK]);
            }
        }
    }

    #[inline(always)]
    fn absorb<R: Reduction>(
        &mut self,
        tile: usize,
        queries: &[usize],
        reduction: &R,
        (states, cells): (&mut [R::Cell], usize),
    ) {
        let Self { simd, pack, batch, reach, exponents, scratch, .. } = self;
        let (slots, class) = (&pack.tiles[tile].slots, pack.tiles[tile].class);
        exponents.measure(*simd, pack.kernel, (batch, queries), pack.patterns.points(slots));
        for (row, &query) in queries.iter().enumerate() {
            if let Some(group) = batch.group(query) {
                leave_out(exponents, row, &pack.groups[slots.clone()], group);
            }
            let least = exponents.least[row].into();
            if !reach.admit(query, class, least) {
                continue;
            }
            let terms = Terms {
                class,
                exponents: &mut exponents.rows[row][..slots.len()],
                least,
                scratch,
                pack,
                slots,
                batch,
                query,
            };
            reduction.absorb(*simd, &mut states[query * cells..][..cells], terms);
        }
    }
}

fn blocks(tiles: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    tiles.clone().step_by(BLOCK).map(move |start| start..tiles.end.min(start + BLOCK))
}

#[inline(always)]
fn leave_out<T: Real>(exponents: &mut Exponents<T>, row: usize, groups: &[usize], group: usize) {
    if !groups.iter().fold(false, |any, &other| any | (other == group)) {
        return;
    }
    let mut least = T::INFINITY;
    for (exponent, &other) in exponents.rows[row].iter_mut().zip(groups) {
        *exponent = if other == group { T::INFINITY } else { *exponent };
        least = if *exponent < least { *exponent } else { least };
    }
    exponents.least[row] = least;
}

/// Keeps the `count` least values seen, in order.
#[inline(always)]
fn keep_least(least: &mut Vec<f64>, count: usize, value: f64) {
    if least.len() < count || value < least[count - 1] {
        least.insert(least.partition_point(|&kept| kept <= value), value);
        least.truncate(count);
    }
}
