//! The stable name of each sort of error and warning. `docs/output.md` explains them, and a released one never changes.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    // Guards, each with a file of this name in `plan/guards/`.
    ForeignObject,
    ImmutableField,
    CascadeDelete,
    PvcInUse,
    GarbageCollection,
    MaxDeletes,
    StalePlan,
    EmptyTemplate,

    // The input.
    Usage,
    UnreadableFile,
    InvalidYaml,
    AmbiguousInput,
    InvalidTemplate,
    InvalidVariable,
    InvalidExpression,
    InvalidPatch,
    InvalidObject,
    InvalidAnnotation,
    DuplicateObject,
    LimitExceeded,
    SecretExposed,
    ProgramFailed,
    UnsupportedHook,
    UnstableChart,
    InvalidPlanFile,

    // The plan.
    UnknownKind,
    NamespaceMissing,
    UnmetDependency,
    DependencyCycle,
    AddressConflict,
    InvalidInventory,
    NotFound,
    Unchecked,
    NotAMember,
    HelmReleaseRemains,

    // The cluster.
    InvalidKubeconfig,
    LoginFailed,
    Unreachable,
    ApiUnavailable,
    WebhookUnavailable,
    ServerError,
    Unauthorized,
    Forbidden,
    AdmissionDenied,
    QuotaExceeded,
    Rejected,
    ServerWarning,

    // The run.
    NotConfirmed,
    Interrupted,
    LockHeld,
    LockLost,
    ObjectChanged,
    NotReady,
    ObjectFailed,
    DeleteStuck,
    FinalizerRemoved,

    // Reconciles.
    InvalidSetting,
    UnusableCrd,
    CannotReconcile,
    NotSettled,

    // This machine.
    SandboxFailed,
    SystemError,
}
