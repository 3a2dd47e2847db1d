//! Helm and kustomize, run for real.

use std::collections::HashMap;
use std::io;
use std::os::unix::fs::symlink;

use http_body_util::Full;
use hyper_util::rt::TokioIo;
use serde_json::json;

use crate::support::{Server, Signal, Test, eventually};
use crate::template::{config_map, names, rendered, template};

pub fn chart(t: &Test, folder: &str, manifests: &str) {
    t.write(&format!("{folder}/Chart.yaml"), "{apiVersion: v2, name: store, version: 1.2.3}");
    t.write(&format!("{folder}/templates/all.yaml"), manifests);
}

const SETTINGS: &str = "
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ .Release.Name }}
    data:
      values: {{ toJson .Values | quote }}
      kept: '{{ `${{ vars.nope }}` }}'
    ";

const PASSWORD: &str = r#"
    {{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
    apiVersion: v1
    kind: Secret
    metadata: {name: db}
    data:
      password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: facts}
    data: {upgrade: "{{ .Release.IsUpgrade }}", version: "{{ .Capabilities.KubeVersion.Minor }}"}
    "#;

const CRD: &str = "
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.$NS.example.com}
    spec:
      group: $NS.example.com
      scope: Namespaced
      names: {kind: Widget, plural: widgets}
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
    ";

