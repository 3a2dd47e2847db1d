//! The generators of an ApplicationSet. Each gives maps of parameters, which are flat unless the style is Go's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Map, Value, json};

use super::globs;
use super::templating::Style;
use crate::foreign::unit::{Cluster, Resolution, Revision, Unrendered};
use crate::model::{json, limits};

pub struct Generators<'a, 'b> {
    pub style: Style,
    pub resolution: &'a mut Resolution<'b>,
}

/// Its type, and its settings.
pub fn settings(generator: &Value) -> (&str, &Value) {
    json::entries(generator).find(|(key, _)| *key != "selector").map_or(("", &Value::Null), |(key, it)| (key, it))
}

impl Generators<'_, '_> {
    pub fn generate(&mut self, generator: &Value) -> Result<Vec<Value>, Unrendered> {
        let mut all = match settings(generator) {
            ("list", settings) => self.list(settings)?,
            ("clusters", settings) => self.clusters(settings)?,
            ("git", settings) => self.git(settings)?,
            ("matrix", settings) => self.matrix(json::items(&settings["generators"]))?,
            ("merge", settings) => self.merge(settings)?,
            ("", _) => return Err(Unrendered::mistake("one of its generators is empty")),
            (other, _) => return Err(Unrendered::unknown(format!("its {other} generator needs the network"))),
        };
        all.retain(|parameters| selects(&generator["selector"], &flat(parameters)));
        check_count(all.len())?;
        Ok(all)
    }

    fn list(&self, settings: &Value) -> Result<Vec<Value>, Unrendered> {
        let more = self.resolution.documents("its `elementsYaml`", json::text(&settings["elementsYaml"]))?;
        let elements = json::items(&settings["elements"]).iter().chain(more.iter().flat_map(json::items));
        Ok(elements.map(|element| self.styled(element.clone())).collect())
    }

    fn clusters(&self, settings: &Value) -> Result<Vec<Value>, Unrendered> {
        let missing = || Unrendered::unknown("its clusters are not in Git; list them with --clusters FILE");
        let mut clusters = self.resolution.given.clusters.clone().ok_or_else(missing)?;
        let selector = &settings["selector"];
        // Argo CD's own cluster has no Secret, and so no label, unless it is given one.
        let selects_all = json::children(selector).all(|terms| json::children(terms).next().is_none());
        if selects_all && clusters.iter().all(|cluster| cluster.server != Cluster::LOCAL_SERVER) {
            clusters.push(Cluster {
                name: Cluster::LOCAL_NAME.into(),
                server: Cluster::LOCAL_SERVER.into(),
                ..Cluster::default()
            });
        }
        clusters.retain(|cluster| selects(selector, &cluster.labels));
        let parameters = |Cluster { name, server, project, labels, annotations }: Cluster| {
            let metadata = json!({"labels": labels, "annotations": annotations});
            json!({"name": name, "nameNormalized": normalized(&name), "server": server, "project": project, "metadata": metadata})
        };
        let all = self.with_values(clusters.into_iter().map(|it| self.styled(parameters(it))).collect(), settings)?;
        Ok(if settings["flatList"] == true { vec![json!({"clusters": all})] } else { all })
    }

    fn git(&mut self, settings: &Value) -> Result<Vec<Value>, Unrendered> {
        let revision = Revision::Any(json::scalar_text(&settings["revision"]).unwrap_or_default().into());
        let tree = self.resolution.git(json::text(&settings["repoURL"]), &revision)?;
        let has_files = json::items(&settings["directories"]).is_empty();
        let entries = json::items(&settings[if has_files { "files" } else { "directories" }]);
        let mut found = BTreeSet::new();
        // What one entry excludes, no other includes.
        for is_excluded in [false, true] {
            for entry in entries.iter().filter(|entry| (entry["exclude"] == true) == is_excluded) {
                let pattern = json::text(&entry["path"]).trim_start_matches("./");
                let glob = if has_files { globs::of_texts(pattern)? } else { globs::of_paths(pattern)? };
                if is_excluded {
                    found.retain(|name| !glob.is_match(name));
                    continue;
                }
                for name in globs::candidates(&tree, pattern)?.iter().map(|file| tree.name(file)) {
                    let folders = name.match_indices('/').map(|(at, _)| &name[..at]);
                    let visible = folders.take_while(|folder| !base_name(folder).starts_with('.'));
                    let names = if has_files { vec![&*name] } else { visible.collect() };
                    found.extend(names.into_iter().filter(|name| glob.is_match(name)).map(String::from));
                }
            }
        }
        check_count(found.len())?;
        let prefix = json::text(&settings["pathParamPrefix"]);
        let mut all = Vec::new();
        for name in &found {
            let (folder, file) = if has_files { name.rsplit_once('/').unwrap_or((".", name)) } else { (&**name, "") };
            let mut contents = vec![json!({})];
            if has_files {
                self.resolution.add_inputs(&tree, &tree.root.join(name))?;
                let content = tree.documents(&tree.root.join(name))?.into_iter().next().unwrap_or(json!({}));
                contents = if let Value::Array(items) = content { items } else { vec![content] };
            }
            for content in contents {
                if !content.is_object() {
                    return Err(Unrendered::mistake(format!("{name} is neither a map nor a list of maps")));
                }
                let mut parameters = self.styled(content);
                json::overlay(&mut parameters, self.path_parameters(prefix, folder, file));
                all.push(parameters);
            }
        }
        self.with_values(all, settings)
    }

