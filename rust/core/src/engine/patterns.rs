//! The training rows, and their packed forms.

use std::sync::OnceLock;

use ndarray::ArrayView2;

use super::pack::Pack;
use super::{Kernel, order};
use crate::Result;
use crate::error::{check_each, check_size};
use crate::rows::{self, Gaps};
use crate::simd::{Level, Real};

/// What a [`PatternSet`] is made from. Each optional part has one entry per row.
pub struct Patterns<'a, T> {
    pub rows: ArrayView2<'a, T>,
    /// One per column; an infinite width drops its column.
    pub widths: &'a [f64],
    pub kernel: Kernel,
    pub classes: Option<&'a [usize]>,
    pub n_classes: usize,
    pub weights: Option<&'a [f64]>,
    pub values: Option<ArrayView2<'a, f64>>,
    pub groups: Option<&'a [usize]>,
}

/// Choices that change the speed, and the result only by rounding.
#[derive(Clone, Copy)]
pub struct Tuning {
    pub level: Level,
    /// Whether to spend time on ordering the patterns in space, where that lets tiles be skipped.
    pub skip: bool,
}

pub struct PatternSet {
    pub(crate) kernel: Kernel,
    pub(crate) level: Level,
    pub(crate) n_columns: usize,
    /// The columns of finite width. `points`, `centre` and `scales` hold only these.
    pub(crate) columns: Vec<usize>,
    pub(super) points: Vec<f64>,
    pub(super) centre: Vec<f64>,
    /// Turns a column's differences into the units in which exponents come out in bits.
    pub(super) scales: Vec<f64>,
    /// The rows of each class, without those of zero weight.
    pub(crate) members: Vec<Vec<usize>>,
    /// What each row's weight adds to its exponent, the heaviest adding nothing.
    pub(super) handicaps: Vec<f64>,
    /// The natural log of that heaviest weight.
    pub(crate) log_unit: f64,
    pub(super) values: Vec<f64>,
    pub(crate) n_values: usize,
    pub(super) groups: Vec<usize>,
    pub(super) spatial: bool,
    single: OnceLock<Result<Pack<f32>>>,
    double: OnceLock<Result<Pack<f64>>>,
    exact: OnceLock<Result<Pack<f64>>>,
}

impl<T: Real> Patterns<'_, T> {
    fn check(&self) -> Result<()> {
        let (n_rows, n_columns) = self.rows.dim();
        check_each("the patterns' rows and columns", "at least 1", [n_rows, n_columns], |&n| {
            n > 0
        })?;
        check_size("sigma", "values", self.widths.len(), n_columns)?;
        check_each("sigma", "greater than zero", self.widths, |&&width| width > 0.0)?;
        for (name, len) in [
            ("labels", self.classes.map(<[_]>::len)),
            ("sample_weight", self.weights.map(<[_]>::len)),
            ("values", self.values.map(|values| values.nrows())),
            ("groups", self.groups.map(<[_]>::len)),
        ] {
            check_size(name, "rows", len.unwrap_or(n_rows), n_rows)?;
        }
        let classes = self.classes.unwrap_or(&[0]);
        check_each("class codes", "below n_classes", classes, |&&code| code < self.n_classes)?;
        let weights = self.weights.unwrap_or_default();
        check_each("sample_weight", "finite and not negative", weights, |weight| {
            (0.0..f64::INFINITY).contains(*weight)
        })
    }
}

