//! Small objects, and the steps that most tests take with the set `shop`.

pub use serde_json::{Value, json};

pub use crate::support::*;

pub const PART_OF: &str = "applyset.kubernetes.io/part-of";
pub const SYNC: &str = "sync -f app.yaml --name shop";

pub fn object(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}).with(rest)
}

pub fn config(name: &str, data: Value) -> Value {
    object("v1", "ConfigMap", name, json!({"data": data}))
}

/// A ConfigMap whose content does not matter.
pub fn note(name: &str) -> Value {
    config(name, json!({"a": "1"}))
}

pub fn secret(name: &str, data: Value) -> Value {
    object("v1", "Secret", name, json!({"stringData": data}))
}

pub fn account(name: &str) -> Value {
    object("v1", "ServiceAccount", name, json!({}))
}

pub fn namespace(name: &str) -> Value {
    object("v1", "Namespace", name, json!({}))
}

pub fn service(name: &str) -> Value {
    object("v1", "Service", name, json!({"spec": {"selector": {"app": name}, "ports": [{"port": 80}]}}))
}

/// `container` is merged into the only container.
pub fn deployment(name: &str, replicas: u32, container: Value) -> Value {
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": pod_template(name, container)});
    object("apps/v1", "Deployment", name, json!({"spec": spec}))
}

pub fn pvc(name: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    object("v1", "PersistentVolumeClaim", name, json!({"spec": spec}))
}

/// No driver serves it, so nothing on this machine is touched when it is reclaimed.
pub fn volume(name: &str, reclaim_policy: &str) -> Value {
    let spec = json!({
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"},
        "csi": {"driver": "none.example.com", "volumeHandle": name},
        "persistentVolumeReclaimPolicy": reclaim_policy,
    });
    object("v1", "PersistentVolume", name, json!({"spec": spec}))
}

/// The Template of the set `shop`.
pub fn header(spec: Value) -> Value {
    object("kubeplan.dev/v1", "Template", "shop", json!({"spec": spec}))
}

/// Its PVCs are called `data-NAME-N`. `retention` is its `persistentVolumeClaimRetentionPolicy`.
pub fn stateful_set(name: &str, replicas: u32, retention: Value) -> Value {
    let spec = json!({
        "podManagementPolicy": "Parallel",
        "persistentVolumeClaimRetentionPolicy": retention,
        "volumeClaimTemplates": [pvc("data")],
    });
    deployment(name, replicas, json!({})).with(json!({"kind": "StatefulSet", "spec": spec}))
}

pub fn job(name: &str, container: Value) -> Value {
    let template = pod_template(name, container).with(json!({"spec": {"restartPolicy": "Never"}}));
    object("batch/v1", "Job", name, json!({"spec": {"backoffLimit": 0, "template": template}}))
}

pub fn pod_template(name: &str, container: Value) -> Value {
    json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [json!({"name": "main", "image": "app:1"}).with(container)]}})
}

pub fn image(name: &str) -> Value {
    json!({"image": name})
}

pub fn role(name: &str) -> Value {
    object(
        "rbac.authorization.k8s.io/v1",
        "Role",
        name,
        json!({"rules": [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}]}),
    )
}

pub fn binding(name: &str, kind: &str, role: &str, account: &str) -> Value {
    let rest = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": "$NS"}],
    });
    object("rbac.authorization.k8s.io/v1", "RoleBinding", name, rest)
}

pub const CRD: &str = "CustomResourceDefinition/widgets.$NS.example.com";

/// The CRD of Widget, whose spec has these string fields.
pub fn crd(fields: &[&str]) -> Value {
    let properties: serde_json::Map<_, _> =
        fields.iter().map(|field| (field.to_string(), json!({"type": "string"}))).collect();
    let status = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": properties}, "status": status}});
    let spec = json!({
        "group": "$NS.example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}}, "schema": {"openAPIV3Schema": schema}}],
    });
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.$NS.example.com", json!({"spec": spec}))
}

