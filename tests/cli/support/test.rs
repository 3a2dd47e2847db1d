//! What one test has to itself: a folder, a namespace and an environment.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, Weak};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::programs::{CLIENTS, HELM_3, SERVERS};
use super::sandbox::Sandbox;
use super::{Api, Command, Output, Printed, eventually};

static SHARED: LazyLock<Arc<Sandbox>> = LazyLock::new(|| Arc::new(Sandbox::new()));

/// It dereferences to the [`Api`] of its cluster and namespace.
pub struct Test {
    /// The test's namespace, which is also its context's.
    pub ns: String,
    root: TempDir,
    sandbox: Option<Arc<Sandbox>>,
    api: Option<Api>,
}

impl Test {
    /// A fresh namespace on the sandbox that all tests share.
    pub fn new() -> Self {
        Self::offline().on(SHARED.clone())
    }

    /// A fresh namespace on an empty cluster. It costs several seconds.
    pub fn private() -> Self {
        Self::offline().on(Arc::new(Sandbox::new()))
    }

    /// Like [`Test::private`], with a namespace whose name is the same in every run.
    pub fn private_in(namespace: &str) -> Self {
        Self { ns: namespace.into(), ..Self::offline() }.on(Arc::new(Sandbox::new()))
    }

    /// The same namespace on another cluster, which the tests that need two share while they run.
    pub fn twin(&self) -> Self {
        static SECOND: Mutex<Weak<Sandbox>> = Mutex::new(Weak::new());
        let mut second = SECOND.lock().unwrap();
        let sandbox = second.upgrade().unwrap_or_else(|| Arc::new(Sandbox::new()));
        *second = Arc::downgrade(&sandbox);
        drop(second);
        Self { ns: self.ns.clone(), ..Self::offline() }.on(sandbox)
    }