impl PatternSet {
    pub fn new<T: Real>(patterns: &Patterns<T>, tuning: Tuning) -> Result<Self> {
        patterns.check()?;
        let (n_rows, n_columns) = patterns.rows.dim();
        let weight = |row: usize| patterns.weights.map_or(1.0, |weights| weights[row]);
        let heaviest = (0..n_rows).map(weight).fold(0.0, f64::max);
        check_each("the largest sample_weight", "above zero", [heaviest], |&weight| weight > 0.0)?;

        let mut members = vec![Vec::new(); patterns.n_classes];
        for row in (0..n_rows).filter(|&row| weight(row) > 0.0) {
            members[patterns.classes.map_or(0, |classes| classes[row])].push(row);
        }
        let log2_heaviest = heaviest.log2();
        let handicap =
            |weight: f64| if weight == heaviest { 0.0 } else { log2_heaviest - weight.log2() };

        // One column always stays, at a scale of zero if need be, so that no loop is empty.
        let mut columns: Vec<_> =
            (0..n_columns).filter(|&j| patterns.widths[j].is_finite()).collect();
        columns.resize(columns.len().max(1), 0);
        let mut points = rows::read("patterns", patterns.rows, 0..n_rows, Gaps::Refused)?;
        if columns.len() < n_columns {
            points =
                points.chunks(n_columns).flat_map(|row| columns.iter().map(|&j| row[j])).collect();
        }

        let mut set = Self {
            kernel: patterns.kernel,
            level: tuning.level,
            n_columns,
            centre: medians(&points, columns.len()),
            scales: columns.iter().map(|&j| patterns.kernel.scale(patterns.widths[j])).collect(),
            columns,
            points,
            members,
            handicaps: (0..n_rows).map(weight).map(handicap).collect(),
            log_unit: heaviest.ln(),
            values: match patterns.values {
                Some(values) => rows::read("y", values, 0..n_rows, Gaps::Refused)?,
                None => Vec::new(),
            },
            n_values: patterns.values.map_or(0, |values| values.ncols()),
            groups: patterns.groups.unwrap_or_default().to_vec(),
            spatial: false,
            single: OnceLock::new(),
            double: OnceLock::new(),
            exact: OnceLock::new(),
        };
        set.spatial = tuning.skip && order::is_worthwhile(&set);
        Ok(set)
    }

    #[expect(clippy::len_without_is_empty, reason = "a set is never empty")]
    pub fn len(&self) -> usize {
        self.handicaps.len()
    }

    pub fn n_classes(&self) -> usize {
        self.members.len()
    }

    pub fn n_values(&self) -> usize {
        self.n_values
    }

    pub(super) fn point(&self, row: usize) -> &[f64] {
        &self.points[row * self.columns.len()..][..self.columns.len()]
    }

    /// Centres and scales `point` into `out`, and returns its norm.
    #[inline(always)]
    pub(super) fn scale<T: Real>(&self, point: &[f64], out: &mut [T]) -> f64 {
        // In fours, since the compiler's own vectors would leave much of a short row over.
        let (point, centre) = (point.as_chunks::<4>(), self.centre.as_chunks::<4>());
        let (scales, out) = (self.scales.as_chunks::<4>(), out.as_chunks_mut::<4>());
        let mut sums = [0.0; 4];
        for (((out, point), centre), scales) in
            out.0.iter_mut().zip(point.0).zip(centre.0).zip(scales.0)
        {
            let scaled: [f64; 4] = std::array::from_fn(|j| (point[j] - centre[j]) * scales[j]);
            *out = scaled.map(T::of);
            sums = std::array::from_fn(|j| sums[j] + self.kernel.part(scaled[j]));
        }
        let mut sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
        for (((out, value), centre), scale) in
            out.1.iter_mut().zip(point.1).zip(centre.1).zip(scales.1)
        {
            let scaled = (value - centre) * scale;
            *out = T::of(scaled);
            sum += self.kernel.part(scaled);
        }
        self.kernel.norm(sum)
    }

    /// The exponent between two points as given, without weights.
    pub(super) fn exponent(&self, from: &[f64], to: impl Iterator<Item = f64>) -> f64 {
        let parts = from
            .iter()
            .zip(to)
            .zip(&self.scales)
            .map(|((a, b), scale)| self.kernel.part((a - b) * scale));
        let sum: f64 = parts.sum();
        if self.kernel == Kernel::Exponential { sum.sqrt() } else { sum }
    }

    pub(super) fn single(&self) -> Result<&Pack<f32>> {
        self.packed(&self.single, false)
    }

    pub(super) fn double(&self) -> Result<&Pack<f64>> {
        self.packed(&self.double, false)
    }

    pub(super) fn exact(&self) -> Result<&Pack<f64>> {
        self.packed(&self.exact, true)
    }

    /// Packing must not use rayon: a worker that stole a task here would wait on itself.
    fn packed<'a, T: Real>(
        &self,
        cache: &'a OnceLock<Result<Pack<T>>>,
        exact: bool,
    ) -> Result<&'a Pack<T>> {
        cache.get_or_init(|| Pack::new(self, exact)).as_ref().map_err(Clone::clone)
    }
}

/// Each column's median over a sample of rows: a centre that outliers cannot drag away.
fn medians(points: &[f64], n_columns: usize) -> Vec<f64> {
    let step = (points.len() / n_columns).div_ceil(31);
    let median = |column: usize| {
        let mut sample: Vec<_> =
            points.chunks(n_columns).step_by(step).map(|row| row[column]).collect();
        let middle = sample.len() / 2;
        *sample.select_nth_unstable_by(middle, f64::total_cmp).1
    };
    (0..n_columns).map(median).collect()
}
