//! Each read of a destructive plan fails in turn. No run may delete more than the healthy one, or forget a member.
//!
//! The proxy answers the writes itself, so every run starts from the same cluster.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use crate::sync::fixtures::*;

/// The URL whose reads fail, with what status, and from which attempt on.
type Failing = Option<(String, u16, usize)>;

struct Sweep<'a> {
    t: &'a Test,
    proxy: Proxy,
    failing: Arc<Mutex<Failing>>,
}

/// What a run asked the server to do.
#[derive(Debug, Default)]
struct Writes {
    /// The paths of deletes, and of applies, which may scale down.
    destructive: BTreeSet<String>,
    released: BTreeSet<String>,
    /// The kinds and namespaces that the inventory lists afterwards, if the run wrote or deleted it.
    inventory: Option<String>,
}

impl<'a> Sweep<'a> {
    fn new(t: &'a Test) -> Self {
        let failing = Arc::new(Mutex::new(Failing::None));
        let current = failing.clone();
        let proxy = t.proxy(move |request| match &*current.lock().unwrap() {
            Some((url, status, first)) if is_read(request) && request.url == *url && request.attempt >= *first => {
                let message = if *status == 403 { r#"User "x" cannot list resource "this""# } else { "injected" };
                Fault::Answer(*status, json!({"message": message}).to_string())
            }
            _ if request.is_write() && !request.path().contains("/leases") => {
                Fault::Answer(200, r#"{"metadata":{}}"#.into())
            }
            _ => Fault::None,
        });
        Self { t, proxy, failing }
    }

    fn run(&self, line: &str, failing: Failing) -> (Output, Writes) {
        *self.failing.lock().unwrap() = failing;
        self.proxy.clear();
        let output = self.t.kubeplan(&format!("{line} --timeout 2s")).kubeconfig(&self.proxy.kubeconfig).run();
        let mut writes = Writes::default();
        let is_of_revision = |it: &Request| it.path().contains("/secrets/kubeplan.") || it.body.contains("/history-of");
        for request in
            self.proxy.writes().into_iter().filter(|it| !it.path().contains("/leases") && !is_of_revision(it))
        {
            let (path, body) = (request.path().to_owned(), serde_json::from_str::<Value>(&request.body).unwrap());
            if path.contains("/kubeplan.") {
                writes.inventory = Some(body["metadata"]["annotations"].to_string());
            } else if body.is_array() {
                writes.released.insert(path);
            } else {
                writes.destructive.insert(path);
            }
        }
        (output, writes)
    }

    /// `members` has the end of the path of each, and the words that the inventory needs to find it.
    fn check(&self, line: &str, members: &[(&str, &[&str])]) -> (Output, Writes) {
        let (output, healthy) = self.run(line, None);
        let reads: BTreeSet<_> =
            self.proxy.requests().into_iter().filter(is_read).map(|it| (it.url, it.attempt)).collect();
        assert!(reads.len() >= 5, "{reads:?}");
        for (index, (url, attempt)) in reads.into_iter().enumerate() {
            // Most reads are lists of kinds that have no objects here. Those take turns with the statuses.
            let has_objects = ["widgets", "configmaps", "claims", "definitions"].iter().any(|kind| url.contains(kind));
            let is_plain_list = url.contains("?limit=") && !has_objects;
            let statuses = if is_plain_list { &[403, 500][index % 2..][..1] } else { &[403, 500, 404] };
            // A 404 is retried for seconds, so it is tried on the first plan only.
            for &status in statuses.iter().filter(|status| **status != 404 || attempt == 1) {
                let (output, writes) = self.run(line, Some((url.clone(), status, attempt)));
                let case = format!("{status} for {url}, from attempt {attempt}: {writes:#?}\n{}", output.stderr);
                assert!(output.code <= 1 && writes.destructive.is_subset(&healthy.destructive), "{case}");
                for (end, words) in members {
                    let has_left = writes.destructive.union(&writes.released).any(|path| path.ends_with(end));
                    let is_listed = writes.inventory.iter().all(|text| words.iter().all(|word| text.contains(word)));
                    assert!(has_left || is_listed, "{end} is forgotten after {case}");
                }
            }
        }
        (output, healthy)
    }

    /// For a plan that a guard refuses with `code`.
    fn check_refusal(&self, line: &str, code: &str) {
        let (output, healthy) = self.check(&format!("{line} -o json"), &[]);
        assert_eq!((&output.fails().json()["errors"][0]["code"], healthy.destructive.len()), (&json!(code), 0));
    }
}

fn is_read(request: &Request) -> bool {
    request.method == "GET" && !request.is_watch()
}

/// Other tests' kinds would add reads, hence a cluster of its own.
#[test]
fn no_failed_read_deletes_more_or_forgets_a_member() {
    let t = Test::private();
    let sweep = Sweep::new(&t);
    let spare = [note("spare")];
    let release_all = || {
        t.patch(
            "ConfigMap/kubeplan.shop",
            json!({"metadata": {"annotations": {"applyset.kubernetes.io/contains-group-kinds": "ConfigMap"}}}),
        );
    };

    t.settle(&[crd(&[]), note("spare")], "");
    t.create(widget("theirs", json!({})));
    sweep.check_refusal("delete --name shop", "cascade-delete");
    release_all();

    t.settle(&[namespace("old"), note("spare")], "");
    t.in_namespace("old").create(widget("theirs", json!({})));
    t.declare(&spare);
    sweep.check_refusal(SYNC, "cascade-delete");
    release_all();

    let db = |replicas| [stateful_set("db", replicas, json!({"whenScaled": "Delete"})), note("spare")];
    t.settle(&db(1), "");
    eventually("the PVC is made", || t.exists("PersistentVolumeClaim/data-db-0"));
    t.patch("PersistentVolumeClaim/data-db-0", json!({}).kept());
    t.declare(&db(0));
    sweep.check_refusal(SYNC, "garbage-collection");
    release_all();

    t.settle(
        &[
            widget("ours", json!({})),
            account("kept").kept(),
            secret("far", json!({})).in_namespace("old"),
            note("spare"),
        ],
        "",
    );
    let members = [("/widgets/ours", &["Widget"][..]), ("/kept", &["ServiceAccount"]), ("/far", &["Secret", "old"])];
    t.declare(&spare);
    for (line, deletes) in [(SYNC, 2), ("delete --name shop", 3)] {
        let (output, healthy) = sweep.check(line, &members);
        output.succeeds();
        assert_eq!(
            (healthy.destructive.len(), healthy.released.len(), healthy.inventory.is_some()),
            (deletes, 1, true)
        );
    }
}
