//! What a Stack, or one of its sets alone, must not delete.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::*;
use crate::sync::properties::{rounds, seeded};

impl Test {
    /// A Stack of the sets `a` and `z`, each with these objects and a ConfigMap of its own name.
    fn two_sets(&self, a: &[Value], z: &[Value]) {
        let set = |name, objects: &[Value]| self.set(name, &[&[note(name)], objects].concat());
        self.stack(json!({"sets": [set("a", a), set("z", z)]}));
    }
}

#[test]
fn a_saved_plan_runs_no_destroy_without_the_creates_that_were_reviewed_with_it() {
    let t = Test::new();
    t.two_sets(&[note("old")], &[]);
    t.run("sync").succeeds();
    t.two_sets(&[note("near")], &[note("far")]);
    t.run("diff --save-plan plan.json").succeeds();
    t.run("sync --plan plan.json --only ConfigMap/old -o json").fails().error("stale-plan", None);
    for (a, z) in [(vec![], vec![note("far")]), (vec![note("near")], vec![])] {
        t.two_sets(&a, &z);
        t.run("sync --plan plan.json -o json").fails().error("stale-plan", None).says("is no longer to create");
    }
    t.two_sets(&[note("near")], &[note("far")]);
    t.run("sync --plan plan.json --only set:a").fails().says("far: is no longer to create");
    t.run("sync --plan plan.json --only set:z").succeeds();
    t.run("sync --plan plan.json --only set:a").succeeds().prints("1 created, 0 updated, 1 destroyed");

    let updated = || [config("far", json!({"a": "2"}))];
    t.two_sets(&[], &updated());
    t.run("diff --save-plan plan.json").succeeds();
    t.two_sets(&[], &[note("far")]);
    t.run("sync --plan plan.json").fails().says("far: is no longer to update");
    t.two_sets(&[], &updated());
    t.run("sync --plan plan.json --only set:z").succeeds();
    t.run("sync --plan plan.json").succeeds().prints("1 destroyed");
}

#[test]
fn an_empty_input_or_module_in_any_set_stops_every_prune() {
    let t = Test::new();
    t.two_sets(&[note("moves")], &[]);
    t.run("sync").succeeds();
    t.branch();
    t.write("generated.yaml", "");
    t.write("module/kubeplan.yaml", header(json!({})).to_string());
    let empty_list = json!({"apiVersion": "v1", "kind": "List", "items": []});
    t.write("listed/kubeplan.yaml", format!("{}\n---\n{empty_list}", header(json!({}))));
    for include in [json!("generated.yaml"), json!({"template": "module"}), json!({"template": "listed"})] {
        t.two_sets(&[], &[header(json!({"include": [include]}))]);
        for line in ["sync", "sync --only set:a", "diff --base main -n $NS"] {
            t.run(&format!("{line} -o json")).fails().error("empty-template", None).says("prune ConfigMap $NS/moves");
        }
        t.run("sync --no-prune").succeeds();
    }
    assert!(t.is_alive("ConfigMap/moves"));
}

#[test]
fn a_set_on_its_own_deletes_nothing_that_may_be_moving() {
    let t = Test::new();
    t.two_sets(&[note("leaves")], &[note("comes")]);
    t.run("sync").succeeds();
    t.two_sets(&[note("leaves"), note("comes"), note("made")], &[]);
    t.run("sync").succeeds();
    t.run("rollback --name a").succeeds().prints("1 destroyed").prints("adopted or hands over: ConfigMap $NS/comes");
    assert!(t.is_alive("ConfigMap/comes") && !t.exists("ConfigMap/made"));

    t.two_sets(&[note("comes")], &[note("leaves")]);
    let alone = "sync -f a.yaml --name a";
    let refused = t.run(&format!("{alone} -o json")).fails().error("unmet-dependency", None).says("--only set:a");
    t.run(&format!("{alone} --no-prune")).succeeds();
    assert!(t.is_alive("ConfigMap/leaves"));
    t.follow_hint(&refused);
    t.run(alone).succeeds().prints("1 destroyed");
}

#[test]
fn a_set_that_has_left_and_a_database_that_moves_need_consent() {
    let t = Test::new();
    t.two_sets(&[stateful_set("db", 1, json!({}))], &[pvc("data")]);
    t.run("sync").succeeds();
    t.bind("data-db-0");
    t.bind("data");
    t.two_sets(&[], &[pvc("data"), stateful_set("z-db", 1, json!({}))]);
    for line in ["sync", "sync --only set:z", "sync --no-prune"] {
        t.run(&format!("{line} -o json")).fails().error("denied-effect", "StatefulSet.apps $NS/z-db").says("data-db-0");
    }
    let proxy = t.proxy(|request| {
        let is_search = request.path().ends_with("/statefulsets") && request.query("labelSelector").is_none();
        if is_search { Fault::status(403) } else { Fault::None }
    });
    let blind = t.kubeplan("sync --only set:z -o json").kubeconfig(&proxy.kubeconfig).run();
    blind.fails().error("denied-effect", "StatefulSet.apps $NS/z-db").says("cannot list statefulset");
    t.stack(json!({"sets": [{"name": "z", "path": "z.yaml"}]}));
    t.run("sync").fails().says("data-db-0");

    t.two_sets(&[], &[pvc("data"), stateful_set("db", 1, json!({}))]);
    t.run("sync").succeeds();
    t.stack(json!({"sets": [t.set("a", &[note("a")])]}));
    t.run("sync --prune-sets -o json").fails().error("denied-effect", "PersistentVolumeClaim $NS/data");
    t.run("sync --prune-sets --allow data-loss").succeeds().prints("leaves behind, in the cluster");
}

