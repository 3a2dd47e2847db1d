//! Keeps `src/schema/built_in.json` true to the API server. `UPDATE_SCHEMAS=1` writes it anew.

use std::fs;

use serde_json::{Map, Value, json};

use crate::support::{Test, repository};

const PATH: &str = "src/schema/built_in.json";

#[test]
fn the_table_of_built_in_kinds_is_what_the_server_publishes() {
    let published = table(&Test::new());
    if std::env::var_os("UPDATE_SCHEMAS").is_some() {
        fs::write(repository(PATH), one_entry_a_line(&published)).unwrap();
    }
    let embedded: Value = serde_json::from_str(&fs::read_to_string(repository(PATH)).unwrap()).unwrap();
    if embedded["version"] == published["version"] {
        return assert!(embedded == published, "{PATH} is out of date: run this test with UPDATE_SCHEMAS=1");
    }
    // Another version has other fields, but nearly all are shared, and a field never changes its type.
    let (mut shared, mut all) = (0, 0);
    for (name, schema) in
        entries(&published["types"]).filter(|(name, _)| !name.contains("beta") && !name.contains("alpha"))
    {
        for (field, theirs) in entries(&schema["properties"]) {
            all += 1;
            let Some(ours) = embedded["types"][name]["properties"].get(field) else { continue };
            assert_eq!(type_of(ours, &embedded), type_of(theirs, &published), "{name}.{field}");
            shared += 1;
        }
    }
    assert!(all > 1000 && shared * 100 >= all * 95, "only {shared} of the server's {all} fields are known");
}

fn type_of<'a>(schema: &'a Value, table: &'a Value) -> &'a Value {
    &schema.as_str().map_or(schema, |name| &table["types"][name])["type"]
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn table(t: &Test) -> Value {
    let get = |path: &str| t.request("GET", path, None).1;
    let (mut kinds, mut resources, mut schemas) = (Map::new(), Map::new(), Map::new());
    for (path, _) in entries(&get("/openapi/v3")["paths"]) {
        // Other tests add custom resources meanwhile.
        let built_in =
            |group: &str| !group.contains('.') || group.ends_with(".k8s.io") && !group.starts_with("gateway.");
        let parts: Vec<_> = path.split('/').collect();
        if !(path == "api/v1"
            || matches!(parts[..], ["apis", group, _] if built_in(group) && !group.contains("metrics")))
        {
            continue;
        }
        let document = get(&format!("/openapi/v3/{path}"));
        let created = entries(&document["paths"]).filter(|(path, _)| !path.contains("{name}"));
        for (path, operations) in created {
            let Some(name) = operations["post"]["requestBody"]["content"]["*/*"]["schema"]["$ref"].as_str() else {
                continue;
            };
            let kind = operations["post"]["x-kubernetes-group-version-kind"]["kind"].as_str().unwrap();
            let (key, paths) = (format!("{} {kind}", parts[1..].join("/")), &document["paths"]);
            let facts = json!({
                "plural": path.rsplit('/').next(),
                "namespaced": path.contains("{namespace}"),
                "status": paths.get(format!("{path}/{{name}}/status")).is_some(),
                "stored": operations.get("get").is_some(),
            });
            resources.insert(key.clone(), facts);
            kinds.insert(key, short(name).into());
        }
        schemas.extend(entries(&document["components"]["schemas"]).map(|(name, schema)| (short(name), schema.clone())));
    }
    let mut types = Map::new();
    kinds.values().for_each(|name| add_type(name.as_str().unwrap(), &schemas, &mut types));
    let version = get("/version");
    let version = format!("{}.{}", version["major"].as_str().unwrap(), version["minor"].as_str().unwrap());
    json!({"version": version, "kinds": kinds, "resources": resources, "types": types})
}

/// `core.v1.Pod` for `#/components/schemas/io.k8s.api.core.v1.Pod`.
fn short(name: &str) -> String {
    let parts: Vec<_> = name.split('.').collect();
    parts[parts.len() - 3..].join(".")
}

fn add_type(name: &str, schemas: &Map<String, Value>, types: &mut Map<String, Value>) {
    if types.contains_key(name) {
        return;
    }
    // Some types contain themselves.
    types.insert(name.into(), Value::Null);
    types[name] = match name {
        "api.resource.Quantity" => json!({"format": "quantity"}),
        "util.intstr.IntOrString" => json!({"x-kubernetes-int-or-string": true}),
        "string" | "integer" | "number" | "boolean" | "object" => json!({"type": name}),
        _ => Value::Object(facts(&schemas[name], schemas, types)),
    };
    for (_, fields) in ALSO_NEEDED.iter().filter(|(known, _)| *known == name) {
        let listed = types[name]["required"].as_array().cloned().unwrap_or_default();
        types[name]["required"] = listed.into_iter().chain(fields.split(' ').map(Value::from)).collect();
    }
}

/// The facts of a schema, or the name of a type if that says it all.
fn reference(schema: &Value, schemas: &Map<String, Value>, types: &mut Map<String, Value>) -> Value {
    let name = match schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str()) {
        Some(name) => short(name),
        None => match facts(schema, schemas, types) {
            facts if facts.keys().eq(["type"]) => facts["type"].as_str().unwrap().into(),
            facts => return facts.into(),
        },
    };
    add_type(&name, schemas, types);
    name.into()
}

