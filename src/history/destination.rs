//! Where a rollback goes, with all that it needs from the history.

use std::collections::BTreeSet;

use super::{Choice, Content, History, Provenance, Reason, Revision, Standing};
use crate::model::{Code, ObjectId, Problem, Problems, Rendered};
use crate::plan::{Inventory, Rollback};
use crate::sync::{Fault, RunContext};

/// What a plan says of it first.
#[derive(Clone, Debug)]
pub struct Destination {
    pub revision: Revision,
    pub reason: Reason,
    /// The later revisions with other content than the present one, and why none of them is the target.
    pub passed_over: Vec<(u32, Standing)>,
}

pub struct WayBack {
    pub destination: Destination,
    pub rendered: Rendered,
    pub rollback: Rollback,
    pub provenance: Provenance,
    /// Those that were started since, oldest first.
    pub jobs: Vec<String>,
}

impl History {
    /// Where a rollback with no `--to` goes, among the revisions with a number below `before`.
    pub fn default_target(&self, inventory: Option<&Inventory>, before: Option<u32>) -> Result<Choice<'_>, Problems> {
        if let Some(latest) = self.stored.first()
            && inventory.is_some_and(Inventory::is_unrecorded)
        {
            let number = latest.number;
            let message =
                format!("a run that could not record a revision has changed {} since revision {number}", self.set);
            let hint = "the `history` command shows the revisions: name one with --to, or sync the template as it was";
            return Err(Problem::new(Code::HistoryNotRecorded, message).hint(hint).into());
        }
        let choice = self.timeline().target(before);
        // One that is damaged may be the right one, or say that this one is not.
        let later = self.stored.iter().filter(|it| choice.is_none_or(|choice| it.number > choice.revision.number));
        if let Some(damage) = later.filter_map(|stored| stored.revision.as_ref().err()).take(2).last() {
            return Err(damage.clone().into());
        }
        Ok(choice.ok_or_else(|| self.not_found("good revision that differs from the present one"))?)
    }

    pub async fn way_back(&self, context: &RunContext, choice: Choice<'_>) -> Result<WayBack, Fault> {
        let Choice { revision, since, reason } = choice;
        let (content, (created, made_up)) = tokio::try_join!(
            self.read(&context.cluster, revision, &context.registry),
            self.created_since(context, since)
        )?;
        let Content { variables, rendered, not_installed, .. } = content;
        let timeline = self.timeline();
        let later = Vec::from_iter(self.revisions().filter(|it| it.number > since));
        let mut passed_over = Vec::new();
        if matches!(reason, Reason::LatestGood | Reason::NoneIsGood) {
            let others = later.iter().filter(|it| !it.has_content_of(later[0]) && !timeline.is_good(it));
            passed_over.extend(others.map(|it| (it.number, timeline.standing(it))));
        }
        let mut jobs = Vec::new();
        for revision in later.iter().rev() {
            jobs.extend(revision.jobs.iter().map(|job| format!("{job} (revision {})", revision.number)));
        }
        let mut provenance = Provenance::of_rollback(revision, variables);
        provenance.revision.rollback_to = Some(since);
        let destination = Destination { revision: revision.clone(), reason, passed_over };
        Ok(WayBack {
            destination,
            rendered,
            rollback: Rollback::ToRevision { not_installed, created, made_up },
            provenance,
            jobs,
        })
    }

    /// The objects, and what the charts of the later revisions have made up.
    async fn created_since(
        &self,
        context: &RunContext,
        number: u32,
    ) -> Result<(BTreeSet<ObjectId>, BTreeSet<String>), Fault> {
        let mut made_up = BTreeSet::new();
        let mut arrivals = Vec::new();
        for revision in self.revisions().filter(|revision| revision.number > number) {
            // What a damaged one has created is unknown, and so stays.
            if let Some(content) = self.read_unless_damaged(context, revision).await? {
                arrivals.extend(content.arrivals(revision.number).filter(|it| it.revision > number));
                made_up.extend(content.rendered.releases.into_iter().flat_map(|it| it.made_up_values.texts));
            }
        }
        arrivals.sort_by_key(|arrival| (arrival.revision, !arrival.is_created));
        let mut created = BTreeSet::new();
        for arrival in arrivals {
            if arrival.is_created {
                created.insert(arrival.object);
            } else {
                created.remove(&arrival.object);
            }
        }
        Ok((created, made_up))
    }
}
