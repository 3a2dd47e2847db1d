//! Which revisions are deleted.

use super::RunResult;

/// `results` are those of all revisions, newest first; a damaged one has none. Returns the places of those to delete.
/// A run of failures must not push out the last revision that is worth going back to.
pub fn expired(results: &[Option<RunResult>], limit: usize) -> Vec<usize> {
    let spared = last_success(results).filter(|place| *place >= limit && limit > 1);
    let kept = limit - usize::from(spared.is_some());
    (kept..results.len()).filter(|place| Some(*place) != spared).collect()
}

/// The place of the revision that first makes room in a quota: the oldest, but the last success only when it is alone.
pub fn first_to_go(results: &[Option<RunResult>]) -> Option<usize> {
    let last_success = last_success(results);
    (0..results.len()).rfind(|place| Some(*place) != last_success).or(last_success)
}

fn last_success(results: &[Option<RunResult>]) -> Option<usize> {
    results.iter().position(|result| *result == Some(RunResult::Succeeded))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn result(letter: char) -> Option<RunResult> {
        match letter {
            's' => Some(RunResult::Succeeded),
            'f' => Some(RunResult::Failed),
            _ => None,
        }
    }

    #[test]
    fn the_last_success_is_the_last_to_make_room() {
        for (results, expected) in [("", None), ("s", Some(0)), ("ss", Some(1)), ("f?s", Some(1)), ("fsf", Some(2))] {
            assert_eq!(first_to_go(&Vec::from_iter(results.chars().map(result))), expected, "{results}");
        }
    }

    #[test]
    fn the_newest_are_kept_with_the_last_success_among_them() {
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
