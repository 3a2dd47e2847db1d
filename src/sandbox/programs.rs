//! Finds the servers' programs, and installs them if need be.

use std::path::{Path, PathBuf};

use super::folder::{Say, disk_full, failed, is_disk_full};
use super::install::{self, Bundle};
use crate::model::{Code, Problem};

pub struct Programs {
    pub etcd: PathBuf,
    pub api_server: PathBuf,
    pub controllers: PathBuf,
}

impl Programs {
    fn find(locate: impl Fn(&str) -> Option<PathBuf>) -> Result<Self, &'static str> {
        let find = |name| locate(name).ok_or(name);
        Ok(Self {
            etcd: find("etcd")?,
            api_server: find("kube-apiserver")?,
            controllers: find("kube-controller-manager")?,
        })
    }

    fn in_folder(folder: &Path) -> Result<Self, Problem> {
        Self::find(|name| install::executable(&folder.join(name))).map_err(|name| {
            failed(format!("{} holds no program named {name}", folder.display()))
                .hint("the sandbox needs etcd, kube-apiserver and kube-controller-manager")
        })
    }
}

pub async fn find_or_install(say: Say<'_>) -> Result<Programs, Problem> {
    if let Some(folder) = install::variable("KUBEPLAN_SANDBOX_BIN") {
        return Programs::in_folder(Path::new(&folder));
    }
    if install::variable(install::VERSION_VARIABLE).is_none()
        && let Ok(programs) = Programs::find(install::on_path)
    {
        return Ok(programs);
    }
    let bundle = Bundle::servers().map_err(|error| failed(error.to_string()))?;
    if !bundle.is_installed() {
        say(&format!("installing the sandbox's programs, once, into {}", bundle.folder.display()));
    }
    let folder = bundle.folder.clone();
    let installed = tokio::task::spawn_blocking(move || bundle.install()).await;
    let bin = installed.unwrap_or_else(|error| Err(error.into())).map_err(|error| {
        let what = "cannot install the sandbox's programs";
        if is_disk_full(&folder, &error.to_string()) {
            return disk_full(Code::SandboxFailed, what, &folder, "XDG_CACHE_HOME");
        }
        failed(format!("{what}: {error}")).hint(
            "try again, or set KUBEPLAN_SANDBOX_BIN to a folder with etcd, kube-apiserver and kube-controller-manager",
        )
    })?;
    Programs::in_folder(&bin)
}
