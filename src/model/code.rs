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
    DeniedEffect,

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
    Deprecated,
    DuplicateObject,
    LimitExceeded,
    SecretExposed,
    ProgramFailed,
    DecryptionFailed,
    Ciphertext,
    UnresolvedReference,
    ChecksumMismatch,
    NotLocked,
    InvalidLockFile,
    NotCached,
    BaseUnavailable,
    UnsupportedHook,
    IgnoredSetting,
    UnknownUnit,
    UnstableChart,
    InvalidPlanFile,

    // The plan.
    UnknownKind,
    NamespaceMissing,
    UnmetDependency,
    DependencyCycle,
    AddressConflict,
    InvalidInventory,
    InvalidRevision,
    NotFound,
    Unchecked,
    NotAMember,
    HelmReleaseRemains,
    ControllerRemains,
    TakenOver,
    NotPruned,
    OwnAccess,
    HooksSkipped,
    ManualEdit,
    DiffersFromNew,
    LeftStack,
    OtherStack,

    // The cluster.
    InvalidKubeconfig,
    DuplicateCluster,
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
    HistoryNotRecorded,

    // Reconciles.
    InvalidSetting,
    UnusableCrd,
    CannotReconcile,
    NotSettled,

    // This machine.
    SandboxFailed,
    SystemError,
}

#[cfg(test)]
mod tests {
    use std::fs;

    use clap::ValueEnum;

    use super::*;

    /// The first column of the tables under a heading of `docs/output.md`, up to the next heading of that level.
    fn documented(heading: &str) -> Vec<&'static str> {
        let (level, _) = heading.split_once(' ').unwrap();
        let (_, rest) = include_str!("../../docs/output.md").split_once(&format!("\n{heading}\n")).unwrap();
        let section = rest.split(&format!("\n{level} ")).next().unwrap();
        section.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect()
    }

    #[test]
    fn the_docs_list_exactly_the_codes_that_exist() {
        assert_eq!(serde_json::json!(documented("## Codes")), serde_json::json!(Code::value_variants()));
    }

    #[test]
    fn each_guard_has_the_file_that_its_code_names() {
        let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/plan/guards")).unwrap();
        let mut files: Vec<_> = folder.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        let mut expected: Vec<_> = documented("### Guards").iter().map(|code| code.replace('-', "_") + ".rs").collect();
        expected.push("mod.rs".into());
        files.sort();
        expected.sort();
        assert_eq!(files, expected);
    }
}
