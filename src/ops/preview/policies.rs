//! ValidatingAdmissionPolicies in the throwaway control plane. The server takes a moment to enforce a new one.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::cluster::{Cluster, Mode, Write};
use crate::kinds::namespace;
use crate::model::kind::{ADMISSION_POLICY, ADMISSION_POLICY_BINDING, NAMESPACE, POD_TEMPLATE};
use crate::model::{Code, KindRef, Manifest, Problem, Problems, Rejection, Target, json};
use crate::ops::offline::{Loaded, OfflineSet};
use crate::sync::Fault;
use crate::template::{Base, Options};

const CANARY: &str = "kubeplan-in-force";
const PAUSE: Duration = Duration::from_millis(100);
/// The server compiles the policies anew once a second.
const REFRESH: Duration = Duration::from_millis(1_500);

/// The files of `--policy`, as a set of their own. `options` are those of the template.
pub fn load(paths: &[PathBuf], options: &Options, base: &Base) -> Result<Loaded, Problems> {
    let Options { allowed_dirs, sources, charts, registry, budget, .. } = options.clone();
    let name = Some("kubeplan-policies".into());
    let mut options = Options {
        files: paths.into(),
        name,
        allowed_dirs,
        sources,
        charts,
        registry,
        budget,
        side: base.side_with(paths),
        ..Options::default()
    };
    // A branch must not lift the rules that it is checked by.
    let given = options.clone();
    let only = |path: &PathBuf| Options { files: vec![path.clone()], ..given.clone() };
    let at_base = |path: &PathBuf| base.options(&only(path)).ok().flatten();
    if let Some(old) = paths.iter().find_map(at_base) {
        let file = |path: &PathBuf| at_base(path).map_or(path.clone(), |old| old.files[0].clone());
        let files = Vec::from_iter(paths.iter().map(file));
        // Those that stay as they are given have yet to be checked.
        for path in paths.iter().filter(|path| files.contains(path)) {
            OfflineSet::new(only(path), None).load()?.without_errors()?;
        }
        options = Options { files, ..old };
    }
    let loaded = OfflineSet::new(options, None).load()?.without_errors()?;
    let of_kind =
        |kind: KindRef<'static>| loaded.rendered.manifests.iter().filter(move |it| it.gvk.group_kind() == kind);
    let is_bound =
        |policy: &Manifest| of_kind(ADMISSION_POLICY_BINDING).any(|it| it.body["spec"]["policyName"] == policy.name);
    // A rule that is not in force would pass every branch.
    let problem = match of_kind(ADMISSION_POLICY).find(|policy| !is_bound(policy)) {
        Some(policy) => format!("--policy has no binding for the policy {}", policy.name),
        None if of_kind(ADMISSION_POLICY).next().is_none() => "--policy has no ValidatingAdmissionPolicy".into(),
        None => return Ok(loaded),
    };
    Err(Problem::new(Code::Usage, problem).hint("give it each policy with its ValidatingAdmissionPolicyBinding").into())
}

