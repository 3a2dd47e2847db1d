//! The order of items that must follow one another. `follows[item]` lists what `item` comes after.

use typed_index_collections::TiVec;

/// Moves each item just behind all that it must follow, and leaves the rest where their keys put them. Items with
/// equal results can run side by side. Those in or behind a cycle follow only what is outside it.
pub fn level<I: Copy + From<usize>, K: Ord + Copy>(
    keys: &TiVec<I, K>,
    follows: &TiVec<I, Vec<I>>,
) -> TiVec<I, (K, usize)>
where
    usize: From<I>,
{
    let mut levels: TiVec<I, _> = keys.iter().map(|key| (*key, 0)).collect();
    visit(follows, |item, leader| levels[item] = levels[item].max((levels[leader].0, levels[leader].1 + 1)));
    levels
}

/// One cycle, in order, if there is any.
pub fn cycle<I: Copy + From<usize>>(follows: &TiVec<I, Vec<I>>) -> Option<Vec<I>>
where
    usize: From<I>,
{
    let waiting = visit(follows, |_, _| {});
    let mut item = waiting.position(|count| *count > 0)?;
    let mut trail = Vec::new();
    let mut reached_at = TiVec::<I, _>::from(vec![None; follows.len()]);
    loop {
        if let Some(start) = reached_at[item].replace(trail.len()) {
            return Some(trail.split_off(start));
        }
        trail.push(item);
        item = *follows[item].iter().find(|leader| waiting[**leader] > 0)?;
    }
}

/// Calls `edge(item, leader)` in dependency order. Returns how many leaders each item still waits for.
fn visit<I: Copy + From<usize>>(follows: &TiVec<I, Vec<I>>, mut edge: impl FnMut(I, I)) -> TiVec<I, usize>
where
    usize: From<I>,
{
    let mut waiting: TiVec<I, _> = follows.iter().map(Vec::len).collect();
    let mut followers = TiVec::<I, _>::from(vec![Vec::new(); follows.len()]);
    for (item, leaders) in follows.iter_enumerated() {
        for &leader in leaders {
            followers[leader].push(item);
        }
    }
    let mut free: Vec<_> = follows.keys().filter(|item| waiting[*item] == 0).collect();
    while let Some(leader) = free.pop() {
        for &item in &followers[leader] {
            edge(item, leader);
            waiting[item] -= 1;
            if waiting[item] == 0 {
                free.push(item);
            }
        }
    }
    waiting
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levelling_respects_every_edge_and_moves_nothing_else() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let keys: TiVec<usize, _> = (0..8).map(|_| random.u8(..4)).collect();
            let follows: TiVec<usize, Vec<_>> =
                (0..8).map(|item| (0..item).filter(|_| random.u8(..5) == 0).collect()).collect();
            let levels = level(&keys, &follows);
            assert_eq!(cycle(&follows), None);
            for (item, leaders) in follows.iter().enumerate() {
                assert!(leaders.iter().all(|leader| levels[*leader] < levels[item]));
                assert!(!leaders.is_empty() || levels[item] == (keys[item], 0));
            }
        }
    }

    #[test]
    fn a_cycle_is_given_without_its_approach() {
        assert_eq!(cycle::<usize>(&vec![vec![1], vec![2], vec![4, 3], vec![1], vec![]].into()), Some(vec![1, 2, 3]));
        assert_eq!(cycle::<usize>(&vec![vec![0]].into()), Some(vec![0]));
    }
}