#[test]
fn a_chart_gets_its_values_and_namespace_and_brings_its_crds() {
    let t = Test::offline();
    chart(&t, "chart", SETTINGS);
    t.write("chart/crds/widget.yaml", CRD);
    t.write("chart/templates/test.yaml", config_map("probe") + "  annotations: {helm.sh/hook: test}");
    t.write("a,b.yaml", "{size: 1, from: file}");
    let helm = "{chart: chart, release: cache, namespace: other, valuesFiles: ['a,b.yaml'], values: {size: '${{ 2 | int }}', word: 'no'}}";
    template(&t, &format!("spec: {{include: [helm: {helm}]}}"));
    let output = t.run("render -o json").succeeds().omits("probe");
    let objects = output.json()["items"].as_array().unwrap().clone();
    assert_eq!(names(&objects), format!("CustomResourceDefinition/widgets.{}.example.com ConfigMap/cache", t.ns));
    assert_eq!(objects[1]["metadata"]["namespace"], "other");
    assert_eq!(
        objects[1]["data"],
        json!({"values": r#"{"from":"file","size":2,"word":"no"}"#, "kept": "${{ vars.nope }}"})
    );
}

#[test]
fn a_remote_chart_is_fetched_at_its_version() {
    let t = Test::offline();
    chart(&t, "chart", SETTINGS);
    t.helm("package chart -d repo").succeeds();
    t.helm("repo index repo").succeeds();
    let server = Server::of_files(t.path("repo"));
    let include = |rest: &str| {
        template(&t, &format!("spec: {{include: [helm: {{chart: store, repo: '{}'{rest}}}]}}", server.url))
    };
    include(", version: 1.2.3");
    assert_eq!(names(&rendered(t.kubeplan("render"))), "ConfigMap/app");
    include(", version: 9.9.9");
    t.run("render -o json").fails().error("program-failed", None).says("chart store").says("9.9.9");
    include("");
    t.run("render -o json").fails().error("invalid-template", None).says("needs a `version`");
}

#[test]
fn a_missing_failing_silent_or_hung_program_is_an_error() {
    let t = Test::offline();
    chart(&t, "chart", SETTINGS);
    t.write("overlay/kustomization.yaml", "resources: [absent.yaml]");
    t.run("render -f overlay -o json")
        .fails()
        .error("program-failed", None)
        .says("overlay: kustomize failed")
        .says("absent.yaml");
    template(
        &t,
        "
        spec:
          vars: {password: {secret: true, default: hunter2}}
          include:
            - helm: {chart: chart, values: {password: '${{ vars.password }}'}}
        ",
    );
    let with_own_programs = |line| t.kubeplan(line).env("PATH", t.path("bin"));
    with_own_programs("render -o json")
        .run()
        .fails()
        .error("program-failed", None)
        .says("helm is not installed")
        .says("kubeplan.yaml:7:7");
    with_own_programs("render -f overlay -o json")
        .run()
        .fails()
        .error("program-failed", None)
        .says("kustomize is not installed");

    t.script("bin/helm", "echo \"$@\" > arguments; /bin/cat >&2; exit 1");
    with_own_programs("render").run().fails().says(r#"{"password":"(secret)"}"#).omits("hunter2");
    assert!(t.read("arguments").starts_with("template ") && !t.read("arguments").contains("hunter2"));
    t.write(
        "leak.yaml",
        t.read("kubeplan.yaml")
            .replace("values: {password: '${{ vars.password }}'}", "release: '${{ vars.password }}'"),
    );
    with_own_programs("render -f leak.yaml -o json").run().fails().error("secret-exposed", None).says("`release`");
    t.script("bin/helm", "true");
    with_own_programs("render -o json").run().succeeds().says("the chart chart renders no object");
    t.script("bin/helm", "exec /bin/sleep 600");
    with_own_programs("render -o json")
        .env("KUBEPLAN_PROGRAM_TIMEOUT", "100ms")
        .run()
        .fails()
        .error("program-failed", None)
        .says("did not finish within 100ms");
}

#[test]
fn a_kustomization_is_built_by_kustomize_or_else_by_kubectl() {
    let t = Test::offline();
    t.write("overlay/a.yaml", config_map("a") + "data:\n  x: ${{ kept }}");
    t.write("overlay/kustomization.yaml", "resources: [a.yaml]\nnamePrefix: my-");
    template(&t, "spec: {include: [kustomize: overlay]}");
    let kubectl = t.program("sh", "-c 'command -v kubectl'").run().succeeds().stdout;
    std::fs::create_dir(t.path("bin")).unwrap();
    symlink(kubectl.trim(), t.path("bin/kubectl")).unwrap();
    for command in
        [t.kubeplan("render"), t.kubeplan("render -f overlay"), t.kubeplan("render").env("PATH", t.path("bin"))]
    {
        let objects = rendered(command);
        assert_eq!((names(&objects).as_str(), &objects[0]["data"]["x"]), ("ConfigMap/my-a", &json!("${{ kept }}")));
    }
}

#[test]
fn an_adopted_release_keeps_the_password_that_it_looks_up() {
    let t = Test::new();
    chart(&t, "chart", PASSWORD);
    t.helm("install store chart").succeeds();
    let password = t.get("Secret/db")["data"].clone();
    template(&t, "spec: {include: [helm: {chart: chart, release: store}]}");
    t.run("sync --adopt=helm:store").succeeds();
    assert_eq!(t.get("ConfigMap/facts")["data"]["upgrade"], "true");
    let second = t.run("sync -o json").succeeds().json();
    assert_eq!((&second["summary"]["unchanged"], &second["changes"]), (&json!(2), &json!([])));
    assert_eq!(t.get("Secret/db")["data"], password);
}

#[test]
fn a_chart_installs_its_crd_with_an_instance_and_later_upgrades_it() {
    let t = Test::new();
    chart(&t, "chart", PASSWORD);
    t.write("chart/crds/widget.yaml", CRD);
    t.write("chart/templates/widget.yaml", "{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: w}}");
    template(&t, "spec: {include: [helm: {chart: chart}]}");
    t.run("sync").succeeds().prints("Widget $NS/w");
    let minor = t.minor_version().to_string();
    assert_eq!(t.get("ConfigMap/facts")["data"], json!({"upgrade": "false", "version": minor}));
    let password = t.get("Secret/db")["data"].clone();

    t.write("chart/crds/widget.yaml", CRD.replace("plural: widgets", "plural: widgets, shortNames: [$NS]"));
    t.run("sync").succeeds().omits("lookup");
    assert_eq!(t.get("CustomResourceDefinition/widgets.$NS.example.com")["spec"]["names"]["shortNames"], json!([t.ns]));
    assert_eq!(t.get("Secret/db")["data"], password);
}

#[test]
fn piped_helm_output_syncs_with_its_hooks_first() {
    let t = Test::new();
    chart(&t, "chart", SETTINGS);
    t.write("chart/templates/hook.yaml", config_map("zz-first") + "  annotations: {helm.sh/hook: pre-install}");
    let piped = t.helm("template store chart").succeeds().stdout;
    t.kubeplan("sync -f - --name store").stdin(piped).run().succeeds();
    let written = |name| t.get(name)["metadata"]["resourceVersion"].as_str().unwrap().parse::<u64>().unwrap();
    assert!(written("ConfigMap/zz-first") < written("ConfigMap/store"));
}

#[test]
fn a_scaffolded_chart_with_a_subchart_used_twice_syncs_and_settles() {
    let t = Test::new();
    t.helm("create shop").succeeds();
    t.helm("create shop/charts/store").succeeds();
    t.write("shop/charts/store/crds/widget.yaml", CRD);
    let aliased = |alias| json!({"name": "store", "version": "0.1.0", "alias": alias});
    t.write(
        "shop/Chart.yaml",
        format!("{}dependencies: {}", t.read("shop/Chart.yaml"), json!(["a", "b"].map(aliased))),
    );
    let probe = "{apiVersion: v1, kind: Pod, metadata: {generateName: probe-, annotations: {helm.sh/hook: test}}}";
    t.write("shop/templates/tests/probe.yaml", probe);
    let values = "{replicaCount: 0, ingress: {enabled: true}, a: {replicaCount: 0}, b: {replicaCount: 0}}";
    template(&t, &format!("spec: {{include: [helm: {{chart: shop, values: {values}}}]}}"));
    t.run("validate").succeeds().prints("Valid: 11 objects").omits("probe-");
    t.run("sync").succeeds().prints("11 created");
    t.run("sync --dry-run --exit-code --recheck").succeeds();
    t.write("export.yaml", t.run("export --name app").succeeds().stdout);
    t.run("diff -f export.yaml --exit-code").succeeds();
}

/// An OCI registry that holds one packaged chart, as `charts/store:1.2.3`.
fn registry(t: &Test, package: Vec<u8>) -> Server {
    const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
    let digest = |bytes: &[u8]| {
        let hash = ring::digest::digest(&ring::digest::SHA256, bytes);
        hash.as_ref().iter().fold("sha256:".to_owned(), |text, byte| format!("{text}{byte:02x}"))
    };
    let config = br#"{"apiVersion": "v2", "name": "store", "version": "1.2.3"}"#.to_vec();
    let describe = |sort: &str, bytes: &[u8]| json!({"mediaType": format!("application/vnd.cncf.helm.{sort}"), "digest": digest(bytes), "size": bytes.len()});
    let layers = [describe("chart.content.v1.tar+gzip", &package)];
    let manifest = json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": describe("config.v1+json", &config), "layers": layers});
    let manifest = manifest.to_string().into_bytes();
    let mut contents = HashMap::from([manifest.clone(), config, package].map(|bytes| (digest(&bytes), bytes)));
    contents.insert("1.2.3".into(), manifest);
    let service = hyper::service::service_fn(move |request: http::Request<_>| {
        let found = contents.get(request.uri().path().rsplit('/').next().unwrap()).cloned();
        let reply = http::Response::builder().status(if found.is_some() { 200 } else { 404 });
        let bytes = bytes::Bytes::from(found.unwrap_or_default());
        let reply = reply.header("content-type", MANIFEST).header("docker-content-digest", digest(&bytes));
        std::future::ready(reply.header("content-length", bytes.len()).body(Full::new(bytes)))
    });
    Server::of_streams(Some(t.tls()), move |stream| {
        let served = hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service.clone());
        async { served.await.map_err(io::Error::other) }
    })
}

#[test]
fn a_chart_comes_from_an_oci_registry() {
    let t = Test::new();
    chart(&t, "chart", SETTINGS);
    t.helm("package chart").succeeds();
    let server = registry(&t, std::fs::read(t.path("store-1.2.3.tgz")).unwrap());
    let run = |line, version| {
        let address = server.url.replace("https", "oci");
        template(&t, &format!("spec: {{include: [helm: {{chart: '{address}/charts/store', version: {version}}}]}}"));
        t.kubeplan(line).env("SSL_CERT_FILE", t.sandbox_folder().join("ca.crt")).run()
    };
    run("sync", "1.2.3").succeeds().prints("ConfigMap $NS/app").prints("1 created");
    run("render", "9.9.9").fails().says("helm failed").says("9.9.9");
}

#[test]
fn helm_sees_the_cluster_that_kubeplan_sees() {
    let t = Test::new();
    chart(&t, "chart", PASSWORD);
    template(&t, "spec: {include: [helm: {chart: chart}]}");
    t.kubeplan("diff").env("HELM_KUBECONTEXT", "another").env("HELM_KUBEASUSER", "nobody").run().succeeds();
}

#[test]
fn a_secret_stays_hidden_as_a_chart_encodes_it() {
    let t = Test::new();
    template(
        &t,
        "spec:\n  vars: {key: {secret: true, fromEnv: KEY}}\n  include: [helm: {chart: chart, values: {key: '${{ vars.key }}'}}]",
    );
    for (line, data, said) in [
        ("validate", "a: {{ fail (toJson .Values.key) }}", "execution error"),
        ("validate", "a: {{ fail (toYaml .Values) }}", "execution error"),
        ("validate", "a: {{ upper .Values.key | quote }}\n  a: b", "is given again"),
        ("diff", "a: {{ toJson .Values | quote }}\n  b: {{ toYaml .Values | quote }}", "(secret)"),
    ] {
        chart(&t, "chart", &format!("{}data:\n  {data}", config_map("a")));
        let shown = t.kubeplan(line).env("KEY", "hunter2&co\nhunter3 too").run().transcript();
        assert!(shown.contains(said) && !shown.to_lowercase().contains("hunter"), "{shown}");
    }
}

#[test]
fn a_program_ends_with_kubeplan() {
    let t = Test::new();
    chart(&t, "chart", SETTINGS);
    template(&t, "spec: {include: [helm: {chart: chart}]}");
    // It holds the pipe open, so the pipe ends when it does.
    t.script("bin/helm", "exec /bin/sleep 600 3> alive");
    t.program("mkfifo", "alive").run().succeeds();
    for (line, signal) in [("render", Signal::TERM), ("sync", Signal::TERM), ("sync", Signal::KILL)] {
        let mut run = t.kubeplan(line).env("PATH", t.path("bin")).spawn();
        let path = t.path("alive");
        let (opened, is_open) = std::sync::mpsc::channel();
        let reader = std::thread::spawn(move || {
            let pipe = std::fs::File::open(path).unwrap();
            opened.send(()).unwrap();
            io::read_to_string(pipe).unwrap()
        });
        eventually("helm starts", || is_open.try_recv().is_ok());
        run.signal(signal);
        eventually("helm ends", || reader.is_finished());
    }
}

#[test]
fn helms_output_does_not_outlast_a_run_that_is_killed() {
    let t = Test::new();
    chart(&t, "chart", SETTINGS);
    template(&t, "spec: {include: [helm: {chart: chart}]}");
    t.script(
        "bin/helm",
        r#"[ "$1" = version ] && echo v4.2.0 && exit
        for argument; do case $argument in --output-dir=*) folder=${argument#*=};; esac; done
        echo password > "$folder/secret.yaml"
        echo "$folder" >> folders
        exec /bin/sleep 600"#,
    );
    for signal in [Signal::INT, Signal::KILL] {
        t.write("folders", "");
        let folders = || std::fs::read_to_string(t.path("folders")).unwrap();
        let remaining = || folders().lines().filter(|folder| std::path::Path::new(folder).exists()).count();
        let mut run = t.kubeplan("diff").env("PATH", t.path("bin")).spawn();
        eventually("the rendering has begun", || remaining() == 1);
        run.signal(signal);
        eventually("its folder is gone", || remaining() == 0);
    }
}

#[test]
fn helm_reads_values_whose_last_line_fills_its_buffer() {
    let t = Test::new();
    chart(&t, "chart", &(config_map("chart") + "data: {length: '{{ len (.Values.text | default list) }}'}"));
    for size in [4096, 8192] {
        let length = size - r#"{"text":""}"#.len();
        let values = json!({"text": "x".repeat(length)}).to_string();
        t.write("values.json", &values);
        for source in [format!("values: {values}"), "valuesFiles: [values.json]".into()] {
            template(&t, &format!("spec:\n  include:\n    - helm:\n        chart: chart\n        {source}"));
            assert_eq!(rendered(t.kubeplan("render"))[0]["data"]["length"], length.to_string());
            t.run("sync").succeeds();
            assert_eq!(t.get("ConfigMap/chart")["data"]["length"], length.to_string());
        }
    }
}