fn facts(schema: &Value, schemas: &Map<String, Value>, types: &mut Map<String, Value>) -> Map<String, Value> {
    let mut facts = Map::new();
    for (key, value) in entries(schema) {
        let fact = match key.as_str() {
            "type" | "x-kubernetes-list-map-keys" => value.clone(),
            "default" if value.as_str().is_some_and(|text| !text.is_empty()) => value.clone(),
            // Go cannot tell an empty string from an absent one.
            "enum" => value.as_array().unwrap().iter().cloned().chain(["".into()]).collect(),
            "items" | "additionalProperties" => reference(value, schemas, types),
            "properties" => entries(value)
                .map(|(name, field)| {
                    match name == "status" && schema.get("x-kubernetes-group-version-kind").is_some() {
                        true => (name.clone(), json!({})),
                        false => (name.clone(), reference(field, schemas, types)),
                    }
                })
                .collect(),
            "required" => {
                value.as_array().unwrap().iter().filter(|name| is_needed(name.as_str().unwrap())).cloned().collect()
            }
            _ => continue,
        };
        if fact != json!([]) {
            facts.insert(key.clone(), fact);
        }
    }
    facts
}

/// OpenAPI calls many fields required that the server lets be empty, or fills in, such as `roleRef.apiGroup`.
fn is_needed(name: &str) -> bool {
    const NEEDED: [&str; 13] = [
        "admissionReviewVersions",
        "containerPort",
        "containers",
        "jobTemplate",
        "mountPath",
        "name",
        "pathType",
        "roleRef",
        "schedule",
        "selector",
        "sideEffects",
        "template",
        "verbs",
    ];
    NEEDED.contains(&name)
}

/// The other fields that the server requires. `layering.rs` holds `validate` to the server's own verdict.
const ALSO_NEEDED: &[(&str, &str)] = &[
    ("apiextensions.v1.CustomResourceDefinitionNames", "kind plural"),
    ("apiextensions.v1.CustomResourceDefinitionSpec", "group names scope versions"),
    ("apps.v1.DaemonSet", "spec"),
    ("apps.v1.Deployment", "spec"),
    ("apps.v1.StatefulSet", "spec"),
    ("autoscaling.v2.CrossVersionObjectReference", "kind"),
    ("autoscaling.v2.HorizontalPodAutoscalerSpec", "maxReplicas scaleTargetRef"),
    ("batch.v1.CronJob", "spec"),
    ("batch.v1.Job", "spec"),
    ("core.v1.ConfigMapKeySelector", "key"),
    ("core.v1.Container", "image"),
    ("core.v1.HTTPGetAction", "port"),
    ("core.v1.HostPathVolumeSource", "path"),
    ("core.v1.KeyToPath", "key path"),
    ("core.v1.ObjectFieldSelector", "fieldPath"),
    ("core.v1.PersistentVolumeClaimVolumeSource", "claimName"),
    ("core.v1.Pod", "spec"),
    ("core.v1.PodAffinityTerm", "topologyKey"),
    ("core.v1.PodTemplateSpec", "spec"),
    ("core.v1.SeccompProfile", "type"),
    ("core.v1.SecretKeySelector", "key"),
    ("core.v1.SecretVolumeSource", "secretName"),
    ("core.v1.ServicePort", "port"),
    ("core.v1.TCPSocketAction", "port"),
    ("core.v1.TopologySpreadConstraint", "maxSkew topologyKey whenUnsatisfiable"),
    ("meta.v1.LabelSelectorRequirement", "key operator"),
    ("networking.v1.HTTPIngressPath", "backend"),
    ("networking.v1.HTTPIngressRuleValue", "paths"),
    ("networking.v1.IngressServiceBackend", "port"),
    ("rbac.v1.RoleRef", "kind"),
    ("rbac.v1.Subject", "kind"),
    ("storage.v1.StorageClass", "provisioner"),
];

fn one_entry_a_line(table: &Value) -> String {
    let section = |key: &str| {
        let lines: Vec<_> = entries(&table[key]).map(|(name, value)| format!("\"{name}\":{value}")).collect();
        format!("\"{key}\":{{\n{}\n}}", lines.join(",\n"))
    };
    format!("{{\"version\":{},\n{}}}\n", table["version"], ["kinds", "resources", "types"].map(section).join(",\n"))
}
