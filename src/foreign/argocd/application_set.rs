//! An ApplicationSet is a unit whose objects are Applications.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::application::FINALIZER;
use super::generators::{self, Generators};
use super::templating::Style;
use crate::foreign::unit::{Part, Resolution, Rules, Unit, Unrendered};
use crate::model::json;

pub fn application_set(definition: &Value, resolution: &mut Resolution) -> Unit {
    let policy = json::text(&definition["spec"]["syncPolicy"]["applicationsSync"]);
    let keeps_dropped = matches!(policy, "create-only" | "create-update").then_some("deletes no Application");
    Unit {
        cluster: resolution.id.cluster.clone(),
        namespace: resolution.id.namespace().into(),
        rules: Rules { keeps_dropped, only_creates: policy == "create-only", ..Rules::default() },
        needs: Vec::new(),
        parts: applications(definition, resolution).map(|all| vec![Part::Objects(all)]),
    }
}

fn applications(definition: &Value, resolution: &mut Resolution) -> Result<Vec<Value>, Unrendered> {
    let spec = &definition["spec"];
    let style = Style::of(spec);
    let mut names = BTreeSet::new();
    let mut all = Vec::new();
    for generator in json::items(&spec["generators"]) {
        let parameters = Generators { style, resolution }.generate(generator)?;
        let mut template = json!({"metadata": {}, "spec": {}});
        for written in [&spec["template"], &generators::settings(generator).1["template"]] {
            overlay_set_fields(&mut template, written);
        }
        for mut rendered in style.render(&json!([template, spec["templatePatch"]]), &parameters)? {
            let mut application = rendered[0].take();
            for patch in resolution.documents("its `templatePatch`", json::text(&rendered[1]))? {
                json_patch::merge(&mut application, &patch);
            }
            let name = json::text(&application["metadata"]["name"]).to_owned();
            if name.is_empty() || !names.insert(name.clone()) {
                return Err(Unrendered::mistake(format!("it gives an Application no name of its own: `{name}`")));
            }
            let mut metadata = json!({"namespace": resolution.id.namespace()});
            let is_preserved = spec["syncPolicy"]["preserveResourcesOnDeletion"] == true;
            if !is_preserved && json::items(&application["metadata"]["finalizers"]).is_empty() {
                metadata["finalizers"] = json!([FINALIZER]);
            }
            let own = json!({"apiVersion": definition["apiVersion"], "kind": "Application", "metadata": metadata});
            json::overlay(&mut application, own);
            all.push(application);
        }
    }
    Ok(all)
}

/// A generator's template must have some fields, and leaves those empty that it does not mean.
fn overlay_set_fields(template: &mut Value, over: &Value) {
    for (key, value) in json::entries(over) {
        match template.get_mut(key) {
            Some(own) if own.is_object() && value.is_object() => overlay_set_fields(own, value),
            _ if value.is_null() || value == "" => {}
            _ => template[key] = value.clone(),
        }
    }
}
