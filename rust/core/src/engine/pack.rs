//! The patterns as the kernel reads them.

use std::ops::Range;

use fearless_simd::dispatch;

use super::rounding::Method;
use super::strips::{MAX_TILE, Strips};
use super::{Kernel, PatternSet, Rounding, order};
use crate::simd::{Level, Real, STRIP_VECTORS, lanes};
use crate::{Result, memory};

/// Tiles whose boxes are measured are smaller, to be more compact: so many bytes to a column.
const LEAF_BYTES: usize = 512;
/// A tile's coordinates and values stay in the level-2 cache while a batch passes.
const TILE_BYTES: usize = 128 << 10;
/// How many tiles' boxes and landmarks are measured at once.
pub const BLOCK: usize = 64;

/// Patterns of one class. Its slots are a whole number of strips, the last padded.
pub struct Tile {
    pub slots: Range<usize>,
    pub class: usize,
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
    /// Most patterns, and so most queries, lie this near the centre, in scaled units.
    usual_norm: f64,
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
        let mut scaled = vec![0.0_f64; n_columns];
        let mut norms = memory::reserve(rows.len())?;
        for (slot, &row) in rows.iter().enumerate() {
            let norm = set.scale(set.point(row), &mut scaled);
            let point = if exact { set.point(row) } else { &scaled };
            patterns.set(slot, point.iter().map(|&value| T::of(value)));
            patterns.norms[slot] += T::of(norm * norm);
            norms.push(if norm.is_nan() { f64::INFINITY } else { norm });
        }
        let radius = norms.iter().copied().fold(0.0, f64::max);
        let groups: Vec<_> = rows.iter().filter_map(|&row| set.groups.get(row).copied()).collect();
        let target = |t| rows.iter().map(move |&row| T::of(set.values[row * set.n_values + t]));
        let summary = set.spatial.then(|| Summary::new(&patterns, &tiles, &groups, boxes));
        Ok(Self {
            usual_norm: *norms.select_nth_unstable_by(4 * rows.len() / 5, f64::total_cmp).1,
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

    /// Whether [`Method::Dot`] would serve most queries.
    pub fn suits_dot(&self, tolerance: f64) -> bool {
        let (method, n_columns) = ((Method::Dot, tolerance), self.patterns.n_columns);
        self.kernel == Kernel::Gaussian
            && !Rounding::new::<T>(self.kernel, method, self.usual_norm, n_columns).is_hopeless()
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
