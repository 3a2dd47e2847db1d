//! Which revisions are deleted.

use super::RunResult;

/// `results` are those of all revisions, newest first; a damaged one has none. Returns the places of those to delete.
/// A run of failures must not push out the last revision that is worth going back to.
pub fn expired(results: &[Option<RunResult>], limit: usize) -> Vec<usize> {
    let last_success = results.iter().position(|result| *result == Some(RunResult::Succeeded));
    let spared = last_success.filter(|place| *place >= limit && limit > 1);
    let kept = limit - usize::from(spared.is_some());
    (kept..results.len()).filter(|place| Some(*place) != spared).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_are_kept_with_the_last_success_among_them() {
        let result = |letter| match letter {
            's' => Some(RunResult::Succeeded),
            'f' => Some(RunResult::Failed),
            _ => None,
        };
        for (results, limit, expected) in [
            ("sss", 10, &[][..]),
            ("ssss", 2, &[2, 3]),
            ("fsss", 2, &[2, 3]),
            ("ff?ss", 3, &[2, 4]),
            ("ffff", 3, &[3]),
            ("fs", 1, &[1]),
            ("sf", 0, &[0, 1]),
        ] {
            assert_eq!(expired(&Vec::from_iter(results.chars().map(result)), limit), expected, "{results} {limit}");
        }
    }
}
