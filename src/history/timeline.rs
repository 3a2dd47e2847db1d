//! Which revisions are good, and where a rollback goes. It needs only what a list of them shows.

use super::{Revision, RunResult};

/// The revisions of one set, newest first.
pub struct Timeline<'a>(pub Vec<&'a Revision>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    /// The whole set was last seen working in this state.
    Good,
    /// Its run succeeded without waiting, and the next one found the set not ready.
    NeverReady,
    /// Its run failed or was interrupted, or left alone members that did not work, or a rerun has failed.
    Unproven,
    RolledBack,
}

/// Where a rollback goes.
#[derive(Clone, Copy)]
pub struct Choice<'a> {
    pub revision: &'a Revision,
    /// What was created after the revision of this number is pruned.
    pub since: u32,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Asked,
    /// The rollback that this revision began is not finished.
    Finishes(u32),
    LatestGood,
    NoneIsGood,
}

impl<'a> Choice<'a> {
    pub fn new(revision: &'a Revision, reason: Reason) -> Self {
        Self { revision, since: revision.number, reason }
    }
}

impl<'a> Timeline<'a> {
    pub fn standing(&self, revision: &Revision) -> Standing {
        let rolls_it_back = |pair: &[&Revision]| {
            let rollback = pair[0];
            let left = pair[1];
            rollback.is_rollback
                && rollback.number > revision.number
                && left.has_content_of(revision)
                && !rollback.has_content_of(revision)
        };
        if self.0.windows(2).any(rolls_it_back) {
            Standing::RolledBack
        } else if revision.was_seen_working {
            Standing::Good
        } else if revision.result != RunResult::Succeeded || revision.is_unproven {
            Standing::Unproven
        } else if self.0.iter().any(|next| next.number.checked_sub(1) == Some(revision.number) && next.found_unready) {
            Standing::NeverReady
        } else {
            Standing::Good
        }
    }

    pub fn is_good(&self, revision: &Revision) -> bool {
        self.standing(revision) == Standing::Good
    }

    /// Where a rollback goes by default, among the revisions with a number below `before`.
    pub fn target(&self, before: Option<u32>) -> Option<Choice<'a>> {
        let latest = *self.0.first()?;
        let mut unfinished = None;
        if latest.is_rollback && !latest.is_finished() {
            // A rollback's own content is that of its target, which may be gone, or may have been the cluster.
            let target = latest.rollback_to.or(latest.back_to).and_then(|number| self.find(number));
            let reason = Reason::Finishes(latest.number);
            unfinished = Some(Choice { revision: target.unwrap_or(latest), since: latest.went_back_to(), reason });
            // Nobody has chosen where one after a failure goes, and that may never have worked.
            if latest.rollback_to.is_some() || target.is_some_and(|target| self.is_good(target)) {
                return unfinished;
            }
        }
        // After a run that stopped halfway, the cluster differs from every revision.
        let is_whole = with_same_content(&self.0).iter().any(|revision| revision.has_made_every_change());
        let differs = |it: &&&Revision| !(is_whole && it.has_content_of(latest));
        let earlier = || self.0[1..].iter().filter(|it| before.is_none_or(|before| it.number < before)).filter(differs);
        let latest_with =
            |standing, reason| Some(Choice::new(earlier().find(|it| self.standing(it) == standing)?, reason));
        latest_with(Standing::Good, Reason::LatestGood)
            .or(unfinished)
            .or_else(|| latest_with(Standing::NeverReady, Reason::NoneIsGood))
    }

    /// The revision that a new sync goes back to if it fails, if that is not the latest one: an earlier run was to go
    /// there, and has not. A set that works, and gets other content, has been mended since.
    pub(super) fn unfinished_target(&self, new: &Revision) -> Option<&'a Revision> {
        let latest = self.0.first().filter(|latest| !latest.is_finished())?;
        let target = self.find(latest.rollback_to.or(latest.back_to)?)?;
        let is_retry = self.0.iter().any(|it| it.number > target.number && !it.is_rollback && it.has_content_of(new));
        (is_retry || new.found_unready).then_some(target)
    }

    /// The revisions that have brought the content which no rollback has taken back, newest first. There are several
    /// if the first did not succeed. One that only applied it again is not among them.
    pub fn in_force(&self) -> &[&'a Revision] {
        let mut rest = &self.0[..];
        while let [rollback, earlier @ ..] = rest
            && rollback.is_rollback
        {
            let has_gone_back = rollback.is_finished() && !rollback.is_partial;
            rest = &earlier[earlier.partition_point(|it| has_gone_back && it.number > rollback.went_back_to())..];
        }
        let same = with_same_content(rest);
        &same[same.iter().rposition(|revision| revision.is_finished()).unwrap_or(0)..]
    }

    /// If the latest revisions are rollbacks: the first of them, and the revision that it left.
    pub(super) fn just_rolled_back(&self) -> Option<(&'a Revision, &'a Revision)> {
        let left = self.0.iter().position(|revision| !revision.is_rollback)?;
        Some((self.0[left.checked_sub(1)?], self.0[left]))
    }

    fn find(&self, number: u32) -> Option<&'a Revision> {
        self.0.iter().copied().find(|revision| revision.number == number)
    }
}

