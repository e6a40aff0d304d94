//! Points laid across the vector lanes.

use std::ops::Range;

use crate::simd::Real;
use crate::{Result, memory};

/// The most slots in a tile: enough to spread the cost of summing across lanes.
pub const MAX_TILE: usize = 1024;

const CACHE_LINE: usize = 64;

/// Points in strips: each holds `strip` points, column by column.
pub struct Strips<T> {
    /// The strips begin at `lead`, on a cache line.
    coordinates: Vec<T>,
    lead: usize,
    /// Added to the exponents. Padding has an infinite one, so it needs no other care.
    pub handicaps: Vec<T>,
    pub norms: Vec<T>,
    pub strip: usize,
    pub n_columns: usize,
}

/// Whole strips of points, and what is added to their exponents.
#[derive(Clone, Copy)]
pub struct Points<'a, T> {
    pub coordinates: &'a [T],
    pub handicaps: &'a [T],
    /// Each handicap plus the point's squared norm: where a dot product starts.
    pub norms: &'a [T],
}

impl<T: Real> Strips<T> {
    pub fn new(mut handicaps: Vec<T>, strip: usize, n_columns: usize) -> Result<Self> {
        handicaps.resize(handicaps.len().next_multiple_of(strip), T::INFINITY);
        let len = handicaps.len() * n_columns + CACHE_LINE;
        let mut coordinates: Vec<T> = memory::reserve(len)?;
        coordinates.resize(len, T::ZERO);
        let lead = coordinates.as_ptr().align_offset(CACHE_LINE).min(CACHE_LINE);
        Ok(Self { coordinates, lead, norms: handicaps.clone(), handicaps, strip, n_columns })
    }

    fn start(&self, slot: usize) -> usize {
        let lane = slot & (self.strip - 1);
        self.lead + (slot - lane) * self.n_columns + lane
    }

    pub fn set(&mut self, slot: usize, point: impl IntoIterator<Item = T>) {
        let start = self.start(slot);
        for (column, value) in point.into_iter().enumerate() {
            self.coordinates[start + column * self.strip] = value;
        }
    }

    pub fn get(&self, slot: usize) -> impl Iterator<Item = T> {
        self.coordinates[self.start(slot)..]
            .iter()
            .step_by(self.strip)
            .take(self.n_columns)
            .copied()
    }

    /// For each column, the value among `slots` that `beats` the others.
    pub fn extremes(
        &self,
        slots: &Range<usize>,
        beats: impl Fn(T, T) -> bool,
    ) -> impl Iterator<Item = T> {
        let mut best: Vec<_> = self.get(slots.start).collect();
        for strip in self.points(slots).coordinates.chunks(self.strip * self.n_columns) {
            for (best, column) in best.iter_mut().zip(strip.chunks(self.strip)) {
                *best = column
                    .iter()
                    .fold(*best, |best, &value| if beats(value, best) { value } else { best });
            }
        }
        best.into_iter()
    }

    /// The strips that cover `slots`, which start one.
    #[inline(always)]
    pub fn points(&self, slots: &Range<usize>) -> Points<'_, T> {
        let end = (slots.end + self.strip - 1) & !(self.strip - 1);
        Points {
            coordinates: &self.coordinates[self.start(slots.start)..self.start(end)],
            handicaps: &self.handicaps[slots.start..end],
            norms: &self.norms[slots.start..end],
        }
    }
}