pub fn widget(name: &str, spec: Value) -> Value {
    object("$NS.example.com/v1", "Widget", name, json!({"spec": spec}))
}

/// A fail-closed webhook configuration for the core `resources` in the test's namespace.
pub fn webhook(kind: &str, client_config: Value, resources: &[&str]) -> Value {
    let webhook = json!({
        "name": "$NS.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": client_config,
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "$NS"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": resources}],
    });
    object(
        "admissionregistration.k8s.io/v1",
        &format!("{kind}WebhookConfiguration"),
        "$NS",
        json!({"webhooks": [webhook]}),
    )
}

pub trait Adjust {
    /// Merges a patch in; null removes.
    fn with(self, patch: Value) -> Value;
    fn annotated(self, key: &str, value: &str) -> Value;
    fn in_namespace(self, name: &str) -> Value;
    fn with_finalizer(self) -> Value;
    fn kept(self) -> Value;
    /// `owner` is as the server stores it.
    fn owned_by(self, owner: &Value) -> Value;
}

impl Adjust for Value {
    fn with(mut self, patch: Value) -> Value {
        json_patch::merge(&mut self, &patch);
        self
    }

    fn annotated(self, key: &str, value: &str) -> Value {
        self.with(json!({"metadata": {"annotations": {key: value}}}))
    }

    fn in_namespace(self, name: &str) -> Value {
        self.with(json!({"metadata": {"namespace": name}}))
    }

    fn with_finalizer(self) -> Value {
        self.with(json!({"metadata": {"finalizers": ["example.com/hold"]}}))
    }

    fn kept(self) -> Value {
        self.annotated("kubeplan.dev/keep", "true")
    }

    fn owned_by(self, owner: &Value) -> Value {
        let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
        let reference = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid});
        self.with(json!({"metadata": {"ownerReferences": [reference]}}))
    }
}

impl Test {
    /// Writes `app.yaml`.
    pub fn declare(&self, objects: &[Value]) {
        self.write("app.yaml", objects.iter().map(|object| format!("---\n{object:#}\n")).collect::<String>());
    }

    /// `kubeplan sync` of these objects, not yet run.
    pub fn syncing(&self, objects: &[Value], flags: &str) -> Command {
        self.declare(objects);
        self.kubeplan(&format!("{SYNC} {flags}"))
    }

    pub fn sync(&self, objects: &[Value], flags: &str) -> Output {
        self.syncing(objects, flags).run()
    }

    /// Syncs, and checks that nothing is left to do, with and without the shortcut.
    #[track_caller]
    pub fn settle(&self, objects: &[Value], flags: &str) -> Printed {
        let output = self.sync(objects, flags).succeeds();
        self.assert_settled();
        output
    }

    #[track_caller]
    pub fn assert_settled(&self) {
        self.run(&format!("{SYNC} --dry-run --exit-code")).succeeds();
        self.run(&format!("{SYNC} --dry-run --exit-code --recheck")).succeeds();
    }

    #[track_caller]
    pub fn uid(&self, object: &str) -> Value {
        self.get(object)["metadata"]["uid"].take()
    }

    #[track_caller]
    pub fn is_terminating(&self, object: &str) -> bool {
        self.get(object)["metadata"]["deletionTimestamp"].is_string()
    }

    #[track_caller]
    pub fn is_labelled(&self, object: &str) -> bool {
        self.get(object)["metadata"]["labels"][PART_OF].is_string()
    }

    /// The kinds in the inventory.
    #[track_caller]
    pub fn kinds(&self) -> Value {
        self.get("ConfigMap/kubeplan.shop")["metadata"]["annotations"]["applyset.kubernetes.io/contains-group-kinds"]
            .take()
    }