    /// `file` is empty for a folder.
    fn path_parameters(&self, prefix: &str, folder: &str, file: &str) -> Value {
        let mut path = json!({"basename": base_name(folder), "basenameNormalized": normalized(base_name(folder))});
        if !file.is_empty() {
            json::overlay(&mut path, json!({"filename": file, "filenameNormalized": normalized(file)}));
        }
        if self.style.is_go {
            json::overlay(&mut path, json!({"path": folder, "segments": Vec::from_iter(folder.split('/'))}));
            return if prefix.is_empty() { json!({"path": path}) } else { json!({prefix: {"path": path}}) };
        }
        let key = if prefix.is_empty() { "path".into() } else { format!("{prefix}.path") };
        let mut parameters = self.styled(json!({&key: path}));
        for (index, segment) in folder.split('/').enumerate() {
            parameters[format!("{key}[{index}]")] = segment.into();
        }
        parameters[key] = folder.into();
        parameters
    }

    fn matrix(&mut self, generators: &[Value]) -> Result<Vec<Value>, Unrendered> {
        let [first, second] = generators else { return Err(Unrendered::mistake("a matrix takes two generators")) };
        let rows = self.generate(first)?;
        // Its own `values` may name its own parameters, which are not known yet.
        let mut second = second.clone();
        let kind = settings(&second).0.to_owned();
        let values = if self.style.is_go { json::remove(&mut second, &[&kind, "values"]) } else { None };
        let mut all = Vec::new();
        for (row, generator) in rows.iter().zip(self.style.render(&second, &rows)?) {
            let mut combined = self.generate(&generator)?;
            for column in &mut combined {
                let differs = |(key, value): &(&String, &Value)| column.get(key).is_some_and(|own| own != *value);
                if !self.style.is_go
                    && let Some((key, _)) = json::entries(row).find(differs)
                {
                    return Err(Unrendered::mistake(format!("both generators of its matrix give {key}")));
                }
                json::overlay(column, row.clone());
            }
            all.extend(combined);
            check_count(all.len())?;
        }
        self.with_values(all, &json!({"values": values}))
    }

    fn merge(&mut self, settings: &Value) -> Result<Vec<Value>, Unrendered> {
        let keys = json::items(&settings["mergeKeys"]);
        let ([first, others @ ..], [_, ..]) = (json::items(&settings["generators"]), keys) else {
            return Err(Unrendered::mistake("a merge takes generators and `mergeKeys`"));
        };
        let key_of = |parameters: &Value| {
            let flat = flat(parameters);
            Vec::from_iter(keys.iter().map(|key| flat.get(json::text(key)).cloned()))
        };
        let mut all = self.generate(first)?;
        let indexes = BTreeMap::from_iter(all.iter().enumerate().map(|(index, it)| (key_of(it), index)));
        if indexes.len() < all.len() {
            return Err(Unrendered::mistake("its `mergeKeys` do not tell the first generator's parameters apart"));
        }
        for generator in others {
            for parameters in self.generate(generator)? {
                if let Some(index) = indexes.get(&key_of(&parameters)) {
                    json::overlay(&mut all[*index], parameters);
                }
            }
        }
        Ok(all)
    }

    /// The `values` of a generator are templates of its other parameters.
    fn with_values(&self, mut all: Vec<Value>, settings: &Value) -> Result<Vec<Value>, Unrendered> {
        if settings["values"].is_object() {
            for (values, parameters) in self.style.render(&settings["values"], &all)?.into_iter().zip(&mut all) {
                json::overlay(parameters, self.styled(json!({"values": values})));
            }
        }
        Ok(all)
    }

    fn styled(&self, parameters: Value) -> Value {
        if self.style.is_go {
            return parameters;
        }
        Map::from_iter(flat(&parameters).into_iter().map(|(key, text)| (key, text.into()))).into()
    }
}

fn check_count(count: usize) -> Result<(), Unrendered> {
    let message = "it exceeds the limit of 1,000 Applications";
    if count > limits::STACK_ENTRIES { Err(Unrendered::unknown(message)) } else { Ok(()) }
}

/// Each scalar as text, by its keys joined with dots.
fn flat(parameters: &Value) -> BTreeMap<String, String> {
    let items = json::items(parameters).iter().enumerate().map(|(index, item)| (index.to_string(), item));
    let mut all = BTreeMap::new();
    for (key, inner) in json::entries(parameters).map(|(key, inner)| (key.clone(), inner)).chain(items) {
        all.extend(flat(inner).into_iter().map(|(rest, text)| (format!("{key}.{rest}"), text)));
        all.extend(json::scalar_text(inner).map(|text| (key, text.into())));
    }
    all
}

/// Unlike Kubernetes, Argo CD lets a selector name any text.
fn selects(selector: &Value, labels: &BTreeMap<String, String>) -> bool {
    let is = |key: &str, value: &Value| labels.get(key).is_some_and(|own| json::scalar_text(value) == Some(own.into()));
    let holds = |term: &Value| {
        let key = json::text(&term["key"]);
        let is_listed = json::items(&term["values"]).iter().any(|value| is(key, value));
        match json::text(&term["operator"]) {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => labels.contains_key(key),
            _ => !labels.contains_key(key),
        }
    };
    json::entries(&selector["matchLabels"]).all(|(key, value)| is(key, value))
        && json::items(&selector["matchExpressions"]).iter().all(holds)
}

fn base_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}

fn normalized(text: &str) -> String {
    let name = text.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    format!("{name:.253}").trim_matches(['-', '.']).into()
}
