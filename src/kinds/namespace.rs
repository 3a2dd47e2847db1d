//! Namespaces, and what Kubernetes puts in them.

use crate::model::kind::{CONFIG_MAP, OPENSHIFT_ROLE_BINDING, ROLE_BINDING, SECRET, SERVICE_ACCOUNT};
use crate::model::{Discovery, Live, ObjectId, Owner, Tool};

/// Every cluster has it, so it is where an object is tried whose own namespace does not exist yet.
pub const DEFAULT: &str = "default";

const OPENSHIFT_ACCOUNTS: [&str; 3] = ["default", "builder", "deployer"];
const OPENSHIFT_BINDINGS: [&str; 3] = ["system:deployers", "system:image-builders", "system:image-pullers"];

/// Whether controllers make this object in every namespace, and no tool has taken it over since.
pub fn is_in_every_namespace(live: &Live, discovery: &Discovery) -> bool {
    let owner = Owner::of(live);
    let name = live.id.name.as_str();
    // Elsewhere, `builder` and `deployer` are names that people choose.
    let on_openshift = owner.name.starts_with("openshift") || discovery.groups.contains(OPENSHIFT_ROLE_BINDING.group);
    owner.tool == Tool::Unknown
        && match live.id.kind.to_ref() {
            SERVICE_ACCOUNT => name == "default" || on_openshift && OPENSHIFT_ACCOUNTS.contains(&name),
            CONFIG_MAP => matches!(name, "kube-root-ca.crt" | "openshift-service-ca.crt" | "istio-ca-root-cert"),
            ROLE_BINDING | OPENSHIFT_ROLE_BINDING => OPENSHIFT_BINDINGS.contains(&name),
            SECRET => {
                let generated = name.split_once("-dockercfg-").or(name.split_once("-token-"));
                on_openshift && generated.is_some_and(|(account, _)| OPENSHIFT_ACCOUNTS.contains(&account))
            }
            _ => false,
        }
}

/// Whether this is a Namespace that the API server refuses to delete.
pub fn is_protected(id: &ObjectId) -> bool {
    id.kind.is_namespace() && matches!(id.name.as_str(), DEFAULT | "kube-system" | "kube-public")
}
