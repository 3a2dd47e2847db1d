//! Runs the user's helmfile with a stand-in for Helm, which shows exactly what each release would be given.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::model::{Problem, Secrets};
use crate::template::program::{self, Failure};
use crate::template::temp_folder::{TempFolder, unusable};
use crate::template::{self, Options};

const SCRIPT: &str = include_str!("stand_in.sh");

pub struct Workspace {
    /// What helmfile writes has secrets, so it stays in memory if it can.
    files: TempFolder,
    /// The stand-in is on a disk, since the file system in memory may forbid programs.
    programs: TempFolder,
}

/// One call of the stand-in.
pub struct Call {
    /// Where it was run.
    folder: PathBuf,
    pub arguments: Vec<String>,
    /// The folder in which it has left what it has decrypted, or the patches that it was given.
    pub notes: PathBuf,
}

impl Workspace {
    pub fn new() -> Result<Self, Problem> {
        let files = TempFolder::in_memory().or_else(|_| TempFolder::new())?;
        let this = Self { files, programs: TempFolder::new()? };
        this.furnish().map_err(unusable)?;
        Ok(this)
    }

    fn furnish(&self) -> io::Result<()> {
        for folder in ["calls", "temp", "plugins/secrets"] {
            fs::create_dir_all(self.path(folder))?;
        }
        // helmfile looks for this plugin, and decrypts the secrets of an environment with the Helm on the PATH.
        let plugin = "{name: secrets, version: 4.6.0, command: sh $HELM_PLUGIN_DIR/helm secrets}";
        fs::write(self.path("plugins/secrets/helm"), SCRIPT)?;
        fs::write(self.path("plugins/secrets/plugin.yaml"), plugin)?;
        let script = self.programs.path().join("helm");
        fs::write(&script, SCRIPT)?;
        fs::set_permissions(&script, Permissions::from_mode(0o700))?;
        symlink("helm", self.programs.path().join("kustomize"))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.files.path().join(name)
    }

    /// What helmfile prints, and the calls that it has made.
    pub fn run(&self, arguments: &[OsString]) -> (Result<Vec<u8>, Failure>, Vec<Call>) {
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        let temp = text(self.path("temp"));
        let environment = [
            ("KUBEPLAN_CALLS", &*text(self.path("calls"))),
            ("KUBEPLAN_HELM_PLUGINS", &*std::env::var("HELM_PLUGINS").unwrap_or_default()),
            ("HELM_PLUGINS", &*text(self.path("plugins"))),
            // The charts that the stand-in makes up must not get into helmfile's own cache.
            ("HELMFILE_CACHE_HOME", &*text(self.path("cache"))),
            ("HELMFILE_TEMPDIR", &temp),
            ("TMPDIR", &temp),
            ("HELMFILE_UPGRADE_NOTICE_DISABLED", "true"),
        ];
        let own = [("helm-binary", "helm"), ("kustomize-binary", "kustomize")];
        let own = own.map(|(flag, name)| program::flag(flag, self.programs.path().join(name)));
        let all = [&own[..], &["--no-color".into(), "--quiet".into()], arguments].concat();
        let output = program::run_with("helmfile", &all, &environment, "", &Secrets::default());
        (output, self.take_calls())
    }

    /// The arguments that make helmfile render each release. It does not give Helm the context, except in this way.
    pub fn template(&self) -> Vec<OsString> {
        let mut arguments = Vec::from(["template", "--skip-deps", "--skip-cleanup"].map(OsString::from));
        let folder = r#"{{ .OutputDir }}/context-{{ printf "%x" .Release.KubeContext }}"#;
        arguments
            .extend([program::flag("output-dir", self.path("calls")), program::flag("output-dir-template", folder)]);
        arguments
    }

    pub fn knows_flag(&self, flag: &str) -> bool {
        self.run(&["--help".into()]).0.is_ok_and(|help| String::from_utf8_lossy(&help).contains(flag))
    }

    /// In their order.
    fn take_calls(&self) -> Vec<Call> {
        let mut calls = Vec::new();
        for notes in fs::read_to_string(self.path("calls/order")).unwrap_or_default().lines().map(PathBuf::from) {
            let Ok(bytes) = fs::read(notes.join("arguments")) else { continue };
            let _ = fs::remove_file(notes.join("arguments"));
            let text = String::from_utf8_lossy(&bytes);
            let mut words = text.split_terminator('\0');
            let folder = words.next().unwrap_or_default().into();
            calls.push(Call { folder, arguments: words.map(String::from).collect(), notes });
        }
        calls
    }
}

impl Call {
    pub fn is(&self, command: &str) -> bool {
        self.word(0) == command
    }

    pub fn word(&self, index: usize) -> &str {
        self.arguments.get(index).map_or("", String::as_str)
    }

    /// The values of a flag, in their order.
    pub fn all<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.arguments.windows(2).filter(move |pair| pair[0] == flag).map(|pair| pair[1].as_str())
    }

    pub fn one<'a>(&'a self, flag: &'a str) -> Option<&'a str> {
        self.all(flag).last().filter(|value| !value.is_empty())
    }

    /// Whether it renders a release whose own `kubeContext` is this.
    pub fn renders_for(&self, context: &str) -> bool {
        let digits = String::from_iter(context.bytes().map(|byte| format!("{byte:02x}")));
        self.one("--output-dir").is_some_and(|folder| folder.ends_with(&format!("/context-{digits}")))
    }

    pub fn path(&self, written: &str) -> PathBuf {
        self.folder.join(written)
    }
}

/// The documents of a values file that Helm would read.
pub fn read_values(path: &Path, options: &Options) -> Result<Vec<Value>, Problem> {
    let mut documents = template::read_documents(path, &options.budget)?;
    // Helm 3 reads only the first, and Helm 4 merges them all.
    if documents.len() > 1 && matches!(options.charts.major_version(), Ok(3)) {
        documents.truncate(1);
    }
    documents.retain(Value::is_object);
    Ok(documents)
}
