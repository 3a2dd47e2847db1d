//! Why a change is made, and what else a reviewer should know of it.

use std::fmt;

use super::words::some_of;
use super::{Cleanup, ObjectId, Owner, ReleaseId, SetId};

/// Any text in it is already masked.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Note {
    // Creates, updates and replaces.
    Adopted(Owner),
    AwaitsRunning,
    AwaitsTerminating,
    /// Why the object cannot be updated in place.
    Immutable(String),
    /// The command that does it.
    GrowClaims(String),
    KeepsClaims,
    KeepsPods,
    ManagedFieldsLost,
    ManagedFieldsRepaired,
    NeverSucceeded,
    /// The field manager, and the fields that it stops co-owning.
    Reclaimed(String, Vec<String>),
    ReplicasLeftToAutoscaler,
    RunsAgain(Rerun),
    Unreadable,
    KindNotServedYet,
    /// In a report of several environments or sets, those that have this change.
    InRuns(Vec<String>),
    DeletesStuckPods,
    /// New Pods get the requests of a Service as soon as they have started.
    HasNoReadinessProbe,
    /// A CRD that a chart of this set brings too.
    SharedWith(SetId),

    // Hooks.
    CleanedUp(Cleanup),
    NotCleanedUp,
    RestoredAfterHook,

    // Prerequisites.
    AdmissionChangesFirst(ObjectId),
    NeedsCreated(ObjectId),
    NeedsDestroyed(Vec<ObjectId>),
    NeedsRevisionsDeleted,
    TakesAddressFrom(ObjectId),
    WebhookRetried(String),

    // Deletes and releases.
    AlreadyTerminating,
    /// The names of the Pods that use it, and are on their way out.
    AwaitsOldPods(Vec<String>),
    /// The workloads that take over from it, or from the Pods that use it.
    AwaitsReady(Vec<ObjectId>),
    /// The groups whose API server is down.
    ApiUnavailable(Vec<String>),
    Cascades(CascadeRisk),
    CascadesToPvcs(Vec<ObjectId>),
    /// What the garbage collector takes, because all its owners go.
    DeletesDependents(Vec<ObjectId>),
    /// What a StatefulSet's retention policy takes.
    DeletesPvcs(Vec<ObjectId>),
    GoesEarly,
    /// Those of a StatefulSet that no Pod uses afterwards.
    LeavesPvcs(Vec<ObjectId>),
    /// The server's words for why it refused a dry run of the delete.
    RefusedForNow(String),
    Released(Release),

    // How far an unfinished step got.
    OldObjectDeleted,
    PassedTo(Owner),
    StillRunning,
    HelmRecord(ReleaseId),
    StillTerminating,

    /// A controller's own account of a write.
    Controller(String),
}

/// Why a Job is deleted and run again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Rerun {
    Always,
    Changed,
    Failed,
}

/// Why a pruned member stays in the cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Release {
    Kept,
    /// Argo CD or Flux does not delete it, for this reason.
    LeftBehind(String),
    /// The annotation of this name may be meant as `keep`.
    UnclearKeep(String),
    HoldsInventory,
    HoldsKept(Vec<ObjectId>),
    HoldsStaying(ObjectId),
    Protected,
    CrdSkipped,
    Disowned,
    /// To this release of Helm's.
    ToHelm(ReleaseId),
    TakenOver(Owner),
    /// A hook left it, and the set of this name has the chart now.
    ChartMoved(String),
    /// The charts of these sets bring the same CRD. It passes to the first.
    Shared(Vec<SetId>),
}

/// Why a rollback leaves an object, or a part of it, as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeptReason {
    HoldsData,
    WouldDeleteData,
    /// A workload that leaves a volume behind reads it.
    SecretOfVolume,
    /// An object that stays names it.
    Referenced,
    SecretKeys,
    Protection,
    Replicas,
    VolumeSpec,
    Crd,
    VersionNotServed,
    Job,
    RunningJob,
    SecretElsewhere,
    SecretFieldsElsewhere,
    /// It needs a secret that was withheld, and is no member now.
    SecretMissing,
    /// It has another made-up value than the target, and is create-only or was left by a hook that does not run.
    WrittenOnce,
    /// The target has a made-up value in it that is no longer in use, and that cannot be restored everywhere.
    MadeUpValue,
    MadeUpFields,
    NotCreatedSince,
    /// The target has it, and it is another set's member now.
    HandedOver,
    /// The rollback of a failed run goes on without it.
    Refused,
}

/// What a step would take with it that is not the set's to lose.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum CascadeRisk {
    /// The groups whose API server is down.
    ApiDown(Vec<String>),
    Foreign(Vec<ObjectId>),
    /// The server's words for why some of its content cannot be listed.
    ListFailed(String),
    NoServedVersion,
}