/// The first of them, and those right before it that have its content.
fn with_same_content<'a, 'b>(revisions: &'b [&'a Revision]) -> &'b [&'a Revision] {
    &revisions[..revisions.iter().take_while(|it| it.has_content_of(revisions[0])).count()]
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Oldest first, each as its content and then marks: `!` failed in its wait, `?` was killed, `<N` is a rollback
    /// to N, `^N` one after a failure, `+` was seen working, `-` found the set not ready, `~` is partial and unproven.
    pub fn revisions(text: &str) -> Vec<Revision> {
        let revision = |(word, number): (&str, u32)| {
            let after = |mark: char| word.split_once(mark).and_then(|(_, rest)| rest.get(..1)?.parse().ok());
            let (result, outcomes) = match (word.contains('!'), word.contains('?')) {
                (true, _) => (RunResult::Failed, "d"),
                (_, true) => (RunResult::Interrupted, ""),
                _ => (RunResult::Succeeded, ""),
            };
            Revision {
                number,
                digest: Some(word[..1].into()),
                result,
                outcomes: outcomes.into(),
                is_rollback: word.contains(['<', '^']),
                rollback_to: after('<'),
                back_to: after('^').or(after('*')),
                was_seen_working: word.contains('+'),
                found_unready: word.contains('-'),
                is_partial: word.contains('~'),
                is_unproven: word.contains('~'),
                ..Revision::default()
            }
        };
        Vec::from_iter(text.split(' ').zip(1..).map(revision)).into_iter().rev().collect()
    }

    #[test]
    fn a_rollback_goes_to_the_latest_good_revision_with_other_content() {
        for (history, expected) in [
            ("a", None),
            ("a b", Some(1)),
            ("a b c", Some(2)),
            ("a b b b", Some(1)),
            ("a b! c", Some(1)),
            ("a b!+ c", Some(2)),
            ("a b! c~ d!", Some(1)),
            ("a b c-", Some(1)),
            ("a b+ c-", Some(2)),
            ("a b- c-", Some(2)),
            ("a! b", None),
            ("a b! a?", Some(1)),
            ("a b b?", Some(1)),
            ("a b a<1", None),
            ("a b b a<1", None),
            ("a b c b<2", Some(1)),
            ("a b c b<2 a<1", None),
            ("a b c b<2 c<3", Some(1)),
            ("a b c b<2?", Some(2)),
            ("a b c a<1!", Some(1)),
            ("a b c b<2? b<2", Some(1)),
            ("a b c b<2?+", Some(1)),
            ("a b c! b^2?", Some(2)),
            ("a b c! b^2", Some(1)),
            ("a b! c! x^!", Some(1)),
            ("a! b! c! x^?", Some(4)),
            ("a b c m<2~", Some(2)),
        ] {
            let revisions = revisions(history);
            let target = Timeline(revisions.iter().collect()).target(None);
            assert_eq!(target.map(|choice| choice.revision.number), expected, "{history}");
        }
    }

    #[test]
    fn the_content_in_force_is_that_of_the_run_which_brought_it() {
        for (history, expected) in [
            ("a b", &[2][..]),
            ("a b b b", &[2]),
            ("a b! b? b b", &[4, 3, 2]),
            ("a b c b<2", &[2]),
            ("a b c b<2?", &[3]),
            ("a b c b<2? b<2", &[2]),
            ("a b c m<2~", &[3]),
            ("a b c b<2 c<3", &[3]),
            ("a b! a^1", &[1]),
            ("a b! c! x^", &[2]),
            ("a a<0", &[]),
        ] {
            let revisions = revisions(history);
            let timeline = Timeline(revisions.iter().collect());
            assert_eq!(Vec::from_iter(timeline.in_force().iter().map(|it| it.number)), expected, "{history}");
        }
    }

    /// `*N` marks a sync that was to go back to N if it failed. The last revision is the new one.
    #[test]
    fn a_sync_inherits_the_target_of_a_rollback_that_was_cut_short() {
        for (history, expected) in [
            ("a b*1? b", Some(1)),
            ("a b*1! a^1? b", Some(1)),
            ("a b*1? c-", Some(1)),
            ("a b*1? c", None),
            ("a b*1! a^1 b-", None),
            ("a b? b-", None),
            ("a b a<1? c-", Some(1)),
        ] {
            let revisions = revisions(history);
            let target = Timeline(revisions[1..].iter().collect()).unfinished_target(&revisions[0]);
            assert_eq!(target.map(|revision| revision.number), expected, "{history}");
        }
    }
}
