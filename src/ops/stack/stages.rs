//! What the stages ask of a rollout.

use std::time::Duration;

use jiff::Timestamp;

use crate::template::Stage;

/// Whether another cluster's turn depends on the sets of this stage being ready. `selected` has the stage of each cluster.
pub fn is_watched(stages: &[Stage], stage: usize, selected: &[usize]) -> bool {
    let clusters = selected.iter().filter(|other| **other == stage).count();
    selected.iter().any(|other| *other > stage) || stages[stage].parallel.is_some_and(|limit| clusters > limit)
}

/// For a set that the run has left as it was. Its soak counts from its last change, so that running again neither skips
/// a soak that was cut short nor repeats one that is over.
pub fn soak_left(soak: Duration, changed_at: Option<Timestamp>, now: Timestamp) -> Duration {
    // Both times are cut to whole seconds.
    let passed = changed_at.and_then(|then| Duration::try_from(now.duration_since(then)).ok()).unwrap_or_default();
    soak.saturating_sub(passed.saturating_sub(Duration::from_secs(1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stage_is_watched_if_a_cluster_comes_after_it() {
        let stages = [Stage::default(), Stage { parallel: Some(2), ..Stage::default() }];
        for (stage, selected, expected) in
            [(0, &[0, 1][..], true), (0, &[0, 0], false), (1, &[0, 1, 1], false), (1, &[1, 1, 1], true)]
        {
            assert_eq!(is_watched(&stages, stage, selected), expected, "{stage} of {selected:?}");
        }
    }

    #[test]
    fn a_soak_counts_from_the_last_change() {
        let now = Timestamp::from_second(1000).unwrap();
        for (changed_at, left) in [(None, 300), (Some(1000), 300), (Some(2000), 300), (Some(899), 200), (Some(0), 0)] {
            let changed_at = changed_at.map(|second| Timestamp::from_second(second).unwrap());
            assert_eq!(soak_left(Duration::from_secs(300), changed_at, now), Duration::from_secs(left));
        }
    }
}
