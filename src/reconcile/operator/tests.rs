use std::io;

use super::*;
use crate::model::Problems;
use crate::reconcile::testing::{Settled, World, merged};

const DOCKER: &str = "RUNNER_API=http://api:8080";
const KUBERNETES: &str = "RUNNER_API=http://api:8080;RUNTIME_MODE=kubernetes;RUNNER_CONTAINER_PLATFORM=kubernetes;\
    RUNTIME_K8S_NAMESPACE=synapse;RUNTIME_K8S_SERVICE_ACCOUNT=operator";

/// Variables as `A=1;B=2`, without their prefix.
impl Host for &str {
    fn variable(&self, name: &str) -> Option<String> {
        self.split(';').find_map(|pair| format!("SYNAPSE_{pair}").strip_prefix(&format!("{name}=")).map(Into::into))
    }

    fn file(&self, path: &str) -> io::Result<String> {
        match path {
            "good.yaml" => Ok("image: runner".into()),
            "bad.yaml" => Ok("image: [".into()),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }
}

fn local(variables: &str) -> Value {
    Settings::read(&variables).unwrap().runner
}

fn spec(runtime: Value, platform: &str) -> Value {
    let mut runner = json!({"api": {"uri": "http://api:8080"}, "runtime": runtime, "containerPlatform": platform});
    runner["publishLifecycleEvents"] = true.into();
    json!({"runner": runner, "cleanup": {"ttl": "7.00:00:00", "interval": "00:05:00"}})
}

fn spec_a() -> Value {
    let secrets = json!({"mountPath": "/run/secrets/synapse"});
    spec(json!({"docker": {"imagePullPolicy": "Always", "network": "synapse", "secrets": secrets}}), "docker")
}

fn spec_b() -> Value {
    let secrets = json!({"volumeName": "secrets", "mountPath": "/run/secrets/synapse"});
    spec(
        json!({"kubernetes": {"namespace": "synapse", "serviceAccount": "operator", "secrets": secrets}}),
        "kubernetes",
    )
}

fn stored(spec: Value, status: Value) -> Option<Value> {
    let metadata = json!({"name": "operator-1", "namespace": "default"});
    let object = json!({"apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "spec": spec});
    Some(merged(object, json!({"status": status})))
}

/// The spec afterwards, and how it went.
fn run(before: Option<Value>, step: Step) -> (Value, Settled) {
    let mut world = World::serving(&[(API_VERSION, KIND)], before.as_slice());
    let settled = world.settle(&Operator { namespace: "default".into(), name: "operator-1".into(), step });
    (world.body(KIND, "operator-1")["spec"].clone(), settled)
}

#[test]
fn worked_examples() {
    let start = |variables| Step::Start(local(variables));
    let a = |phase| stored(spec_a(), json!({"phase": phase}));
    let add_status = |phase| json!([{"op": "add", "path": "/status", "value": {"phase": phase}}]);
    let add_phase = |phase| json!([{"op": "add", "path": "/status/phase", "value": phase}]);
    let b = stored(spec_b(), json!({"phase": "running"}));
    for (name, before, step, writes, spec, mode) in [
        ("1", None, start(DOCKER), json!(["create", add_status("running")]), spec_a(), Some("docker")),
        ("2", None, start(KUBERNETES), json!(["create", add_status("running")]), spec_b(), Some("kubernetes")),
        ("3", a("running"), start(DOCKER), json!([]), spec_a(), Some("docker")),
        ("4", a("stopped"), start(KUBERNETES), json!([add_phase("running")]), spec_a(), Some("docker")),
        ("5", stored(spec_a(), Value::Null), Step::Stop, json!([add_status("stopped")]), spec_a(), None),
        ("6", a("stopped"), Step::Stop, json!([]), spec_a(), None),
        ("7", None, Step::Stop, json!([]), Value::Null, None),
        ("9, edited", b.clone(), Step::Follow(local(DOCKER)), json!([]), spec_b(), Some("kubernetes")),
        ("9, stopping", b, Step::Stop, json!([add_phase("stopped")]), spec_b(), None),
        ("an empty status", stored(spec_a(), json!({})), Step::Stop, json!([add_phase("stopped")]), spec_a(), None),
        ("stopped by another", a("stopped"), Step::Follow(local(DOCKER)), json!([]), spec_a(), Some("docker")),
        ("deleted", None, Step::Follow(local(DOCKER)), json!([]), Value::Null, None),
    ] {
        let (after, settled) = run(before, step);
        let sent = settled.writes.iter().map(|write| match &write.operation {
            Operation::Create if write.strict => json!("create"),
            Operation::Json(patch) if write.strict && write.status => json!(patch),
            other => panic!("{other:?}"),
        });
        assert_eq!((sent.collect::<Value>(), after), (writes, spec), "{name}");
        assert_eq!(settled.finding("runner")["mode"].as_str(), mode, "{name}");
        assert_eq!(settled.finding("runner")["overridden"] == true, ["4", "9, edited"].contains(&name), "{name}");
        assert_eq!((settled.errors().len(), settled.warnings().len()), (0, usize::from(name == "deleted")), "{name}");
    }
}

#[test]
fn bad_settings_are_all_reported() {
    for (variables, errors) in [
        // Worked example 8.
        ("RUNTIME_MODE=podman", vec!["SYNAPSE_RUNTIME_MODE"]),
        ("RUNTIME_MODE=Docker;RUNNER_API=/api", vec!["SYNAPSE_RUNNER_API", "SYNAPSE_RUNTIME_MODE"]),
        ("RUNNER_API=http://;RUNTIME_DOCKER_HOST=bad.yaml", vec!["SYNAPSE_RUNNER_API", "SYNAPSE_RUNTIME_DOCKER_HOST"]),
    ] {
        let Problems(problems) = Settings::read(&variables).unwrap_err();
        assert_eq!(problems.iter().filter_map(|it| it.message.split(' ').next()).collect::<Vec<_>>(), errors);
    }
}

#[test]
fn variables_fill_the_chosen_block_only() {
    let docker = "RUNTIME_DOCKER_API_ENDPOINT=e;RUNTIME_DOCKER_API_VERSION=1.41;RUNTIME_DOCKER_IMAGE_REGISTRY=r;\
        RUNTIME_DOCKER_IMAGE_PULL_POLICY=Never;RUNTIME_DOCKER_CONTAINER=good.yaml;RUNTIME_DOCKER_HOST=good.yaml;\
        RUNTIME_DOCKER_SECRETS_DIRECTORY=d;RUNTIME_DOCKER_SECRETS_MOUNT_PATH=m;RUNTIME_DOCKER_NETWORK=n";
    let kubernetes = "RUNTIME_K8S_KUBECONFIG=k;RUNTIME_K8S_POD=good.yaml;RUNTIME_K8S_SECRETS_VOLUME_NAME=v;\
        RUNTIME_K8S_SECRETS_MOUNT_PATH=m;RUNTIME_K8S_NAMESPACE= ";
    let native = "RUNTIME_NATIVE_DIRECTORY=d;RUNTIME_NATIVE_EXECUTABLE=x;RUNTIME_NATIVE_SECRETS_DIRECTORY=s";
    let runtime = |mode| local(&format!("RUNTIME_MODE={mode};{docker};{kubernetes};{native}"))["runtime"].clone();
    let file = json!({"image": "runner"});
    let block = json!({
        "api": {"endpoint": "e", "version": "1.41"}, "imageRegistry": "r", "imagePullPolicy": "Never", "network": "n",
        "containerTemplate": file, "hostConfig": file, "secrets": {"directory": "d", "mountPath": "m"},
    });
    assert_eq!(runtime(" "), json!({"docker": block}));
    let block = json!({"kubeconfig": "k", "podTemplate": file, "secrets": {"volumeName": "v", "mountPath": "m"}});
    assert_eq!(runtime("kubernetes"), json!({"kubernetes": block}));
    assert_eq!(runtime("native"), json!({"native": {"directory": "d", "executable": "x", "secretsDirectory": "s"}}));
    assert_eq!(local("RUNTIME_MODE=native")["runtime"], json!({"native": {"executable": "Synapse.Runner"}}));
}

#[test]
fn lifecycle_events_are_off_only_for_false() {
    let publishes = |text| local(&format!("RUNNER_LIFECYCLE_EVENTS={text}"))["publishLifecycleEvents"] == true;
    assert_eq!([" FALSE ", "True", "0", "no"].map(publishes), [false, true, true, true]);
}

#[test]
fn a_missing_file_counts_as_unset() {
    let settings = Settings::read(&"RUNTIME_DOCKER_HOST=absent.yaml").unwrap();
    assert_eq!((settings.runner, settings.warnings.len()), (local(""), 1));
}

#[test]
fn the_mode_is_the_first_block_present() {
    for (runner, mode) in [
        (json!({"runtime": {"docker": {}, "native": {}, "kubernetes": {}}}), Some("kubernetes")),
        (json!({"runtime": {"docker": {}, "native": {}}}), Some("native")),
        (json!({}), Some("docker")),
        (json!({"runtime": {}}), None),
        (Value::Null, None),
    ] {
        let (_, settled) = run(stored(json!({"runner": runner}), Value::Null), Step::Start(local("")));
        assert_eq!(settled.finding("runner")["mode"].as_str(), mode, "{runner}");
        assert_eq!(settled.warnings().len(), 1 + usize::from(mode.is_none()), "{runner}");
    }
}

#[test]
fn authentication_is_hidden_and_still_counts_as_a_change() {
    let report = |token| {
        let spec = merged(spec_a(), json!({"runner": {"api": {"authentication": {"bearer": token}}}}));
        run(stored(spec, Value::Null), Step::Follow(local(DOCKER))).1.findings.remove(0)
    };
    let first = report("hunter2");
    let second = report("hunter3");
    assert_eq!((&first.data, &first.details), (&second.data, &second.details));
    assert_ne!(first, second);
}
