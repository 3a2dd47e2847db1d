//! The exit codes of each command, and the fields that `-o json` prints with each.

use serde_json::{Value, json};

use super::release::{Facts, Feature, Release};
use super::{shop, stack};
use crate::support::{Output, Signal, Test, eventually};

/// Fields that programs branch on, so that their values are pinned too.
const ENUMERATED: [&str; 9] =
    ["formatVersion", "certainty", "action", "checked", "result", "health", "type", "origin", "mode"];
/// Fields that hold parts of the user's objects.
const OPAQUE: [&str; 3] = [".patch[].value", ".items[].spec", ".items[].data"];

#[test]
fn every_exit_code_and_json_field_is_still_there() {
    for release in Release::all() {
        release.assert_still_true("json.txt", |binary| {
            let t = shop::empty_cluster(&release);
            let mut tour = Tour { t: &t, binary, facts: Facts::new() };
            tour.templates();
            tour.failures();
            tour.life_of_a_set();
            tour.ready_and_stuck();
            tour.controllers();
            if release.has(Feature::History) {
                tour.history();
            }
            if release.has(Feature::Stacks) {
                tour.stack();
            }
            if release.has(Feature::Previews) {
                tour.previews();
            }
            tour.sandbox();
            tour.facts
        });
    }
}

/// Runs every command, and notes what it prints.
struct Tour<'a> {
    t: &'a Test,
    binary: &'a str,
    facts: Facts,
}

