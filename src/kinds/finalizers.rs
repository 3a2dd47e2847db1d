//! Whose a finalizer is.

use crate::model::Live;

/// Kubernetes' own finalizers guard data or dependents, so they are never forced.
pub fn is_kubernetes_own(finalizer: &str) -> bool {
    let domain = finalizer.split('/').next().unwrap_or_default();
    matches!(
        domain,
        "kubernetes" | "foregroundDeletion" | "orphan" | "kubernetes.io" | "networking.k8s.io" | "resource.k8s.io"
    ) || domain.ends_with(".kubernetes.io")
        || domain == "customresourcecleanup.apiextensions.k8s.io"
}

/// The finalizers that wait for some other controller. `--force-finalizers` removes these.
pub fn third_party(live: &Live) -> Vec<&str> {
    live.meta.finalizers.iter().map(String::as_str).filter(|finalizer| !is_kubernetes_own(finalizer)).collect()
}
