//! From a document to the objects in it.

use ring::digest::{SHA256, digest};
use serde_json::Value;

use crate::model::kind::LIST;
use crate::model::words::{did_you_mean, quoted, type_name};
use crate::model::{Code, FieldPath, Gvk, Hook, Manifest, Origin, Problem, json};

/// The objects of a document, with lists flattened, and the problems of those that are not objects. Each object
/// comes with its part of `redacted`, a value of the document's shape.
pub fn flatten(
    mut body: Value,
    redacted: &Value,
    origin: Origin,
    found: &mut impl FnMut(Result<(Manifest, &Value), Problem>),
) {
    // Helm announces a chart that it pulled from a registry on standard output, ahead of the manifests.
    if body.as_object().is_some_and(|map| map.keys().eq(["Digest", "Pulled"])) {
        return;
    }
    if !is_list(&body) {
        return found(manifest(body, origin).map(|manifest| (manifest, redacted)));
    }
    let items = match json::remove(&mut body, &["items"]).unwrap_or_default() {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        other => {
            let problem =
                Problem::new(Code::InvalidObject, format!("`items` must be a list, not {}", type_name(&other)));
            return found(Err(problem.at(origin.locate(&FieldPath::of(&["items"])))));
        }
    };
    let item_kind = json::text(&body["kind"]).strip_suffix(LIST.name).filter(|kind| !kind.is_empty());
    for (index, (mut item, origin)) in items.into_iter().zip(origin.items("items")).enumerate() {
        if let (Some(map), Some(kind)) = (item.as_object_mut(), item_kind) {
            map.entry("kind").or_insert_with(|| kind.into());
            map.entry("apiVersion").or_insert_with(|| body["apiVersion"].clone());
        }
        // Helm runs a List as one hook.
        for (key, value) in json::entries(&body["metadata"]["annotations"]) {
            if key.starts_with("helm.sh/hook") && item["metadata"].is_object() {
                json::set(&mut item, &["metadata", "annotations", key], value.clone());
            }
        }
        flatten(item, &redacted["items"][index], origin, found);
    }
}

fn is_list(body: &Value) -> bool {
    let kind = json::text(&body["kind"]);
    let listed = body.get("items").is_some();
    listed && (kind.ends_with(LIST.name) || !kind.is_empty() && body["metadata"]["name"].is_null())
}

/// Checks what every object must have.
pub fn manifest(mut body: Value, origin: Origin) -> Result<Manifest, Problem> {
    name_hook(&mut body);
    let object = Object { body: &body, origin: &origin };
    if !body.is_object() {
        let problem = object.problem(&[], format!("a document must be a Kubernetes object, not {}", type_name(&body)));
        return Err(problem.hint("give it `apiVersion`, `kind` and `metadata`, and separate objects with `---` lines"));
    }
    let kind = object.require(&["kind"], "the object", "if this file is not a manifest, move it out of the folder")?;
    let api_version = object.require(&["apiVersion"], kind, "add one, such as `apiVersion: v1` or `apps/v1`")?;
    let is_word = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
    if !api_version.splitn(2, '/').all(is_word) {
        return Err(object
            .problem(&["apiVersion"], format!("{} is not an apiVersion", quoted(api_version)))
            .hint("write VERSION or GROUP/VERSION"));
    }
    let gvk = Gvk::new(api_version, kind);
    let hint = if api_version.starts_with("kustomize.config.k8s.io/") {
        "to build a kustomization, name its folder"
    } else if body["metadata"]["generateName"].is_string() {
        "`generateName` would make another object on every sync: name it, and for a Job add `kubeplan.dev/run: always`"
    } else {
        "add `metadata: {name: …}`"
    };
    let name = object.require(&["metadata", "name"], kind, hint)?;
    if name.contains(['/', '%']) || name == "." || name == ".." {
        let problem =
            object.problem(&["metadata", "name"], format!("{} cannot be the name of an object", quoted(name)));
        return Err(problem.hint("a name holds no `/` or `%`, and is not `.` or `..`"));
    }
    let namespace = object.text(&["metadata", "namespace"])?.map(String::from);
    let name = name.into();
    Ok(Manifest::new(gvk, name, namespace, body, origin))
}

struct Object<'a> {
    body: &'a Value,
    origin: &'a Origin,
}

impl<'a> Object<'a> {
    fn text(&self, keys: &[&str]) -> Result<Option<&'a str>, Problem> {
        match json::at(self.body, keys) {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text.as_str()).filter(|text| !text.is_empty())),
            other => {
                let message = format!("`{}` must be a string, not {}", keys.join("."), type_name(other));
                Err(self.problem(keys, message).hint("put it in quotes"))
            }
        }
    }

    fn require(&self, keys: &[&str], owner: &str, hint: &str) -> Result<&'a str, Problem> {
        self.text(keys)?.ok_or_else(|| {
            let problem = self.problem(keys, format!("{owner} has no `{}`", keys.join("."))).hint(hint);
            self.misspelt(keys).map_or(problem.clone(), |(path, hint)| problem.at(self.origin.locate(&path)).hint(hint))
        })
    }

    /// A key that looks like the first of `keys` that is missing.
    fn misspelt(&self, keys: &[&str]) -> Option<(FieldPath, String)> {
        let path = FieldPath::of(keys).resolve(self.body);
        let wanted = keys.get(path.0.len())?;
        json::entries(path.get(self.body)?).find_map(|(key, _)| Some((path.key(key), did_you_mean(key, [*wanted])?)))
    }

    fn problem(&self, keys: &[&str], message: String) -> Problem {
        Problem::new(Code::InvalidObject, message).at(self.origin.locate(&FieldPath::of(keys)))
    }
}

/// A hook with `generateName` gets the same name every time, so that a plan can name it and a run replaces the last.
fn name_hook(body: &mut Value) {
    const LONGEST_PREFIX: usize = 58;
    let (Value::Null, Some(prefix)) = (&body["metadata"]["name"], body["metadata"]["generateName"].as_str()) else {
        return;
    };
    let Some(hook) = Hook::of(body, true) else { return };
    let hash = digest(&SHA256, format!("{prefix} {} {}", hook.written, hook.weight).as_bytes());
    let suffix: String = hash.as_ref()[..5].iter().map(|byte| char::from(b'a' + byte % 26)).collect();
    let name =
        prefix.chars().take(LONGEST_PREFIX).collect::<String>() + if hook.events.is_empty() { "" } else { &suffix };
    json::set(body, &["metadata", "name"], name.into());
}
