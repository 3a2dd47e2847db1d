//! The programs that the tests run beside kubeplan, installed on first use.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::install::{self, ARCH, Bundle, KUBERNETES, OS, Release};

const HELM: &str = "4.2.0";
const OLD_HELM: &str = "3.19.0";
const KUSTOMIZE: &str = "5.8.1";
const SOPS_VERSION: &str = "3.13.1";
const AGE: &str = "1.3.1";

/// The folder of etcd, kube-apiserver and kube-controller-manager.
pub static SERVERS: LazyLock<PathBuf> = LazyLock::new(|| match install::variable("KUBEPLAN_SANDBOX_BIN") {
    Some(folder) => std::path::absolute(folder).unwrap(),
    None => Bundle::servers().and_then(|bundle| bundle.install()).expect("cannot install the control plane"),
});

/// The folder of kubectl, Helm and kustomize.
pub static CLIENTS: LazyLock<PathBuf> = LazyLock::new(|| {
    let kustomize = format!("https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv{KUSTOMIZE}");
    let bundle = Bundle {
        folder: install::cache().unwrap().join(format!("clients-{KUBERNETES}-{HELM}-{KUSTOMIZE}")),
        conda_packages: vec![
            format!("kubernetes-client={KUBERNETES}"),
            format!("kubernetes-helm={HELM}"),
            format!("kustomize={KUSTOMIZE}"),
        ],
        releases: vec![
            Release::of_kubernetes("kubectl", KUBERNETES),
            helm(HELM),
            Release {
                program: "kustomize",
                url: format!("{kustomize}/kustomize_v{KUSTOMIZE}_{OS}_{ARCH}.tar.gz"),
                checksums_url: format!("{kustomize}/checksums.txt"),
            },
        ],
    };
    bundle.install().expect("cannot install kubectl, Helm and kustomize")
});

/// The folder of Helm 3.
#[allow(dead_code, reason = "the benchmarks share this file")]
pub static HELM_3: LazyLock<PathBuf> = LazyLock::new(|| {
    let bundle = Bundle {
        folder: install::cache().unwrap().join(format!("helm-{OLD_HELM}")),
        conda_packages: vec![format!("kubernetes-helm={OLD_HELM}")],
        releases: vec![helm(OLD_HELM)],
    };
    bundle.install().expect("cannot install Helm 3")
});

/// The folder of sops and age. The makers of age publish no checksums, so without conda it is the system's.
#[allow(dead_code, reason = "the benchmarks share this file")]
pub static SOPS: LazyLock<PathBuf> = LazyLock::new(|| {
    let release = format!("https://github.com/getsops/sops/releases/download/v{SOPS_VERSION}/sops-v{SOPS_VERSION}");
    let (url, checksums_url) = (format!("{release}.{OS}.{ARCH}"), format!("{release}.checksums.txt"));
    let bundle = Bundle {
        folder: install::cache().unwrap().join(format!("sops-{SOPS_VERSION}-{AGE}")),
        conda_packages: vec![format!("go-sops={SOPS_VERSION}"), format!("age={AGE}")],
        releases: vec![Release { program: "sops", url, checksums_url }],
    };
    bundle.install().expect("cannot install sops and age")
});

pub static HELMFILE: LazyLock<PathBuf> = LazyLock::new(|| from_github("helmfile/helmfile", "helmfile", "1.5.2"));

pub static FLUX: LazyLock<PathBuf> = LazyLock::new(|| from_github("fluxcd/flux2", "flux", "2.8.8"));

/// The folder of a program whose releases have the usual names.
fn from_github(repository: &str, program: &'static str, version: &str) -> PathBuf {
    let release = format!("https://github.com/{repository}/releases/download/v{version}/{program}_{version}");
    let (url, checksums_url) = (format!("{release}_{OS}_{ARCH}.tar.gz"), format!("{release}_checksums.txt"));
    let bundle = Bundle {
        folder: install::cache().unwrap().join(format!("{program}-{version}")),
        conda_packages: vec![format!("{program}={version}")],
        releases: vec![Release { program, url, checksums_url }],
    };
    bundle.install().unwrap_or_else(|error| panic!("cannot install {program}: {error}"))
}

fn helm(version: &str) -> Release {
    let url = format!("https://get.helm.sh/helm-v{version}-{OS}-{ARCH}.tar.gz");
    Release { program: "helm", checksums_url: format!("{url}.sha256sum"), url }
}