    /// No cluster and no kubeconfig. `--sandbox` starts a control plane of the test's own.
    pub fn offline() -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(1);
        let root = tempfile::Builder::new().prefix("kubeplan-test-").tempdir().unwrap();
        for folder in ["work", "home"] {
            fs::create_dir(root.path().join(folder)).unwrap();
        }
        Self { ns: format!("test-{:04}", COUNT.fetch_add(1, Ordering::Relaxed)), root, sandbox: None, api: None }
    }

    /// A fresh namespace on a disposable cluster that has a kubelet, for tests marked
    /// `#[ignore = "needs KUBEPLAN_TEST_CLUSTER"]`. That variable is the path of its kubeconfig.
    pub fn with_real_pods() -> Self {
        let kubeconfig = std::env::var_os("KUBEPLAN_TEST_CLUSTER").expect("KUBEPLAN_TEST_CLUSTER is not set");
        let this = Self::offline();
        // The cluster may have served an earlier run.
        Self { ns: format!("{}-{:x}", this.ns, fastrand::u16(..)), ..this }.connect(kubeconfig.as_ref())
    }

    fn on(self, sandbox: Arc<Sandbox>) -> Self {
        let kubeconfig = sandbox.folder().join("kubeconfig");
        Self { sandbox: Some(sandbox), ..self }.connect(&kubeconfig)
    }

    fn connect(mut self, kubeconfig: &Path) -> Self {
        let api = Api::new(kubeconfig, &self.ns);
        api.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}");
        eventually("the namespace has its account", || api.exists("ServiceAccount/default"));
        fs::write(self.kubeconfig(), api.kubeconfig_document().to_string()).unwrap();
        self.api = Some(api);
        self
    }

    /// The test's sandbox, to stop and start again. Only for [`Test::private`].
    pub fn sandbox(&self) -> &Sandbox {
        let sandbox = self.sandbox.as_ref().expect("this test has no sandbox");
        assert_eq!(Arc::strong_count(sandbox), 1, "other tests use this sandbox");
        sandbox
    }

    /// The `KUBEPLAN_SANDBOX_DIR` of the test's commands.
    pub fn sandbox_folder(&self) -> PathBuf {
        self.sandbox.as_ref().map_or_else(|| self.root.path().join("sandbox"), |sandbox| sandbox.folder())
    }

    /// A path in the folder where commands run.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("work").join(name)
    }

    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    /// Writes a file, and the folders above it. Text that starts with a line break loses that and its indentation.
    pub fn write(&self, name: &str, text: impl AsRef<str>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, expand(text.as_ref(), &self.ns)).unwrap();
        path
    }

    /// Writes a shell script that can be run.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let (path, text) = (self.path(name), format!("#!/bin/sh\n{}\n", expand(body, &self.ns)));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        // A file that this process wrote may still be open in another test's fork, and then cannot be run.
        let write = Command::new("/bin/sh", r#"-c 'cat >"$0" && chmod +x "$0"'"#, &self.ns);
        write.arg(&path).env("PATH", "/usr/bin:/bin").stdin(text).run().succeeds();
        path
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Runs kubeplan to its end. The line is split at spaces, except inside quotes.
    #[track_caller]
    pub fn run(&self, line: &str) -> Output {
        self.kubeplan(line).run()
    }

    /// A kubeplan command, to adjust before it is run or spawned.
    pub fn kubeplan(&self, line: &str) -> Command {
        self.program(env!("CARGO_BIN_EXE_kubeplan"), line)
    }

    #[track_caller]
    pub fn kubectl(&self, line: &str) -> Output {
        self.program("kubectl", line).run()
    }

    #[track_caller]
    pub fn helm(&self, line: &str) -> Output {
        self.program("helm", line).run()
    }

    #[track_caller]
    pub fn git(&self, line: &str) -> Printed {
        self.program("git", &format!("-c user.name=test -c user.email=test@example.com {line}")).run().succeeds()
    }

    pub fn commit(&self) {
        self.git("add --all");
        self.git("commit --quiet --message change");
    }

    /// Commits the files so far to `main`, and begins a branch.
    pub fn branch(&self) {
        self.git("init --quiet --initial-branch main");
        self.commit();
        self.git("checkout --quiet -b topic");
    }

    /// Any program, in the test's folder and with nothing of the developer's environment.
    pub fn program(&self, program: &str, line: &str) -> Command {
        let command = Command::new(program, line, &self.ns).current_dir(self.path("")).env("HOME", self.home());
        // The tests on real Pods install nothing.
        if self.api.is_some() && self.sandbox.is_none() {
            return command.kubeconfig(self.kubeconfig());
        }
        let command = command
            .env("PATH", format!("{}:/usr/bin:/bin", CLIENTS.display()))
            .env("KUBEPLAN_SANDBOX_DIR", self.sandbox_folder())
            .env("KUBEPLAN_SANDBOX_BIN", &*SERVERS);
        let command =
            if std::env::var_os("KUBEPLAN_TEST_HELM_3").is_some() { command.path_first(&*HELM_3) } else { command };
        if self.api.is_some() { command.kubeconfig(self.kubeconfig()) } else { command }
    }

    /// The admin's kubeconfig, which commands use unless they are given another.
    pub fn kubeconfig(&self) -> PathBuf {
        self.home().join("kubeconfig")
    }

    /// A copy of the admin's kubeconfig, changed by `edit`.
    pub fn kubeconfig_with(&self, name: &str, edit: impl FnOnce(&mut Value)) -> PathBuf {
        let mut document = self.kubeconfig_document();
        edit(&mut document);
        let path = self.home().join(name);
        fs::write(&path, document.to_string()).unwrap();
        path
    }

    /// The kubeconfig of the new ServiceAccount `name`, whose only permissions are `rules` (a Role's, in YAML) in
    /// the test's namespace.
    pub fn limited_user(&self, name: &str, rules: &str) -> PathBuf {
        let rules: Value = serde_yaml::from_str(&expand(rules, &self.ns)).unwrap();
        self.apply(format!(
            "
            {{apiVersion: v1, kind: ServiceAccount, metadata: {{name: {name}}}}}
            ---
            {{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {{name: {name}}}, rules: {rules}}}
            ---
            apiVersion: rbac.authorization.k8s.io/v1
            kind: RoleBinding
            metadata: {{name: {name}}}
            roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: Role, name: {name}}}
            subjects: [{{kind: ServiceAccount, name: {name}, namespace: $NS}}]
            "
        ));
        let path = format!("/api/v1/namespaces/$NS/serviceaccounts/{name}/token");
        let (status, reply) = self.request("POST", &path, Some(&json!({"spec": {}})));
        assert_eq!(status, 201, "{reply:#}");
        self.kubeconfig_with(&format!("kubeconfig-{name}"), |file| {
            file["users"][0]["user"]["token"] = reply["status"]["token"].clone();
        })
    }
}

impl Deref for Test {
    type Target = Api;

    fn deref(&self) -> &Api {
        self.api.as_ref().expect("this test is offline")
    }
}

/// Fills in `$NS`, and strips the first line break and the indentation of a text that starts with a line break.
pub(super) fn expand(text: &str, ns: &str) -> String {
    let text = text.replace("$NS", ns);
    let Some(block) = text.strip_prefix('\n') else { return text };
    let indents = block.lines().filter_map(|line| line.find(|c| c != ' '));
    let indent = indents.min().unwrap_or(0);
    block.trim_end_matches(' ').split_inclusive('\n').map(|line| dedent(line, indent)).collect()
}

fn dedent(line: &str, indent: usize) -> &str {
    &line[line.bytes().take(indent).take_while(|byte| *byte == b' ').count()..]
}