impl KeptReason {
    /// Whether the object goes on naming what it names now.
    pub fn leaves_references(self) -> bool {
        !matches!(self, Self::Protection | Self::Replicas | Self::SecretFieldsElsewhere | Self::MadeUpFields)
    }
}

impl Note {
    /// The objects that controllers delete because of the change.
    pub fn deleted(&self) -> &[ObjectId] {
        match self {
            Self::Cascades(CascadeRisk::Foreign(ids))
            | Self::CascadesToPvcs(ids)
            | Self::DeletesDependents(ids)
            | Self::DeletesPvcs(ids) => ids,
            _ => &[],
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Adopted(owner) => write!(f, "adopted from {owner}"),
            Self::SharedWith(set) => write!(f, "is shared with the set {set}, whose chart brings it too"),
            Self::AwaitsRunning => f.write_str("its last run has not finished, and is awaited first"),
            Self::AwaitsTerminating => f.write_str("an object of this name is terminating, and is awaited first"),
            Self::Immutable(text) | Self::Controller(text) => f.write_str(text),
            Self::GrowClaims(command) => write!(f, "to grow them, if their StorageClass allows it: {command}"),
            Self::KeepsClaims => {
                f.write_str("its existing PVCs keep their size and class; only new claims follow the template")
            }
            Self::KeepsPods => f.write_str("its Pods are not deleted with it, and the new StatefulSet adopts them"),
            Self::ManagedFieldsLost => {
                f.write_str("its managedFields entry for kubeplan was lost, and is written again")
            }
            Self::ManagedFieldsRepaired => {
                f.write_str("its managedFields name a version that its CRD no longer has, and are repaired")
            }
            Self::Reclaimed(manager, fields) => write!(f, "{manager} stops co-owning {}", some_of(fields)),
            Self::NeverSucceeded => f.write_str("no earlier run of it was seen to succeed"),
            Self::ReplicasLeftToAutoscaler => f.write_str("spec.replicas is left to its autoscaler"),
            Self::RunsAgain(reason) => write!(f, "runs again, since {reason}"),
            Self::Unreadable => f.write_str("this user may not read it: it may be new, changed or unchanged"),
            Self::KindNotServedYet => f.write_str("the cluster does not serve its kind; an earlier hook Job may install it"),
            Self::InRuns(names) => write!(f, "in {}", names.join(", ")),
            Self::DeletesStuckPods => f.write_str(
                "its Pods that are not ready and have another template are deleted, since Kubernetes would wait for them",
            ),
            Self::CleanedUp(Cleanup { on_success, on_failure }) => f.write_str(match (on_success, on_failure) {
                (true, true) => "it is deleted afterwards, even if it fails",
                (true, false) => "it is deleted afterwards",
                _ => "it is deleted if it fails",
            }),
            Self::NotCleanedUp => {
                f.write_str("it stays in spite of its delete policy, since it holds data, is kept or is not awaited")
            }
            Self::RestoredAfterHook => f.write_str("a hook of the same name overwrites it, so it is applied again"),
            Self::AdmissionChangesFirst(id) => write!(f, "{id} refuses it as things stand, and is changed first"),
            Self::NeedsCreated(id) => write!(f, "needs {id}, which is created first"),
            Self::NeedsDestroyed(ids) => write!(f, "needs {} destroyed first", some_of(ids)),
            Self::NeedsRevisionsDeleted => {
                f.write_str("the quota of Secrets is used up, so the set's oldest revisions are deleted first")
            }
            Self::TakesAddressFrom(id) => write!(f, "takes over a port or address from {id}"),
            Self::WebhookRetried(name) => {
                write!(f, "webhook {name} does not answer; the write is retried until it does")
            }
            Self::AlreadyTerminating => f.write_str("it is terminating already, and is awaited"),
            Self::AwaitsOldPods(names) => write!(f, "goes when its old Pods have gone: {}", some_of(names)),
            Self::AwaitsReady(ids) => write!(f, "goes when the Pods of {} are ready", some_of(ids)),
            Self::HasNoReadinessProbe => f.write_str("its new Pods have no readiness probe, so requests may be dropped"),
            Self::ApiUnavailable(groups) => {
                write!(f, "the API server of {} does not answer, and the delete waits for it", some_of(groups))
            }
            Self::Cascades(risk) => risk.fmt(f),
            Self::CascadesToPvcs(ids) => write!(f, "also deletes the PVCs of our StatefulSets: {}", all_of(ids)),
            Self::DeletesDependents(ids) => write!(f, "also deletes what it owns: {}", all_of(ids)),
            Self::DeletesPvcs(ids) => write!(f, "also deletes, by its PVC retention policy: {}", all_of(ids)),
            Self::LeavesPvcs(ids) => write!(f, "leaves behind, in the cluster: {}", all_of(ids)),
            Self::GoesEarly => f.write_str("goes early, since it blocks another change"),
            Self::RefusedForNow(text) => write!(f, "as things stand the server refuses this: {text}"),
            Self::Released(reason) => write!(f, "stays in the cluster: {reason}"),
            Self::OldObjectDeleted => f.write_str("the old object is deleted, and the new one is not created"),
            Self::PassedTo(owner) => write!(f, "since the plan was made it has passed to {owner}"),
            Self::HelmRecord(release) => write!(f, "it is a record of Helm's release {release}"),
            Self::StillRunning => f.write_str("it has started, and was not seen to succeed"),
            Self::StillTerminating => f.write_str("it is deleted, and still terminating"),
        }
    }
}

