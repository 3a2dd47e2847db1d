//! Makes the revision of a run that is about to write.

use std::collections::BTreeSet;

use tokio::task::spawn_blocking;

use super::revision::Chart;
use super::store::PART_BYTES;
use super::{Content, History, Provenance, Revision, Standing, Timeline};
use crate::model::{Change, Code, Live, ObjectId, Outcome, Problem, SetId};
use crate::plan::{Inputs, applied_template, is_ready};
use crate::sync::{Entry, Fault, RunContext};

pub struct Draft<'a> {
    pub provenance: &'a Provenance,
    pub history: &'a History,
    /// The run has `--rollback-on-failure`.
    pub may_be_undone: bool,
}

impl Draft<'_> {
    /// With its content, encoded. `old_name` is that of a set which it takes the place of.
    pub async fn revision(
        &self,
        context: &RunContext,
        entry: &Entry<'_>,
        old_name: Option<SetId>,
    ) -> Result<Option<(Revision, Vec<u8>)>, Fault> {
        let history = self.history;
        let Some(number) = history.stored.first().map_or(0, |latest| latest.number).checked_add(1) else {
            return Ok(None);
        };
        let Entry { inputs, plan, summary, .. } = *entry;
        let mut changes = entry.changes.clone();
        for change in &mut changes {
            change.outcome = Outcome::Planned;
        }
        let mut revision = Revision { number, summary, ..self.provenance.revision.clone() };
        revision.note_jobs(&changes);
        revision.is_first_install = inputs.observed.members().next().is_none() && old_name.is_none();
        revision.is_partial = inputs.options.is_partial();
        revision.time = jiff::Timestamp::from_second(context.cluster.now().as_second()).unwrap_or_default();
        revision.message = revision.message.map(|message| context.secrets.scrub(&message));
        let mut rendered = applied_template(inputs);
        // A member that a partial sync finds missing, and leaves so, still belongs to the set.
        let absent = BTreeSet::from_iter(inputs.desired().absent());
        if revision.is_partial
            && !absent.is_empty()
            && let Some(latest) = history.latest()
            && let Some(earlier) = history.read_unless_damaged(context, latest).await?
        {
            let missing = Vec::from_iter(earlier.objects().filter(|it| absent.contains(&it.id())).cloned());
            revision.is_unproven = !missing.is_empty();
            rendered.manifests.extend(missing);
        }
        for release in &rendered.releases {
            let chart = |chart: &_| Chart { release: release.id.clone(), chart: Clone::clone(chart) };
            revision.charts.extend(release.charts.iter().map(chart));
        }
        let is_renamed =
            |change: &&Change| change.adopted_from().zip(old_name.as_ref()).is_some_and(|(a, b)| a.name == b.name);
        let adopted = changes.iter().filter(|change| change.adopted_from().is_some() && !is_renamed(change));
        let not_own: BTreeSet<ObjectId> =
            adopted.map(|it| &it.id).chain(plan.handed_over.iter().map(|(id, _)| id)).cloned().collect();
        let records = plan.inventory_after.releases.iter();
        let not_installed = records.filter(|(_, record)| !record.installed).map(|(key, _)| key.clone()).collect();
        let variables = self.provenance.variables.clone();
        let owned = context.clone();
        let describing = spawn_blocking(move || {
            let mut content = Content::of_objects(rendered, &owned).with_changes(changes, variables, &owned);
            content.not_installed = not_installed;
            content.not_own = not_own;
            (content.digest(), content)
        });
        let needs_look = self.may_be_undone || history.latest().is_some_and(|latest| !latest.was_seen_working);
        revision.found_unready = needs_look && !inputs.observed.is_ready();
        let (digest, mut content) = describing.await.map_err(system_error)?;
        if revision.is_partial || revision.digest.is_none() {
            revision.set_digest(digest, content.changes_more_than_its_digest());
        }
        self.place_in_history(&mut revision, entry);

        // The revisions between this one and where a rollback would go may expire before it.
        let timeline = Timeline([&revision].into_iter().chain(history.revisions()).collect());
        if let (Some(latest), Some(target)) = (history.latest(), timeline.target(None))
            && latest.number > target.since
            && let Some(earlier) = history.read_unless_damaged(context, latest).await?
        {
            content.earlier.extend(earlier.arrivals(latest.number).filter(|it| it.revision > target.since));
        }
        let bytes = spawn_blocking(move || content.encode()).await.map_err(system_error)?.map_err(system_error)?;
        revision.parts = bytes.len().div_ceil(PART_BYTES);
        Ok(Some((revision, bytes)))
    }

    /// Notes what follows for a new revision from the one before it.
    fn place_in_history(&self, revision: &mut Revision, entry: &Entry) {
        let history = self.history;
        let Inputs { observed, options, .. } = entry.inputs;
        let is_recorded = observed.inventory.as_ref().is_none_or(|it| !it.is_unrecorded());
        let latest = if is_recorded { history.latest() } else { None };
        // As it stands once this run has seen the set, and before it is rolled back.
        let seen = Revision { number: revision.number, found_unready: revision.found_unready, ..Revision::default() };
        let timeline = Timeline([&seen].into_iter().chain(history.revisions()).collect());
        let standing = latest.map(|latest| timeline.standing(latest));
        if revision.is_partial && standing != Some(Standing::Good) {
            let mut left_alone = entry.plan.members.values().filter(|member| member.is_held).map(|it| &it.live);
            // What `--no-prune` leaves is on its way out, and has only to work. So has a set with no history.
            let may_be_seen = options.only.is_empty() || history.stored.is_empty();
            let is_seen = |live: &Option<Live>| may_be_seen && live.iter().all(|live| is_ready(live, observed.read_at));
            revision.is_unproven |= !left_alone.all(is_seen);
        }
        if self.may_be_undone && is_recorded {
            let usable = if matches!(standing, Some(Standing::Good | Standing::NeverReady)) { latest } else { None };
            revision.back_to = history.timeline().unfinished_target(revision).or(usable).map(|it| it.number);
        }
    }
}

fn system_error(error: impl ToString) -> Problem {
    Problem::new(Code::SystemError, error.to_string())
}
