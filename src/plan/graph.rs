//! The order of items that must follow one another. `follows[item]` lists what `item` comes after.

use std::collections::HashSet;

use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Topo, Walker};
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
    let graph = graph(follows);
    for leader in Topo::new(&graph).iter(&graph) {
        let (key, depth) = levels[I::from(leader)];
        for item in graph.neighbors(leader).map(I::from) {
            levels[item] = levels[item].max((key, depth + 1));
        }
    }
    levels
}

/// One cycle, in order, if there is any.
pub fn cycle<I: Copy + From<usize>>(follows: &TiVec<I, Vec<I>>) -> Option<Vec<I>>
where
    usize: From<I>,
{
    let graph = graph(follows);
    let ordered = HashSet::<_>::from_iter(Topo::new(&graph).iter(&graph));
    let is_blocked = |item: &I| !ordered.contains(&usize::from(*item));
    let mut item = follows.keys().find(is_blocked)?;
    let mut trail = Vec::new();
    let mut reached_at = TiVec::<I, _>::from(vec![None; follows.len()]);
    loop {
        if let Some(start) = reached_at[item].replace(trail.len()) {
            return Some(trail.split_off(start));
        }
        trail.push(item);
        item = follows[item].iter().copied().find(is_blocked)?;
    }
}

/// With an edge from each leader to what follows it.
fn graph<I: Copy>(follows: &TiVec<I, Vec<I>>) -> DiGraphMap<usize, ()>
where
    usize: From<I>,
{
    let mut graph = DiGraphMap::new();
    for (item, leaders) in follows.iter().enumerate() {
        graph.add_node(item);
        graph.extend(leaders.iter().map(|leader| (usize::from(*leader), item)));
    }
    graph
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
