//! The sizes of skills, from a survey of public ones.

use fastrand::Rng;

const SURVEYED: f64 = 2106.0;
/// The share of skills that are larger than each point of a curve.
const LARGER: [f64; 6] = [1.0, 0.9, 0.5, 0.1, 0.01, 1.0 / SURVEYED];

/// The smallest, the 10th percentile, the median, the 90th, the 99th and the largest. The first two are guesses.
struct Curve([f64; 6]);

const SKILL_MD_BYTES: Curve = Curve([500.0, 2_000.0, 6_250.0, 17_142.0, 42_770.0, 294_426.0]);
const FILES: Curve = Curve([1.0, 1.0, 2.0, 13.0, 56.0, 145.0]);
const TOTAL_BYTES: Curve = Curve([500.0, 2_200.0, 13_478.0, 104_145.0, 900_088.0, 9_708_842.0]);
const DESCRIPTION_CHARS: Curve = Curve([40.0, 110.0, 264.0, 593.0, 1_031.0, 1_929.0]);

/// Some public skills pass this limit of the format, but generated ones must be valid.
const MAX_DESCRIPTION_CHARS: usize = 1024;
pub(super) const MIN_FILE_BYTES: usize = 200;

impl Curve {
    /// A power law between neighbouring points, which keeps the tail as thin as the survey found it.
    fn at(&self, share: f64) -> usize {
        let larger = (1.0 - share).max(LARGER[5]);
        let i = (0..4).find(|&i| larger >= LARGER[i + 1]).unwrap_or(4);
        let along = (larger / LARGER[i]).ln() / (LARGER[i + 1] / LARGER[i]).ln();
        (self.0[i] * (self.0[i + 1] / self.0[i]).powf(along)).round() as usize
    }
}

pub(super) struct Sizes {
    pub(super) skill_md: usize,
    pub(super) description: usize,
    pub(super) other_files: usize,
    pub(super) other_bytes: usize,
}

/// Takes evenly spaced quantiles, so that a small catalog has the survey's shape whatever the seed.
pub(super) fn draw(count: usize, part: f64, rng: &mut Rng) -> Vec<Sizes> {
    let share = |rank: usize| part * (rank as f64 + 0.5) / count as f64;
    // A large skill tends to have a long SKILL.md, while its description can have any length.
    let (skill_md_ranks, description_ranks) = (loosened(count, 0.6, rng), loosened(count, 100.0, rng));
    let sizes = (0..count).map(|rank| {
        let (skill_md, other_files) = (SKILL_MD_BYTES.at(share(skill_md_ranks[rank])), FILES.at(share(rank)) - 1);
        let description = DESCRIPTION_CHARS.at(share(description_ranks[rank])).min(MAX_DESCRIPTION_CHARS);
        Sizes { skill_md, description, other_files, other_bytes: TOTAL_BYTES.at(share(rank)).saturating_sub(skill_md) }
    });
    let mut sizes: Vec<_> = sizes.collect();
    rng.shuffle(&mut sizes);
    sizes
}

/// The numbers below `count`, each moved from its place by up to `reach` times `count`.
fn loosened(count: usize, reach: f64, rng: &mut Rng) -> Vec<usize> {
    let mut ranks: Vec<_> = (0..count).collect();
    ranks.sort_by_cached_key(|&rank| rank + (rng.f64() * reach * count as f64) as usize);
    ranks
}