/// `loaded` are the objects that the control plane holds, and `new` those of the branch.
pub async fn enforce(
    cluster: &Cluster,
    loaded: &[&Manifest],
    new: &[&Manifest],
    timeout: Duration,
) -> Result<(), Fault> {
    let of_kind = |all: &[&Manifest], kind: KindRef| {
        Vec::from_iter(all.iter().filter(|it| it.gvk.group_kind() == kind).map(|it| it.body.clone()))
    };
    let policies = of_kind(loaded, ADMISSION_POLICY);
    if policies.is_empty() {
        return Ok(());
    }
    // The server names only the first rule that denies a request, and every one that warns.
    for mut binding in of_kind(loaded, ADMISSION_POLICY_BINDING) {
        let name = json::text(&binding["metadata"]["name"]).to_owned();
        if json::items(&binding["spec"]["validationActions"]).contains(&json!("Deny")) {
            binding["spec"]["validationActions"] = json!(["Warn"]);
            create(cluster, ADMISSION_POLICY_BINDING, json!({"name": format!("{name}.all-rules")}), &binding).await?;
        }
    }
    // The objects of a Namespace that is yet to be created are tried in one with the same labels.
    for (number, new) in of_kind(new, NAMESPACE).iter().enumerate() {
        let metadata = json!({"name": format!("kubeplan-twin-{number}"), "labels": new["metadata"]["labels"]});
        // A policy may be against the Namespace itself, which the plan then reports.
        let _ = create(cluster, NAMESPACE, metadata, &json!({})).await;
    }
    // These come last, so once each denies its own object, all are in force and have their parameters.
    let parameters = BTreeSet::from_iter(policies.iter().map(|policy| policy["spec"]["paramKind"].to_string()));
    let deadline = Instant::now() + timeout;
    for (number, kind) in parameters.iter().enumerate() {
        let name = format!("{CANARY}-{number}");
        let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["podtemplates"], "resourceNames": [name]});
        let spec = json!({
            "paramKind": serde_json::from_str::<Value>(kind).unwrap_or_default(),
            "matchConstraints": {"resourceRules": [rule]},
            "validations": [{"expression": "false", "message": CANARY}],
        });
        create(cluster, ADMISSION_POLICY, json!({"name": name}), &json!({"spec": spec})).await?;
        let binding = json!({"spec": {"policyName": name, "validationActions": ["Deny"]}});
        create(cluster, ADMISSION_POLICY_BINDING, json!({"name": name}), &binding).await?;
        await_denial(cluster, &name, deadline).await?;
    }
    Ok(())
}

async fn await_denial(cluster: &Cluster, name: &str, deadline: Instant) -> Result<(), Fault> {
    let target = target(cluster, POD_TEMPLATE, Some(namespace::DEFAULT), name).await?;
    let pod = json!({"spec": {"containers": [{"name": "a", "image": "a"}]}});
    let body = json!({"apiVersion": "v1", "kind": POD_TEMPLATE.name, "metadata": {"name": name}, "template": pod});
    loop {
        let answer =
            cluster.create(&target, &body, Write { mode: Mode::DryRun, quiet: true, ..Write::default() }).await;
        match answer.as_ref().err().map(|error| (error.rejection(), error.message())) {
            Some((Rejection::DeniedByPolicy { policy, .. }, message))
                if policy == name && message.ends_with(CANARY) =>
            {
                return Ok(());
            }
            // One of the user's is for every kind, and speaks first.
            Some((Rejection::DeniedByPolicy { policy, binding: Some(_) }, _)) if policy != name => {
                sleep(REFRESH).await;
                return Ok(());
            }
            last if Instant::now() > deadline => {
                let said = last.map(|(_, message)| format!(": {message}")).unwrap_or_default();
                let problem = Problem::new(Code::NotReady, format!("the policies have not come into force{said}"));
                return Err(problem.hint("give --policy the CRD of each `paramKind` too, or raise --timeout").into());
            }
            _ => cluster.unless_stopped(sleep(PAUSE)).await.map_err(|_| Fault::Stopped)?,
        }
    }
}

async fn create(cluster: &Cluster, kind: KindRef<'_>, metadata: Value, like: &Value) -> Result<(), Fault> {
    let target = target(cluster, kind, None, json::text(&metadata["name"])).await?;
    let api_version = target.resource.gvk.api_version();
    let body = json!({"apiVersion": api_version, "kind": kind.name, "metadata": metadata, "spec": like["spec"]});
    let created = cluster.create(&target, &body, Write { quiet: true, ..Write::default() }).await;
    created.map(drop).map_err(|error| Fault::unless_stopped(&error, error.problem_with("create", &target.id)))
}

async fn target(cluster: &Cluster, kind: KindRef<'_>, namespace: Option<&str>, name: &str) -> Result<Target, Fault> {
    let discovery = cluster.cached_discovery().await.map_err(Fault::unusable_cluster)?;
    let unserved = || Problem::new(Code::UnknownKind, format!("the control plane does not serve {}", kind.name));
    Ok(Target::new(discovery.preferred(&kind.into()).ok_or_else(unserved)?, namespace, name))
}
