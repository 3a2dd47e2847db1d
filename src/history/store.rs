//! The Secrets that a revision is made of.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::Revision;
use crate::cluster::{Cluster, Mode, Patch, Precondition, Propagation, Write};
use crate::model::kind::CONFIG_MAP;
use crate::model::{ApiError, Code, HISTORY_OF, Live, Problem, Query, Rejection, Resource, SetId, Target};
use crate::sync::{Event, RunContext};

const FORMAT: &str = "kubeplan.dev/format";
const CURRENT_FORMAT: u32 = 1;
/// A label with its number, and on its first Secret an annotation with the [`Revision`].
const REVISION: &str = "kubeplan.dev/revision";
const KEY: &str = "revision.json.gz";
/// A Secret holds up to 1 MiB.
pub const PART_BYTES: usize = 1_000_000;
/// How long a quota may go on counting the revisions that have made room.
const QUOTA_LAG: Duration = Duration::from_secs(5);

/// One revision as a list of metadata shows it.
pub struct Stored {
    pub number: u32,
    pub revision: Result<Revision, Problem>,
    pub(super) secrets: Vec<Live>,
}

/// The revisions that these Secrets make up, newest first.
pub fn assemble(set: &SetId, secrets: impl IntoIterator<Item = Live>) -> Vec<Stored> {
    let mut by_number: BTreeMap<u32, Vec<_>> = BTreeMap::new();
    for secret in secrets.into_iter().filter(|secret| secret.label(HISTORY_OF) == Some(&set.label())) {
        // A copy under another name is somebody's backup.
        if let Some(number) = secret.label(REVISION).and_then(|number| number.parse().ok())
            && secret.id.name.split(".part").any(|start| start.ends_with(&format!(".v{number}")))
            && secret.id.name.starts_with(&name(set, number, 1))
        {
            by_number.entry(number).or_default().push(secret);
        }
    }
    let stored =
        |(number, secrets): (u32, Vec<Live>)| Stored { number, revision: head(set, number, &secrets), secrets };
    by_number.into_iter().rev().map(stored).collect()
}

fn head(set: &SetId, number: u32, secrets: &[Live]) -> Result<Revision, Problem> {
    let first = part(set, number, 1, secrets)?;
    let format = first.annotation(FORMAT).unwrap_or_default();
    if format.parse().is_ok_and(|format: u32| format > CURRENT_FORMAT) {
        let problem =
            damaged(set, number, &format!("it has format {format}, and this kubeplan reads up to {CURRENT_FORMAT}"));
        return Err(problem.hint("upgrade kubeplan"));
    }
    let revision = serde_json::from_str(first.annotation(REVISION).unwrap_or_default()).ok();
    let is_right = |revision: &Revision| revision.number == number;
    revision
        .filter(is_right)
        .ok_or_else(|| damaged(set, number, &format!("the annotation {REVISION} of {} is corrupt", first.id)))
}

fn part<'a>(set: &SetId, number: u32, part: usize, secrets: &'a [Live]) -> Result<&'a Live, Problem> {
    let name = name(set, number, part);
    let missing = || damaged(set, number, &format!("its Secret {}/{name} is missing", set.namespace));
    secrets.iter().find(|secret| secret.id.name == name).ok_or_else(missing)
}

pub fn damaged(set: &SetId, number: u32, reason: &str) -> Problem {
    Problem::new(Code::InvalidRevision, format!("revision {number} of {set} cannot be read: {reason}"))
        .hint("use another revision, or sync the template as it was then; the set itself is not affected")
}

fn name(set: &SetId, number: u32, part: usize) -> String {
    let first = format!("{}.v{number}", set.inventory_name());
    if part == 1 { first } else { format!("{first}.part{part}") }
}

fn target(set: &SetId, name: &str) -> Target {
    Target::new(&Resource::secrets(), Some(&set.namespace), name)
}

/// The Secrets of one revision, with their data.
pub fn query(set: &SetId, number: u32) -> Query {
    Query::new(&Resource::secrets(), Some(&set.namespace))
        .labels(format!("{},{REVISION}={number}", set.history_selector()))
}

/// The data of a revision's Secrets, joined.
pub fn join(set: &SetId, revision: &Revision, secrets: &[Live]) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    for index in 1..=revision.parts {
        let secret = Secret::deserialize(part(set, revision.number, index, secrets)?.body());
        let data = secret.map_err(|_| damaged(set, revision.number, "its data is corrupt"))?.data;
        bytes.append(&mut data.unwrap_or_default().remove(KEY).unwrap_or_default().0);
    }
    Ok(bytes)
}

