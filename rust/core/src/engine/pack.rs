//! The patterns as the kernel reads them.

use std::ops::Range;

use aligned_vec::AVec;
use fearless_simd::dispatch;

use super::kernel::{Boxes, Points};
use super::{Kernel, PatternSet, order};
use crate::simd::{Level, Real, STRIP_VECTORS, lanes};
use crate::{Error, Result};

/// The most slots in a tile: enough to spread the cost of summing across lanes.
pub const MAX_TILE: usize = 256;
/// Tiles that may be skipped are smaller, to be more compact.
const SPATIAL_TILE_BYTES: usize = 512;
/// A tile's coordinates stay in the level-2 cache while a batch passes.
const TILE_BYTES: usize = 128 << 10;
/// How many tiles' boxes and landmarks are measured at once.
pub const BLOCK: usize = 64;

/// How coordinates are stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Centred and scaled beforehand: a multiplication less per column, but each value is rounded.
    Scaled,
    /// As given. Differences are scaled after the subtraction, so near neighbours lose nothing.
    Exact,
}

/// Patterns of one class. Its slots are a whole number of strips, the last padded.
pub struct Tile {
    pub slots: Range<usize>,
    pub class: usize,
}

/// Points in strips: each holds `strip` points, column by column.
pub struct Strips<T> {
    coordinates: AVec<T>,
    /// Added to the exponents. Padding has an infinite one, so it needs no other care.
    handicaps: Vec<T>,
    strip: usize,
    n_columns: usize,
}

/// One entry per tile, from which to tell that a tile is out of reach without visiting it.
pub struct Summary<T> {
    /// One pattern of each tile: the nearest of them shows how near the nearest of all must be.
    pub landmarks: Strips<T>,
    pub landmark_groups: Vec<usize>,
    lower: Strips<T>,
    upper: Strips<T>,
}

pub struct Pack<T> {
    pub form: Form,
    pub kernel: Kernel,
    pub level: Level,
    pub n_classes: usize,
    pub patterns: Strips<T>,
    pub tiles: Vec<Tile>,
    pub summary: Option<Summary<T>>,
    /// The farthest that a pattern lies from the centre, in scaled units.
    pub radius: f64,
    /// By slot. Padding repeats its class's last pattern.
    pub rows: Vec<usize>,
    pub groups: Vec<usize>,
    /// By target, then slot.
    pub values: Vec<T>,
}

impl<T: Real> Pack<T> {
    pub fn new(set: &PatternSet, form: Form) -> Result<Self> {
        let strip = STRIP_VECTORS * dispatch!(set.level, simd => lanes::<T, _>(simd));
        let n_columns = set.columns.len();
        let longest = if set.spatial { SPATIAL_TILE_BYTES / size_of::<T>() } else { MAX_TILE };
        let cached = TILE_BYTES / (n_columns * size_of::<T>());
        let tile_len = (longest.min(cached) / strip).max(1) * strip;

        let (mut rows, mut handicaps, mut tiles) = (Vec::new(), Vec::new(), Vec::new());
        for (class, members) in set.members.iter().enumerate() {
            let first = rows.len();
            rows.extend(members);
            if set.spatial {
                order::arrange(set, &mut rows[first..], tile_len);
            }
            handicaps.extend(rows[first..].iter().map(|&row| T::of(set.handicaps[row])));
            let end = rows.len().next_multiple_of(strip);
            rows.resize(end, rows.last().copied().unwrap_or_default());
            handicaps.resize(end, T::INFINITY);
            let starts = (first..end).step_by(tile_len);
            tiles.extend(
                starts.map(|start| Tile { slots: start..end.min(start + tile_len), class }),
            );
        }

        let mut patterns = Strips::new(handicaps, strip, n_columns)?;
        let mut point = vec![T::ZERO; n_columns];
        let mut radius = 0.0;
        for (slot, &row) in rows.iter().enumerate() {
            let norm = form.convert(set, set.point(row), &mut point);
            radius = if norm.is_nan() { f64::INFINITY } else { norm.max(radius) };
            patterns.set(slot, &point);
        }
        let groups: Vec<_> = rows.iter().filter_map(|&row| set.groups.get(row).copied()).collect();
        let target = |t| rows.iter().map(move |&row| T::of(set.values[row * set.n_values + t]));
        Ok(Self {
            form,
            kernel: set.kernel,
            level: set.level,
            n_classes: set.n_classes(),
            summary: set.spatial.then(|| Summary::new(&patterns, &tiles, &groups)).transpose()?,
            values: (0..set.n_values).flat_map(target).collect(),
            patterns,
            tiles,
            radius,
            rows,
            groups,
        })
    }
}

