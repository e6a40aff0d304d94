//! The patterns as the kernel reads them.

use std::ops::Range;

use fearless_simd::dispatch;

use super::measure::{Method, Points};
use super::{Kernel, PatternSet, Rounding, order};
use crate::simd::{Level, Real, STRIP_VECTORS, lanes};
use crate::{Result, memory};

/// The most slots in a tile: enough to spread the cost of summing across lanes.
pub const MAX_TILE: usize = 1024;
/// Tiles whose boxes are measured are smaller, to be more compact: so many bytes to a column.
const LEAF_BYTES: usize = 512;
/// A tile's coordinates and values stay in the level-2 cache while a batch passes.
const TILE_BYTES: usize = 128 << 10;
/// How many tiles' boxes and landmarks are measured at once.
pub const BLOCK: usize = 64;

const CACHE_LINE: usize = 64;

/// Patterns of one class. Its slots are a whole number of strips, the last padded.
pub struct Tile {
    pub slots: Range<usize>,
    pub class: usize,
}

/// Points in strips: each holds `strip` points, column by column.
pub struct Strips<T> {
    /// The strips begin at `lead`, on a cache line.
    coordinates: Vec<T>,
    lead: usize,
    /// Added to the exponents. Padding has an infinite one, so it needs no other care.
    handicaps: Vec<T>,
    norms: Vec<T>,
    strip: usize,
    n_columns: usize,
}

/// One entry per tile, from which to tell that a tile is out of reach without visiting it.
pub struct Summary<T> {
    /// One pattern of each tile: the nearest of them shows how near the nearest of all must be.
    pub landmarks: Strips<T>,
    pub landmark_groups: Vec<usize>,
    /// The lower and upper corners of the tiles' boxes, if measuring to them pays.
    pub corners: Option<[Strips<T>; 2]>,
}

pub struct Pack<T> {
    /// Whether most patterns, and so most queries, are near enough to the centre for that method.
    pub suits_dot: bool,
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
    /// With `exact`, coordinates are stored as given, for [`Method::Exact`].
    pub fn new(set: &PatternSet, exact: bool) -> Result<Self> {
        let strip = STRIP_VECTORS * dispatch!(set.level, simd => lanes::<T, _>(simd));
        let n_columns = set.columns.len();
        // With more values, the short tiles would cost more in sums across lanes than they saved.
        let cached = TILE_BYTES / ((n_columns + set.n_values.min(128)) * size_of::<T>());
        let whole_strips = |len: usize| (len.min(cached) / strip).max(1) * strip;
        let leaf = whole_strips(LEAF_BYTES / size_of::<T>());

        let n_slots = set.members.iter().map(|rows| rows.len().next_multiple_of(strip)).sum();
        let (mut rows, mut handicaps) = (memory::reserve(n_slots)?, memory::reserve(n_slots)?);
        let mut classes = Vec::new();
        for members in &set.members {
            let first = rows.len();
            rows.extend(members);
            if set.spatial {
                order::arrange(set, &mut rows[first..], leaf);
            }
            handicaps.extend(rows[first..].iter().map(|&row| T::of(set.handicaps[row])));
            let end = rows.len().next_multiple_of(strip);
            rows.resize(end, rows.last().copied().unwrap_or_default());
            handicaps.resize(end, T::INFINITY);
            classes.push(first..end);
        }
        let leaves = cut(&classes, leaf);
        let members: Vec<_> = leaves.iter().map(|tile| &rows[tile.slots.clone()]).collect();
        let boxes = set.spatial && order::boxes_pay(set, &members);
        let tiles = if boxes { leaves } else { cut(&classes, whole_strips(MAX_TILE)) };

        let mut patterns = Strips::new(handicaps, strip, n_columns)?;
        let mut scaled = vec![0.0; n_columns];
        let (mut radius, mut n_central) = (0.0, 0);
        for (slot, &row) in rows.iter().enumerate() {
            let norm = set.scale(set.point(row), &mut scaled);
            let point = if exact { set.point(row) } else { &scaled };
            patterns.set(slot, point.iter().map(|&value| T::of(value)));
            patterns.norms[slot] += T::of(norm * norm);
            radius = if norm.is_nan() { f64::INFINITY } else { norm.max(radius) };
            let rounding = Rounding::new::<T>(set.kernel, Method::Dot, norm, n_columns);
            n_central += usize::from(!rounding.is_hopeless());
        }
        let groups: Vec<_> = rows.iter().filter_map(|&row| set.groups.get(row).copied()).collect();
        let target = |t| rows.iter().map(move |&row| T::of(set.values[row * set.n_values + t]));
        let summary = set.spatial.then(|| Summary::new(&patterns, &tiles, &groups, boxes));
        Ok(Self {
            suits_dot: set.kernel == Kernel::Gaussian && 5 * n_central > 4 * rows.len(),
            kernel: set.kernel,
            level: set.level,
            n_classes: set.n_classes(),
            summary: summary.transpose()?,
            values: (0..set.n_values).flat_map(target).collect(),
            patterns,
            tiles,
            radius,
            rows,
            groups,
        })
    }
}

/// Cuts each class's slots into tiles of at most `len`.
fn cut(classes: &[Range<usize>], len: usize) -> Vec<Tile> {
    let tiles = classes.iter().enumerate().flat_map(|(class, slots)| {
        let starts = slots.clone().step_by(len);
        starts.map(move |start| Tile { slots: start..slots.end.min(start + len), class })
    });
    tiles.collect()
}

impl<T: Real> Strips<T> {
    fn new(mut handicaps: Vec<T>, strip: usize, n_columns: usize) -> Result<Self> {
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

    fn set(&mut self, slot: usize, point: impl IntoIterator<Item = T>) {
        let start = self.start(slot);
        for (column, value) in point.into_iter().enumerate() {
            self.coordinates[start + column * self.strip] = value;
        }
    }

    fn get(&self, slot: usize) -> impl Iterator<Item = T> {
        self.coordinates[self.start(slot)..]
            .iter()
            .step_by(self.strip)
            .take(self.n_columns)
            .copied()
    }

    /// For each column, the value among `slots` that `beats` the others.
    fn extremes(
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

impl<T: Real> Summary<T> {
    fn new(patterns: &Strips<T>, tiles: &[Tile], groups: &[usize], boxes: bool) -> Result<Self> {
        let strips = || Strips::new(vec![T::ZERO; tiles.len()], patterns.strip, patterns.n_columns);
        let mut landmarks = strips()?;
        let mut corners = if boxes { Some([strips()?, strips()?]) } else { None };
        for (index, Tile { slots, .. }) in tiles.iter().enumerate() {
            landmarks.set(index, patterns.get(slots.start));
            landmarks.handicaps[index] = patterns.handicaps[slots.start];
            landmarks.norms[index] = patterns.norms[slots.start];
            if let Some([lower, upper]) = &mut corners {
                lower.set(index, patterns.extremes(slots, |value, least| value < least));
                upper.set(index, patterns.extremes(slots, |value, most| value > most));
            }
        }
        let landmark_groups = tiles.iter().filter_map(|tile| groups.get(tile.slots.start).copied());
        Ok(Self { landmarks, landmark_groups: landmark_groups.collect(), corners })
    }
}
