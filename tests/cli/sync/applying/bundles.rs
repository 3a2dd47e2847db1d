//! Real manifests, unmodified, on an empty cluster.

use crate::sync::fixtures::*;

#[test]
#[ignore = "needs KUBEPLAN_TEST_DATA"]
fn each_bundle_installs_in_one_sync_and_deletes_without_a_trace() {
    let t = Test::private();
    let proxy = t.proxy(|_| Fault::None);
    for (name, objects) in
        [("microservices-demo", 35), ("ingress-nginx", 19), ("kube-prometheus", 131), ("gateway-api", 15)]
    {
        let folder = test_data(&format!("bundles/{name}"));
        let kubeplan = |line: &str| t.kubeplan(&format!("{line} --name {name} -o json -f")).arg(&folder);

        assert_eq!(
            kubeplan("sync --dry-run").kubeconfig(&proxy.kubeconfig).run().succeeds().json()["summary"]["create"],
            objects
        );
        let installed = kubeplan("sync").run().succeeds().json();
        for effect in ["broken-reference", "data-loss", "downtime", "restart", "stale-config"] {
            assert_eq!(crate::sync::effects::effects_in(&installed, effect), [""; 0], "{name}");
        }
        assert_eq!(column(&installed, "result"), json!(vec!["done"; objects]));
        assert_eq!(
            kubeplan("sync").kubeconfig(&proxy.kubeconfig).run().succeeds().json()["summary"]["unchanged"],
            objects
        );
        assert_eq!(proxy.writes().len(), 0, "{name}: {:?}", proxy.writes());

        // As our manager, kubectl would drop whatever we applied beyond the files.
        let mut quarrel = String::new();
        eventually("no controller writes between kubectl's two reads", || {
            let diff = t.program("kubectl", "diff --server-side --field-manager kubeplan -R -f").arg(&folder);
            quarrel = diff.run().exits(1).stdout;
            !quarrel.contains("\n+  resourceVersion: ")
        });
        let is_change =
            |line: &&str| line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---");
        let is_ours =
            |line: &&str| line.contains(PART_OF) || line.ends_with("  labels:") || line.contains("  generation: ");
        let lines: Vec<_> = quarrel.lines().filter(is_change).filter(|line| !is_ours(line)).collect();
        assert!(lines.is_empty(), "{name}: {lines:#?}");

        if name == "kube-prometheus" {
            let include = json!([{"path": folder, "raw": true}]);
            let patches = [
                json!({"target": {"kind": "ServiceMonitor"}, "merge": {"spec": {"sampleLimit": 5}}}),
                json!({"target": {"kind": "Deployment"}, "merge": {"spec": {"minReadySeconds": 5}}}),
            ];
            let spec = json!({"spec": {"include": include, "patches": patches}});
            t.write("kubeplan.yaml", object("kubeplan.dev/v1", "Template", name, spec).to_string());
            let changed = t.kubeplan("sync -o json --allowed-dir").arg(&folder).run().succeeds().json();
            let back = t.run(&format!("rollback --name {name} -o json")).succeeds().json();
            assert_eq!((actions(&back), &back["summary"]["update"]), (actions(&changed), &json!(18)));
            kubeplan("diff --exit-code").run().succeeds();
        }

        t.run(&format!("delete --name {name}")).succeeds();
        for change in installed["changes"].as_array().unwrap() {
            let object = format!("{}/{}", change["kind"].as_str().unwrap(), change["name"].as_str().unwrap());
            assert!(
                !t.in_namespace(change["namespace"].as_str().unwrap_or("default")).exists(&object),
                "{object} is left"
            );
        }
        assert!(!t.exists(&format!("ConfigMap/kubeplan.{name}")) && !t.exists(&format!("Lease/kubeplan.{name}")));
    }
}