impl Form {
    /// Writes `point` in this form, and returns its scaled distance from the centre.
    #[inline]
    pub fn convert<T: Real>(self, set: &PatternSet, point: &[f64], out: &mut [T]) -> f64 {
        let scaled = || {
            let columns = point.iter().zip(&set.centre).zip(&set.scales);
            columns.map(|((value, centre), scale)| (value - centre) * scale)
        };
        match self {
            Self::Scaled => {
                out.iter_mut().zip(scaled()).for_each(|(out, value)| *out = T::of(value))
            }
            Self::Exact => out.iter_mut().zip(point).for_each(|(out, &value)| *out = T::of(value)),
        }
        set.kernel.norm(scaled())
    }
}

impl<T: Real> Strips<T> {
    fn new(mut handicaps: Vec<T>, strip: usize, n_columns: usize) -> Result<Self> {
        handicaps.resize(handicaps.len().next_multiple_of(strip), T::INFINITY);
        let len = handicaps.len() * n_columns;
        let mut coordinates = AVec::new(64);
        (coordinates.try_reserve_exact(len))
            .map_err(|_| Error::OutOfMemory { bytes: len * size_of::<T>() })?;
        coordinates.resize(len, T::ZERO);
        Ok(Self { coordinates, handicaps, strip, n_columns })
    }

    fn start(&self, slot: usize) -> usize {
        let lane = slot & (self.strip - 1);
        (slot - lane) * self.n_columns + lane
    }

    fn set(&mut self, slot: usize, point: &[T]) {
        let start = self.start(slot);
        let columns = self.coordinates[start..].chunks_mut(self.strip);
        columns.zip(point).for_each(|(column, &value)| column[0] = value);
    }

    fn get(&self, slot: usize) -> impl Iterator<Item = T> {
        self.coordinates[self.start(slot)..]
            .iter()
            .step_by(self.strip)
            .take(self.n_columns)
            .copied()
    }

    /// The strips that cover `slots`, which start one.
    #[inline(always)]
    pub fn points(&self, slots: &Range<usize>) -> Points<'_, T> {
        let end = (slots.end + self.strip - 1) & !(self.strip - 1);
        Points {
            coordinates: &self.coordinates[slots.start * self.n_columns..end * self.n_columns],
            handicaps: &self.handicaps[slots.start..end],
        }
    }
}

impl<T: Real> Summary<T> {
    fn new(patterns: &Strips<T>, tiles: &[Tile], groups: &[usize]) -> Result<Self> {
        let strips = || Strips::new(vec![T::ZERO; tiles.len()], patterns.strip, patterns.n_columns);
        let (mut landmarks, mut lower, mut upper) = (strips()?, strips()?, strips()?);
        let mut landmark_groups = Vec::new();
        for (index, tile) in tiles.iter().enumerate() {
            let first: Vec<_> = patterns.get(tile.slots.start).collect();
            landmarks.set(index, &first);
            landmarks.handicaps[index] = patterns.handicaps[tile.slots.start];
            landmark_groups.extend(groups.get(tile.slots.start));

            let (mut low, mut high) = (first.clone(), first);
            for slot in tile.slots.clone() {
                for ((low, high), value) in low.iter_mut().zip(&mut high).zip(patterns.get(slot)) {
                    *low = if value < *low { value } else { *low };
                    *high = if value > *high { value } else { *high };
                }
            }
            lower.set(index, &low);
            upper.set(index, &high);
        }
        Ok(Self { landmarks, landmark_groups, lower, upper })
    }

    #[inline(always)]
    pub fn boxes(&self, tiles: &Range<usize>) -> Boxes<'_, T> {
        Boxes { lower: self.lower.points(tiles), upper: self.upper.points(tiles) }
    }
}
