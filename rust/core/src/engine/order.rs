//! Ordering patterns in space, so that a tile is compact and often wholly out of reach.

use super::PatternSet;

/// With fewer patterns, a walk is over before skipping could pay.
const FEWEST_PATTERNS: usize = 1024;
/// A pattern this many bits beyond the nearest counts as far in the trial.
const FAR: f64 = 40.0;
/// How many rows are looked at to choose a split, or to stand for all in the trial.
const SAMPLE: usize = 48;

/// Whether many pairs are far apart at these widths, judging by a sample.
pub fn is_worthwhile(set: &PatternSet) -> bool {
    if set.len() < FEWEST_PATTERNS {
        return false;
    }
    let sample = || (0..SAMPLE).map(|i| set.point(i * set.len() / SAMPLE));
    let pairs = sample().flat_map(|a| sample().map(move |b| (a, b)));
    let far = pairs.filter(|(a, b)| set.exponent(a, b.iter().copied()) > FAR);
    4 * far.count() > SAMPLE * SAMPLE
}

/// Whether measuring to the tiles' boxes would save more than it costs, judging by a sample.
///
/// In many dimensions a box is mostly corners, and reaches every query.
pub fn boxes_pay(set: &PatternSet, tiles: &[&[usize]]) -> bool {
    let sampled = |count: usize| tiles.iter().step_by(tiles.len().div_ceil(count));
    let mut nearest = vec![0.0; set.scales.len()];
    let (mut far, mut trials) = (0, 0);
    for query in sampled(8).map(|tile| set.point(tile[tile.len() / 2])) {
        let to_row = |row: usize| set.exponent(query, set.point(row).iter().copied());
        let reach = FAR + tiles.iter().map(|tile| to_row(tile[0])).fold(f64::MAX, f64::min);
        for tile in sampled(16) {
            for (column, (nearest, &value)) in nearest.iter_mut().zip(query).enumerate() {
                let values = tile.iter().map(|&row| set.point(row)[column]);
                let (low, high) =
                    values.fold((f64::MAX, f64::MIN), |(low, high), v| (v.min(low), v.max(high)));
                *nearest = value.clamp(low, high);
            }
            far += usize::from(set.exponent(query, nearest.iter().copied()) > reach);
            trials += 1;
        }
    }
    10 * far > trials
}

/// Reorders `rows` as the leaves of a k-d tree, each leaf but the last having `leaf` rows.
pub fn arrange(set: &PatternSet, rows: &mut [usize], leaf: usize) {
    let mut keyed: Vec<_> = rows.iter().map(|&row| (0.0, row)).collect();
    split(set, &mut keyed, leaf);
    rows.iter_mut().zip(keyed).for_each(|(row, (_, sorted))| *row = sorted);
}

fn split(set: &PatternSet, rows: &mut [(f64, usize)], leaf: usize) {
    if rows.len() <= leaf {
        return;
    }
    let column = widest_column(set, rows);
    rows.iter_mut().for_each(|(key, row)| *key = set.point(*row)[column]);
    let middle = rows.len().div_ceil(leaf) / 2 * leaf;
    rows.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
    let (low, high) = rows.split_at_mut(middle);
    split(set, low, leaf);
    split(set, high, leaf);
}

/// By the mean gap between sampled rows, which heeds the bulk where a range heeds outliers.
fn widest_column(set: &PatternSet, rows: &[(f64, usize)]) -> usize {
    let mut spreads = vec![0.0; set.scales.len()];
    let half = rows.len() / 2;
    for i in (0..half).step_by(half.div_ceil(SAMPLE)) {
        let pair = set.point(rows[i].1).iter().zip(set.point(rows[i + half].1));
        spreads.iter_mut().zip(pair).for_each(|(spread, (a, b))| *spread += (a - b).abs());
    }
    let scaled = spreads.iter().zip(&set.scales).map(|(spread, scale)| spread * scale);
    scaled.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(column, _)| column)
}
