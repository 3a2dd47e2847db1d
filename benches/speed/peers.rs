//! The peers that only the benchmark needs, installed on first use.

use std::sync::LazyLock;

use serde_json::json;

use crate::cluster::Cluster;
use crate::programs::{FLUX, HELMFILE};

pub fn flux() -> &'static str {
    static PATH: LazyLock<String> = LazyLock::new(|| FLUX.join("flux").display().to_string());
    &PATH
}

pub fn helmfile() -> &'static str {
    static PATH: LazyLock<String> = LazyLock::new(|| HELMFILE.join("helmfile").display().to_string());
    &PATH
}

/// Applies the objects as Flux's controller would, so that `flux diff` finds nothing to change.
pub fn install_as_flux(cluster: &Cluster) {
    let group = "kustomize.toolkit.fluxcd.io";
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("kustomizations.{group}")},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": "Kustomization", "plural": "kustomizations"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    });
    let kustomization = json!({
        "apiVersion": format!("{group}/v1"),
        "kind": "Kustomization",
        "metadata": {"name": "apps", "namespace": "flux-system"},
        "spec": {"interval": "1h", "prune": true, "targetNamespace": "default", "sourceRef": {"kind": "GitRepository", "name": "apps"}},
    });
    cluster.write("flux-crd.yaml", &crd.to_string());
    cluster.write("flux.yaml", &kustomization.to_string());
    cluster.prepare("kubectl", "create -f flux-crd.yaml");
    cluster.prepare("kubectl", "wait --for condition=Established -f flux-crd.yaml");
    cluster.prepare("kubectl", "create namespace flux-system");
    cluster.prepare("kubectl", "create -f flux.yaml");
    let built = cluster
        .prepare(flux(), "build kustomization apps --path chart/templates --kustomization-file flux.yaml --dry-run");
    cluster.write("built.yaml", &built);
    cluster.prepare("kubectl", "apply --server-side --field-manager kustomize-controller -f built.yaml");
}
