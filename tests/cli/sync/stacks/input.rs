//! The Stack document, and the flags that go with it.

use super::*;

#[test]
fn each_mistake_in_a_stack_is_named_with_its_place() {
    let t = Test::offline();
    let a = t.set("a", &[note("a")]);
    let with = |patch: Value| json!({"sets": [a.clone().with(patch)]});
    let staged = |stages: Value| json!({"sets": [a], "clusters": [{"name": "x"}, {"name": "y"}], "stages": stages});
    let on = |clusters: Value| json!({"sets": [a], "clusters": clusters});
    for (spec, code, words) in [
        (json!({"sets": []}), "empty-template", "has no set"),
        (json!({"sets": [a, a]}), "invalid-template", "two sets are named `a`"),
        (json!({"sets": vec![&a; 1001]}), "limit-exceeded", "1,000 sets"),
        (
            json!({"sets": [needing(a.clone(), &["b"]), needing(t.set("b", &[note("b")]), &["a"])]}),
            "dependency-cycle",
            "b needs a needs b",
        ),
        (json!({"sets": [a, t.set("b", &[note("a")])]}), "duplicate-object", "is also in the set a"),
        (with(json!({"needs": ["c"]})), "invalid-template", "no set is named `c`"),
        (with(json!({"need": []})), "invalid-template", "did you mean `needs`"),
        (with(json!({"path": "."})), "invalid-template", "cannot be a set of one"),
        (with(json!({"path": "../home"})), "unreadable-file", "is outside"),
        (with(json!({"when": "${{ cluster.nmae }}"})), "invalid-expression", "cluster has a `name`"),
        (with(json!({"vars": {"x": 1}})), "invalid-variable", "`x` is not declared"),
        (on(json!([])), "invalid-template", "`clusters` lists nothing"),
        (on(json!([{"name": "x", "context": ""}])), "invalid-template", "`context` is empty"),
        (on(json!([{"name": "x"}, {"name": "y", "context": "x"}])), "duplicate-cluster", "are the same one"),
        (staged(json!([{"clusters": ["x"]}])), "invalid-template", "y is in no stage"),
        (staged(json!([{"clusters": ["x"]}, {"clusters": ["*"]}])), "invalid-template", "x is in two stages"),
        (staged(json!([{"clusters": ["*", "z"]}])), "invalid-template", "`z` matches no cluster"),
        (staged(json!([{"clusters": ["*"], "soak": 5}])), "invalid-template", "write it as 90s"),
        (staged(json!([{"clusters": ["*"], "parallel": 0}])), "invalid-template", "1 or more"),
    ] {
        t.stack(spec);
        let error = t.run("validate -o json").fails().says(words).json()["errors"][0].take();
        assert!(error["code"] == code && error["line"].is_u64(), "{words}: {error}");
    }
    t.stack(with(json!({"vars": {"pasword": "hunter2"}})));
    t.run("validate").fails().says("is not declared").omits("hunter2");
    t.stack(on(json!([{"name": "x", "env": "dev"}])));
    for (line, words) in [
        ("validate --name b", "--name is not for a Stack"),
        ("validate -e prod", "another `env`"),
        ("validate -f kubeplan.yaml -f a.yaml", "together with manifests"),
        ("validate -f a.yaml --only set:a", "are for a Stack"),
        ("sync --context x", "--only cluster:NAME"),
        ("sync -f a.yaml --name a --prune-sets", "is for a Stack"),
        ("rollback --prune-sets", "not for a rollback"),
    ] {
        t.run(line).fails().says(words);
    }
}

#[test]
fn variables_and_environments_go_to_the_sets_that_have_them() {
    let t = Test::offline();
    let template = |name: &str, spec: Value, value: &str| {
        let header = object("kubeplan.dev/v1", "Template", "overridden", json!({"spec": spec}));
        t.set(name, &[header, config("${{ set.name }}", json!({"value": value}))])
    };
    let spec = json!({"vars": {"region": {}, "tag": {"default": "1"}}, "environments": {"dev": {}, "prod": {"vars": {"region": "none"}}}});
    template("shop", spec, "${{ env }} ${{ vars.region }} ${{ vars.tag }}");
    template("tools", json!({"vars": {"only": {"default": "1"}}}), "${{ vars.only }}");
    t.write(
        "kubeplan.yaml",
        r#"
        apiVersion: kubeplan.dev/v1
        kind: Stack
        metadata: {name: platform}
        spec:
          sets:
            - {name: shop, path: shop.yaml, needs: [tools], vars: {region: "${{ cluster.vars.region }}"}}
            - name: tools
              path: tools.yaml
              when: '${{ cluster.name != "prod" }}'
          clusters:
            - {name: staging, env: dev, vars: {region: 1.10}}
            - {name: prod, env: prod, vars: {region: no}}
        "#,
    );
    let values = |command: Command| {
        let runs = command.arg("-ojson").run().succeeds().json()["runs"].take();
        Value::from_iter(runs.as_array().unwrap().iter().map(|run| run["items"][0]["data"]["value"].clone()))
    };
    assert_eq!(values(t.kubeplan("render --var tag=2 --var only=3")), json!(["3", "dev 1.10 2", "prod no 2"]));
    let piped =
        t.kubeplan("render -f - --only cluster:prod --var only=3 --var region=eu").stdin(t.read("kubeplan.yaml"));
    assert_eq!(values(piped), json!(["prod eu 1"]));
    t.run("render --var tga=2")
        .fails()
        .says("no set of the Stack declares the variable `tga`")
        .says("did you mean `tag`");
}