/// The first Secret goes first, so that a run which is killed here still shows in the history.
pub async fn write(
    cluster: &Cluster,
    set: &SetId,
    revision: &Revision,
    bytes: &[u8],
    owner: &str,
) -> Result<(), ApiError> {
    let create = async |part: usize, bytes: &[u8]| {
        let target = target(set, &name(set, revision.number, part));
        let mut annotations = BTreeMap::from([(FORMAT.into(), CURRENT_FORMAT.to_string())]);
        if part == 1 {
            annotations.insert(REVISION.into(), annotation(revision));
        }
        let metadata = ObjectMeta {
            name: Some(target.id.name.clone()),
            labels: Some([(HISTORY_OF.into(), set.label()), (REVISION.into(), revision.number.to_string())].into()),
            annotations: Some(annotations),
            owner_references: Some(vec![OwnerReference {
                api_version: "v1".into(),
                kind: CONFIG_MAP.name.into(),
                name: set.inventory_name(),
                uid: owner.into(),
                ..OwnerReference::default()
            }]),
            ..ObjectMeta::default()
        };
        let data = Some([(KEY.into(), ByteString(bytes.into()))].into());
        let body = Secret { metadata, type_: Some(REVISION.into()), data, ..Secret::default() };
        let write = Write { metadata_only: true, quiet: true, ..Write::default() };
        let mut created = cluster.create(&target, &body, write).await;
        let deadline = Instant::now() + QUOTA_LAG;
        while created.as_ref().is_err_and(|error| matches!(error.rejection(), Rejection::QuotaExceeded { .. }))
            && Instant::now() < deadline
        {
            sleep(QUOTA_LAG / 50).await;
            created = cluster.create(&target, &body, write).await;
        }
        match created {
            // The answer to an earlier attempt may have been lost.
            Err(error) if error.is_conflict() => {
                let is_this = |secret: Live| part > 1 || secret.annotation(REVISION) == Some(&annotation(revision));
                if cluster.get_metadata(&target).await?.is_some_and(is_this) { Ok(()) } else { Err(error) }
            }
            result => result.map(drop),
        }
    };
    let mut parts = (1..).zip(bytes.chunks(PART_BYTES));
    // A damaged revision that is copied may have no data.
    let Some((number, first)) = parts.next() else { return Ok(()) };
    create(number, first).await?;
    join_all(parts.map(|(number, bytes)| create(number, bytes))).await.into_iter().collect()
}

pub async fn update(cluster: &Cluster, set: &SetId, revision: &Revision) -> Result<(), ApiError> {
    let patch = json!({"metadata": {"annotations": {REVISION: annotation(revision)}}});
    let write = Write { metadata_only: true, quiet: true, ..Write::default() };
    cluster.patch(&target(set, &name(set, revision.number, 1)), Patch::Merge(&patch), write).await.map(drop)
}

fn annotation(revision: &Revision) -> String {
    json!(revision).to_string()
}

pub async fn delete(cluster: &Cluster, set: &SetId, secrets: Vec<&Live>) -> Result<(), ApiError> {
    let targets: Vec<_> = secrets.iter().map(|secret| target(set, &secret.id.name)).collect();
    let mut deletes = Vec::new();
    for (secret, target) in secrets.iter().zip(&targets) {
        let precondition = Precondition::same_object(&secret.meta.uid);
        deletes.push(cluster.delete(target, precondition, Propagation::Background, Mode::Real));
    }
    join_all(deletes).await.into_iter().try_for_each(|result| result.map(drop))
}

/// For a set that has been deleted. The garbage collector does the same a moment later, for a user who may not.
pub async fn erase(context: &RunContext) {
    let cluster = context.cluster.best_effort();
    let set = &context.set;
    let result = match cluster.list(&Query::history(set)).await {
        Ok(secrets) => delete(&cluster, set, assemble(set, secrets).iter().flat_map(|it| &it.secrets).collect()).await,
        Err(error) => Err(error),
    };
    if let Err(error) = result
        && !error.is_forbidden()
        && error != ApiError::Stopped
    {
        let problem = error.problem("delete the set's revisions").hint("the garbage collector deletes them");
        context.emit(Event::Warning(problem));
    }
}