#[test]
fn a_field_that_another_set_drops_along_with_the_crd_is_no_loss() {
    let t = Test::new();
    let stack = |fields: &[&str], spec: Value| {
        t.stack(json!({"sets": [t.set("a", &[crd(fields)]), needing(t.set("z", &[widget("w", spec)]), &["a"])]}));
    };
    stack(&["size", "colour"], json!({"size": "s", "colour": "red"}));
    t.run("sync").succeeds();
    stack(&["size"], json!({"size": "s"}));
    t.run("sync --deny data-loss").succeeds();
}

/// The objects of the two sets. Each is in either or in none, and a StatefulSet may be renamed or scaled.
fn random_sets(random: &mut Rng) -> [Vec<Value>; 2] {
    let policy = |random: &mut Rng| if random.bool() { "Delete" } else { "Retain" };
    let retention = json!({"whenDeleted": policy(random), "whenScaled": policy(random)});
    let objects = [
        pvc("plain"),
        pvc("kept").kept(),
        pvc("scratch").annotated("kubeplan.dev/keep", "false"),
        note("owner"),
        stateful_set(if random.u8(..5) == 0 { "renamed" } else { "db" }, random.u32(1..3), retention),
    ];
    let mut sets = [Vec::new(), Vec::new()];
    for object in objects {
        if random.u8(..5) > 0 {
            sets[random.usize(..2)].push(object);
        }
    }
    sets
}

/// Waits for the controllers, gives the ConfigMap `owner` a PVC, and binds every PVC. Returns their names by UID.
fn settle_pvcs(t: &Test) -> BTreeMap<String, String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let is_settled = |pvc: &Value| {
        let mut owners = pvc["metadata"]["ownerReferences"].as_array().into_iter().flatten();
        pvc["metadata"]["deletionTimestamp"].is_null()
            && owners.all(|owner| t.is_alive(&format!("{}/{}", text(&owner["kind"]), text(&owner["name"]))))
    };
    eventually("the controllers are done", || {
        let replicas: u64 = t.list("StatefulSet").iter().map(|it| it["spec"]["replicas"].as_u64().unwrap()).sum();
        t.list("Pod").len() as u64 == replicas && t.list("PersistentVolumeClaim").iter().all(is_settled)
    });
    if let Some(owner) = t.find("ConfigMap/owner").filter(|_| !t.exists("PersistentVolumeClaim/owned")) {
        t.create(pvc("owned").owned_by(&owner));
    }
    let mut names = BTreeMap::new();
    for claim in t.list("PersistentVolumeClaim") {
        let name = text(&claim["metadata"]["name"]);
        if claim["spec"]["volumeName"].is_null() {
            t.bind(&name);
        }
        names.insert(text(&claim["metadata"]["uid"]), name);
    }
    names
}

#[test]
fn no_sequence_of_syncs_rollbacks_partial_syncs_and_moves_deletes_a_bound_pvc_without_consent() {
    let t = Test::new();
    let mut random = seeded(1);
    let mut outcomes = BTreeSet::new();
    let mut before = BTreeMap::new();
    for round in 0..rounds(40) {
        let [a, z] = random_sets(&mut random);
        t.two_sets(&a, &z);
        let set = if random.bool() { "a" } else { "z" };
        let line = match random.u8(..9) {
            _ if round == 0 => "sync".into(),
            0 => format!("sync --only set:{set}"),
            1 => format!(
                "sync --only {}/*",
                random.choice(["PersistentVolumeClaim", "StatefulSet", "ConfigMap"]).unwrap()
            ),
            2 => "sync --no-prune".into(),
            3 => format!("sync -f {set}.yaml --name {set}"),
            4 | 5 => format!("rollback --name {set} --to {}", random.usize(1..2 + round / 4)),
            6 => {
                t.stack(json!({"sets": [{"name": set, "path": format!("{set}.yaml")}]}));
                "sync --prune-sets".into()
            }
            _ => "sync".into(),
        };
        let has_consent = random.u8(..3) == 0;
        let flags = if has_consent { "--allow data-loss" } else { "--yes --allow-replace --allow-cascade" };
        let run = t.run(&format!("{line} {flags} -o json"));
        let is_done = run.code == 0;
        let printed = run.exits((!is_done).into());
        let after = settle_pvcs(&t);
        for (_, name) in before.iter().filter(|(uid, _)| !after.contains_key(*uid)) {
            let is_shown = printed.stdout.contains(&format!("PersistentVolumeClaim {}/{name} is deleted", t.ns));
            let may_go = (has_consent || name == "scratch") && name != "kept";
            let may_delete = !line.starts_with("rollback") && !line.contains("--no-prune");
            assert!(is_done && is_shown && may_go && may_delete, "round {round}: `{line} {flags}` deleted {name}");
            outcomes.insert("lost");
        }
        outcomes.extend(printed.stderr.contains("needs consent").then_some("refused"));
        outcomes.extend((is_done && printed.stdout.contains("adopted from the set")).then_some("moved"));
        outcomes.extend((is_done && line.starts_with("rollback")).then_some("rolled back"));
        before = after;
    }
    assert_eq!(Vec::from_iter(outcomes), ["lost", "moved", "refused", "rolled back"], "the rounds are too few");
}