impl Tour<'_> {
    fn templates(&mut self) {
        self.run("validate", "-f shop -e old", 0);
        self.run("render", "-f shop -e old", 0);
        self.run("render", "-f absent.yaml", 1);
        for command in ["validate", "diff", "sync"] {
            self.run(command, "-f broken.yaml --name broken", 1);
        }
    }

    fn failures(&mut self) {
        for command in ["diff", "sync", "delete", "status"] {
            self.run(command, "-f shop -e old --context absent", 1);
        }
        self.run("list", "--context absent", 1);
        self.run("export", "--name absent", 1);
        // Their CRDs are not installed yet.
        for controller in ["experiment", "inputs", "profiles", "operator"] {
            self.run(&format!("reconcile {controller}"), "absent", 1);
        }
        self.run("sync", "-f shop -e old --exit-code", 2);
        self.t.program(self.binary, "sync --no-such-flag").run().exits(2);
    }

    fn life_of_a_set(&mut self) {
        let t = self.t;
        shop::install(t, self.binary);
        self.run("diff", "-f shop -e old --exit-code", 0);
        self.run("list", "", 0);
        self.run("export", "--name shop", 0);

        let waiting = json!({"name": "main", "image": "web:1", "imageID": "", "ready": false, "restartCount": 0,
            "state": {"waiting": {"reason": "ImagePullBackOff"}}});
        t.drive_pod("web:1", json!({"containerStatuses": [waiting]}));
        eventually("the Deployment has a status", || t.get("Deployment/web")["status"]["replicas"] == 1);
        self.run("status", "--name shop", 1);

        t.patch("ConfigMap/settings", json!({"data": {"version": "edited"}}));
        self.run("diff", "-f shop -e new --exit-code", 3);
        self.run("sync", "-f shop -e new --dry-run --exit-code", 3);
        self.note("sync", shop::upgrade(t, self.binary, "", "Failed"), 1);
        self.run("status", "--name shop", 1);
        t.patch("ConfigMap/settings", json!({"data": {"version": "edited again"}}));
        self.note("sync", shop::upgrade(t, self.binary, "", "Succeeded"), 0);

        self.run("delete", "--name shop --dry-run --exit-code --verbose", 3);
        self.run("delete", "--name shop --max-deletes 1", 1);
        self.run("delete", "--name shop", 0);
    }

    fn ready_and_stuck(&mut self) {
        self.t.write("ready.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: ready}}");
        self.run("sync", "-f ready.yaml --name ready", 0);
        self.run("status", "--name ready", 0);
        self.t.hold("ConfigMap/ready");
        self.run("delete", "--name ready --timeout 1s", 1);
    }

    fn controllers(&mut self) {
        self.run("sync", "-f controllers --name controllers", 0);
        self.run("reconcile experiment", "--dry-run --exit-code", 3);
        self.run("reconcile experiment", "", 0);

        let entries = json!([{"key": "stale", "resourceVersion": "1"}, {"key": "ahead", "revision": 1}]);
        let status = json!({"inputRevisions": entries, "currentSynthesis": {"inputRevisions": entries}});
        self.t.set_status("Composition/store", status);
        self.run("reconcile inputs", "", 0);

        self.run("reconcile profiles", "notebook", 0);
        self.run("reconcile profiles", "notebook --profiles-namespace shop --assign", 0);
        self.t.patch("Pool/ineligible", json!({"spec": {"template": {"spec": {"containers": "malformed"}}}}));
        self.run("reconcile profiles", "unplaced --profiles-namespace shop --assign", 1);

        self.run("reconcile operator", "first --stop", 0);
        let register = self.t.program(self.binary, "reconcile operator first -o json");
        self.note("reconcile operator", register.env("SYNAPSE_RUNNER_API", "http://api:8080").run(), 0);
    }

    fn history(&mut self) {
        self.t.apply(self.t.read("archive/volume.yaml"));
        for command in ["history", "rollback"] {
            self.run(command, "--name archive", 1);
        }
        self.run("sync", "-f archive -e old --message first", 0);
        self.run("sync", "-f archive -e new --only Secret/archive", 0);
        self.run("sync", "-f archive -e new", 0);
        self.run("history", "--name archive", 0);
        self.run("history", "--name archive --revision 2", 0);
        self.run("rollback", "--name archive --dry-run --exit-code --allow access", 3);
        self.run("rollback", "--name archive --to 1 --allow access", 0);

        // No Pod runs here, so the Deployment never gets ready.
        let containers = json!([{"name": "main", "image": "stuck:1"}]);
        let pods = json!({"metadata": {"labels": {"app": "stuck"}}, "spec": {"containers": containers}});
        let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "stuck"},
            "spec": {"selector": {"matchLabels": {"app": "stuck"}}, "template": pods}});
        self.t.write("stuck/first.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: stuck}}");
        self.run("sync", "-f stuck --name stuck", 0);
        self.t.write("stuck/second.json", deployment.to_string());
        self.run("sync", "-f stuck --name stuck --rollback-on-failure --timeout 5s", 1);
    }

    fn stack(&mut self) {
        let mut run = |command: &str, flags: &str, code| {
            let output = self.t.program(self.binary, &format!("{command} {flags} -o json")).run();
            self.note(&format!("{command} of a Stack"), output, code);
        };
        run("validate", stack::OLD, 0);
        run("render", stack::OLD, 0);
        run("diff", &format!("{} --exit-code", stack::OLD), 3);
        run("sync", stack::OLD, 0);
        run("status", stack::OLD, 0);
        run("status", stack::NEW, 1);
        run("sync", &format!("{} --max-deletes 0", stack::NEW), 1);
        run("sync", &format!("{} --prune-sets", stack::NEW), 0);
        run("delete", stack::NEW, 0);
    }

    fn previews(&mut self) {
        self.t.branch();
        self.t.write("shop/new.yaml", self.t.read("shop/new.yaml").replace("added", "renamed"));
        self.run("diff --base main", "-f shop -e new --exit-code", 3);
        self.run("diff --base main --all-envs", "-f shop", 0);
    }

    fn sandbox(&mut self) {
        self.run("sandbox", "", 1);
        self.t.sandbox().stop();
        let mut run = self.t.program(self.binary, "sandbox -o json").spawn();
        self.note("sandbox", run.wait_for("\"kubeconfig\"").signal(Signal::INT).wait(), 130);
    }

    #[track_caller]
    fn run(&mut self, command: &str, flags: &str, code: i32) {
        self.note(command, self.t.program(self.binary, &format!("{command} {flags} -o json")).run(), code);
    }

    #[track_caller]
    fn note(&mut self, command: &str, output: Output, code: i32) {
        read_fields(&output.exits(code).json(), &format!("{command}, exit {code}: $"), &mut self.facts);
    }
}

fn read_fields(value: &Value, path: &str, facts: &mut Facts) {
    if OPAQUE.iter().any(|end| path.ends_with(end)) {
        facts.insert(path.into());
        return;
    }
    let description = match value {
        _ if ENUMERATED.contains(&path.rsplit('.').next().unwrap()) => format!("= {value}"),
        Value::Null => "null".into(),
        Value::Bool(_) => "boolean".into(),
        Value::Number(_) => "number".into(),
        Value::String(_) => "string".into(),
        Value::Array(items) => {
            for item in items {
                // Each type of finding has fields of its own.
                read_fields(item, &format!("{path}[{}]", item["type"].as_str().unwrap_or_default()), facts);
            }
            "array".into()
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                read_fields(field, &format!("{path}.{name}"), facts);
            }
            "object".into()
        }
    };
    facts.insert(format!("{path} {description}"));
}
