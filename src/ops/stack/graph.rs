//! Which sets of one cluster go before which, and two ways to go through them in that order.

use std::collections::{BTreeSet, HashMap};

use futures::future::join_all;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, Walker};
use tokio::sync::SetOnce;

use crate::model::parallel;

/// For each set, by its index, all those that go before it, directly or not. There is no cycle.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph(Vec<BTreeSet<usize>>);

impl Graph {
    /// From each set's name and the names that it needs. Sets that have left a Stack at different times may need each
    /// other, and then go in the order in which they are given.
    pub fn new<'a>(sets: impl IntoIterator<Item = (&'a str, &'a BTreeSet<String>)>) -> Self {
        let sets = Vec::from_iter(sets);
        let mut indexes = HashMap::<_, Vec<_>>::new();
        for (index, (name, _)) in sets.iter().enumerate() {
            indexes.entry(*name).or_default().push(index);
        }
        let mut needs = DiGraphMap::<usize, ()>::new();
        for (index, (_, names)) in sets.iter().enumerate() {
            let needed = names.iter().filter_map(|name| indexes.get(&**name)).flatten();
            needs.extend(needed.map(|other| (index, *other)));
        }
        let reach = |index| BTreeSet::from_iter(Dfs::new(&needs, index).iter(&needs));
        let reached = Vec::from_iter((0..sets.len()).map(reach));
        let without_cycles = |index: usize| {
            reached[index].iter().copied().filter(|other| *other < index || !reached[*other].contains(&index)).collect()
        };
        Self((0..sets.len()).map(without_cycles).collect())
    }

    /// Where `is_reversed` holds for a set, it goes before those that it needs and for which that holds too, and after
    /// all the others.
    pub fn reversed(&self, is_reversed: impl Fn(usize) -> bool) -> Self {
        let goes_first = |index: usize, other: usize| match (is_reversed(index), is_reversed(other)) {
            (true, true) => self.0[other].contains(&index),
            (true, false) => true,
            (false, true) => false,
            (false, false) => self.0[index].contains(&other),
        };
        let indexes = 0..self.0.len();
        Self(indexes.clone().map(|index| indexes.clone().filter(|other| goes_first(index, *other)).collect()).collect())
    }

    /// `second` must not go before `first` already.
    pub fn add(&mut self, first: usize, second: usize) {
        let earlier = Vec::from_iter(self.0[first].iter().copied().chain([first]));
        for (index, before) in self.0.iter_mut().enumerate() {
            if index == second || before.contains(&second) {
                before.extend(&earlier);
            }
        }
    }

    pub fn before(&self, index: usize) -> &BTreeSet<usize> {
        &self.0[index]
    }

    /// The indexes as they are given, except that each comes after those before it.
    pub fn order(&self) -> Vec<usize> {
        let mut waiting = Vec::from_iter(0..self.0.len());
        let mut placed = BTreeSet::new();
        let mut order = Vec::new();
        while let Some(next) = waiting.iter().position(|index| self.0[*index].is_subset(&placed)) {
            placed.insert(waiting[next]);
            order.push(waiting.remove(next));
        }
        order
    }

    /// Begins the `work` on each item as soon as that on all before it has ended, and gives it their results.
    pub async fn run<T, R: Clone>(&self, items: impl IntoIterator<Item = T>, work: impl AsyncFn(T, Vec<R>) -> R) {
        let results = &Vec::from_iter(self.0.iter().map(|_| SetOnce::<R>::new()));
        let run = async |(index, item): (usize, T)| {
            let mut earlier = Vec::new();
            for other in &self.0[index] {
                earlier.push(results[*other].wait().await.clone());
            }
            let _ = results[index].set(work(item, earlier).await);
        };
        join_all(items.into_iter().enumerate().map(run)).await;
    }

    /// Like [`Graph::run`], for work that blocks.
    pub fn map<R: Send + Sync>(&self, work: impl Fn(usize, Vec<&R>) -> R + Sync) -> Vec<R> {
        let mut results = Vec::from_iter(self.0.iter().map(|_| None));
        loop {
            let is_due =
                |index: &usize| results[*index].is_none() && self.0[*index].iter().all(|it| results[*it].is_some());
            let due = Vec::from_iter((0..results.len()).filter(is_due));
            if due.is_empty() {
                return results.into_iter().flatten().collect();
            }
            let earlier = |index: usize| self.0[index].iter().filter_map(|other| results[*other].as_ref()).collect();
            let done = parallel::map(&due, |index| work(*index, earlier(*index)));
            for (index, result) in due.into_iter().zip(done) {
                results[index] = Some(result);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    fn random_graph(random: &mut fastrand::Rng, may_have_cycles: bool) -> (Vec<BTreeSet<String>>, Graph) {
        let names = Vec::from_iter((0..7).map(|index| index.to_string()));
        let needs_of = |index| {
            let candidates = &names[..if may_have_cycles { names.len() } else { index }];
            candidates.iter().filter(|_| random.u8(..4) == 0).cloned().collect()
        };
        let needs = Vec::from_iter((0..names.len()).map(needs_of));
        let graph = Graph::new(names.iter().map(String::as_str).zip(&needs));
        (needs, graph)
    }

    fn order_of(graph: &Graph) -> Vec<usize> {
        let order = RefCell::new(Vec::new());
        futures::executor::block_on(graph.run(0..7, async |index, _: Vec<()>| order.borrow_mut().push(index)));
        order.into_inner()
    }

    #[test]
    fn every_set_goes_after_those_that_it_needs_and_in_reverse_before_them() {
        let mut random = fastrand::Rng::with_seed(17);
        for _ in 0..200 {
            let (needs, graph) = random_graph(&mut random, false);
            let forward = order_of(&graph);
            let backward = order_of(&graph.reversed(|_| true));
            let turn = |order: &[usize], index| order.iter().position(|other| *other == index).unwrap();
            for (index, needed) in needs.iter().enumerate() {
                for other in needed.iter().map(|name| name.parse().unwrap()) {
                    assert!(turn(&forward, other) < turn(&forward, index));
                    assert!(turn(&backward, other) > turn(&backward, index));
                    assert!(graph.before(other).is_subset(graph.before(index)));
                }
            }
            let seen = graph
                .map(|index, earlier: Vec<&(usize, _)>| (index, BTreeSet::from_iter(earlier.iter().map(|it| it.0))));
            assert_eq!(Graph(seen.into_iter().map(|(_, earlier)| earlier).collect()), graph);
        }
    }

    #[test]
    fn needs_that_form_a_cycle_still_give_every_set_a_turn() {
        let mut random = fastrand::Rng::with_seed(18);
        for _ in 0..200 {
            let graph = random_graph(&mut random, true).1.reversed(|index| index > 2);
            assert_eq!((graph.map(|_, _| ()).len(), graph.order().len()), (7, 7));
            assert!(order_of(&graph)[..3].iter().all(|index| *index <= 2));
        }
    }
}