impl fmt::Display for Rerun {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Always => "it runs on every sync",
            Self::Changed => "it changed",
            Self::Failed => "it failed",
        })
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Kept => f.write_str("it is marked to be kept"),
            Self::LeftBehind(reason) => write!(f, "it is left behind, since {reason}"),
            Self::UnclearKeep(key) => write!(f, "its annotation {key} is unclear, and is taken to mean keep"),
            Self::Shared(sets) => write!(f, "other sets share it: {}", some_of(sets)),
            Self::HoldsInventory => f.write_str("it holds the inventory of this set"),
            Self::HoldsKept(ids) => write!(f, "it holds {}, which is kept", some_of(ids)),
            Self::ChartMoved(set) => write!(f, "a hook left it, and its chart has moved to the set {set}"),
            Self::HoldsStaying(id) => write!(f, "deleting it would delete {id}, which stays"),
            Self::TakenOver(owner) => write!(f, "{owner} has taken it over"),
            Self::CrdSkipped => f.write_str("its chart has `crds: skip`"),
            Self::Disowned => f.write_str("the set is forgotten"),
            Self::ToHelm(release) => write!(f, "it passes to Helm's release {release}"),
            Self::Protected => f.write_str("Kubernetes does not let it be deleted"),
        }
    }
}

impl fmt::Display for KeptReason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::HoldsData => "a rollback deletes no PVC, PV, Namespace or CRD",
            Self::WouldDeleteData => "going back would delete a PVC, PV, Namespace or CRD with it",
            Self::SecretOfVolume => "it may hold the password of a volume that stays",
            Self::Replicas => "fewer replicas would delete PVCs; only their number stays",
            Self::VolumeSpec => "a rollback changes only the metadata of a PVC or PV",
            Self::Crd => "a rollback reverts no CRD",
            Self::VersionNotServed => "its CRD no longer serves the earlier apiVersion",
            Self::Job => "a rollback runs no Job again",
            Self::RunningJob => "a rollback stops no Job that is running",
            Self::SecretElsewhere => "revisions hold no secret of another namespace",
            Self::SecretFieldsElsewhere => "revisions hold no secret of another namespace; only the secret fields stay",
            Self::SecretMissing => "revisions hold no secret of another namespace; a sync of the template creates it",
            Self::WrittenOnce => "it is written only once, so it keeps its made-up value",
            Self::MadeUpValue => "its made-up value may have to agree with an object that stays",
            Self::MadeUpFields => {
                "its made-up value may have to agree with an object that stays; only those fields stay"
            }
            Self::NotCreatedSince => {
                "a rollback deletes only what the set has created, not what it adopted or hands over"
            }
            Self::HandedOver => "another set has taken it over",
            Self::Referenced => "an object that stays refers to it",
            Self::SecretKeys => "what stays may need the keys that it has gained; only those stay",
            Self::Protection => "a rollback lifts no protection; only `keep` and the PVC retention policy stay",
            Self::Refused => "going back is refused",
        })
    }
}

impl fmt::Display for CascadeRisk {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const UNKNOWN: &str = "may also delete what is not ours, which cannot be checked";
        match self {
            Self::ApiDown(groups) => write!(f, "{UNKNOWN}: the API server of {} does not answer", some_of(groups)),
            Self::Foreign(ids) => write!(f, "also deletes what is not ours: {}", some_of(ids)),
            Self::ListFailed(reason) => write!(f, "{UNKNOWN}: {reason}"),
            Self::NoServedVersion => write!(f, "{UNKNOWN}: it serves no version, so its instances cannot be listed"),
        }
    }
}

/// What is lost is named in full, however much it is.
fn all_of(ids: &[ObjectId]) -> String {
    ids.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