    /// Waits for a PVC, and gives it a volume whose reclaim policy is Delete. Returns that.
    #[track_caller]
    pub fn bind(&self, name: &str) -> String {
        let claim = format!("PersistentVolumeClaim/{name}");
        eventually("the PVC exists", || self.exists(&claim));
        let uid = self.uid(&claim);
        let volume_name = format!("$NS-{}", uid.as_str().unwrap());
        let claim_ref = json!({"namespace": "$NS", "name": name, "uid": uid});
        self.create(volume(&volume_name, "Delete").with(json!({"spec": {"claimRef": claim_ref}})));
        self.patch(&claim, json!({"spec": {"volumeName": volume_name}}));
        eventually("the PVC is bound", || self.get(&claim)["status"]["phase"] == "Bound");
        format!("PersistentVolume/{volume_name}")
    }

    /// Whether it exists, and is not terminating.
    pub fn is_alive(&self, object: &str) -> bool {
        self.find(object).is_some_and(|live| live["metadata"]["deletionTimestamp"].is_null())
    }

    /// Runs the first kubectl command in the hints that a run has printed.
    #[track_caller]
    pub fn follow_hint(&self, output: &Printed) {
        let command = output.stderr.split(": kubectl ").nth(1).unwrap().lines().next().unwrap();
        assert!(command.contains(" --context "), "{command}");
        self.kubectl(command).succeeds();
    }

    pub fn hold(&self, object: &str) {
        self.as_manager("holder").patch(object, json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    }

    pub fn let_go(&self, object: &str) {
        self.patch(object, json!({"metadata": {"finalizers": null}}));
    }

    /// Waits for a Pod of this image that no kubelet has touched, and plays the kubelet. Returns its name.
    #[track_caller]
    pub fn drive_pod(&self, image: &str, status: Value) -> String {
        let is_fresh = |pod: &Value| {
            pod["spec"]["containers"][0]["image"] == image
                && pod["status"]["startTime"].is_null()
                && pod["metadata"]["deletionTimestamp"].is_null()
        };
        let mut found = None;
        eventually(&format!("a Pod of {image} appears"), || {
            found = self.list("Pod").into_iter().find(is_fresh);
            found.is_some()
        });
        let name = found.unwrap()["metadata"]["name"].as_str().unwrap().to_owned();
        self.set_status(&format!("Pod/{name}"), status.with(json!({"startTime": "2026-01-01T00:00:00Z"})));
        name
    }
}

pub fn running() -> Value {
    json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"}]})
}

pub fn succeeded() -> Value {
    json!({"phase": "Succeeded"})
}

pub fn in_state(phase: &str, state: Value) -> Value {
    json!({"phase": phase, "containerStatuses": [{"name": "main", "image": "app", "imageID": "", "ready": false, "restartCount": 0, "state": state}]})
}

pub fn failed() -> Value {
    in_state("Failed", json!({"terminated": {"reason": "Error", "exitCode": 3}}))
}

/// The changes of a JSON report, as `action Kind/name`.
pub fn actions(report: &Value) -> Vec<String> {
    let text = |change: &Value, field: &str| change[field].as_str().unwrap().to_owned();
    let line = |change: &Value| format!("{} {}/{}", text(change, "action"), text(change, "kind"), text(change, "name"));
    report["changes"].as_array().unwrap().iter().map(line).collect()
}

/// One field of each change of a JSON report.
pub fn column(report: &Value, field: &str) -> Value {
    report["changes"].as_array().unwrap().iter().map(|change| change[field].clone()).collect()
}

/// What a command printed, without what differs from run to run.
pub fn stable(output: &Printed) -> String {
    let volatile = [
        (r"127\.0\.0\.1:\d+", "SERVER"),
        (r"applyset-[\w-]+-v1", "ID"),
        (r"\d{4}-\d\d-\d\dT[\d:]+Z", "TIME"),
        (r"(?m)^waiting for .*\n", ""),
    ];
    volatile.iter().fold(output.transcript(), |text, (pattern, name)| {
        regex::Regex::new(pattern).unwrap().replace_all(&text, *name).into()
    })
}
