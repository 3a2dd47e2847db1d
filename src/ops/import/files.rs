//! The files of an imported Stack. What its environments share is written once.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use serde_json::{Map, Value, json};

use crate::foreign::values::{self, Leaf};
use crate::foreign::{OBJECTS_FILE, Origin, Release, set_names};
use crate::model::{json, yaml};

/// The releases of one environment, or of one cluster.
pub struct Variant {
    pub name: String,
    pub context: Option<String>,
    pub releases: Vec<Release>,
}

/// By their paths in the folder.
#[derive(Default)]
pub struct Files {
    pub texts: BTreeMap<PathBuf, String>,
    /// Each with the file that it is a copy of.
    pub copies: BTreeMap<PathBuf, PathBuf>,
    pub variables: Vec<SecretVariable>,
}

pub struct SecretVariable {
    pub name: String,
    pub from_env: String,
    /// Which value of which release it is.
    pub description: String,
    /// By the variants that have it.
    pub values: BTreeMap<String, String>,
}

pub struct Layout<'a> {
    pub stack: &'a str,
    pub variants: &'a [Variant],
    /// The variants are the clusters of one environment.
    pub lists_clusters: bool,
    /// Where a chart is, from the folder of the Stack.
    pub place: &'a dyn Fn(&Path) -> PathBuf,
    /// The variables of this process, by their values.
    pub environment: &'a BTreeMap<String, String>,
}

/// A release in one of the variants.
type Member<'a> = (&'a Variant, &'a Release);

impl Layout<'_> {
    pub fn files(&self) -> Files {
        let names = self.set_names();
        let mut sets = Vec::<(&String, Vec<Member>, BTreeSet<&String>)>::new();
        for (variant, names) in self.variants.iter().zip(&names) {
            for (release, name) in variant.releases.iter().zip(names).filter(|(release, _)| release.origin.is_some()) {
                let index = sets.iter().position(|(other, ..)| *other == name).unwrap_or(sets.len());
                if index == sets.len() {
                    sets.push((name, Vec::new(), BTreeSet::new()));
                }
                sets[index].1.push((variant, release));
                sets[index].2.extend(release.needs.iter().map(|needed| &names[*needed]));
            }
        }
        let mut files = Files::default();
        let mut entries = Vec::new();
        for (name, members, needs) in &sets {
            let folder = Path::new("releases").join(name.trim_start_matches('/').replace('/', "."));
            let is_needed = sets.iter().any(|(.., needs)| needs.contains(name));
            // A Stack has these once for all environments, so it takes the most patient of each.
            let mut release = Release { needs: BTreeSet::new(), ..members[0].1.clone() };
            for (_, Release { settings: other, .. }) in members {
                release.settings.wait = release.settings.wait.max(other.wait);
                release.settings.timeout = release.settings.timeout.max(other.timeout);
                release.settings.creates_namespace |= other.creates_namespace;
            }
            let mut entry = release.entry(&[]);
            entry["path"] = json!(folder);
            if !needs.is_empty() {
                entry["needs"] = json!(needs);
            }
            if entry["wait"] == false && !is_needed {
                json::remove(&mut entry, &["wait"]);
            }
            if members.len() < self.variants.len() {
                entry["when"] = condition("cluster.env", members).into();
            }
            if !all_equal(members.iter().map(|(_, release)| &release.namespace)) {
                json::remove(&mut entry, &["namespace"]);
            }
            let template = self.template(name, &folder, members, &mut files);
            files.texts.insert(folder.join("kubeplan.yaml"), text(&template));
            entries.push(entry);
        }
        let mut spec = json!({"sets": entries});
        if self.lists_clusters {
            let cluster = |it: &Variant| json!({"name": it.name, "context": it.context, "env": it.name});
            spec["clusters"] = self.variants.iter().map(cluster).collect();
        }
        files.texts.insert("kubeplan.yaml".into(), text(&document("Stack", self.stack, spec)));
        files
    }

    /// A name that one variant has in several namespaces is written with its namespace in all of them.
    fn set_names(&self) -> Vec<Vec<String>> {
        let installed =
            |variant: &Variant| Vec::from_iter(variant.releases.iter().filter(|it| it.origin.is_some()).cloned());
        let all = self.variants.iter().flat_map(|variant| set_names(&installed(variant)));
        let repeated = BTreeSet::from_iter(all.filter_map(|name| Some(name.split_once('/')?.1.to_owned())));
        let name = |Release { name, namespace, .. }: &Release| {
            if repeated.contains(name) {
                format!("{}/{name}", namespace.as_deref().unwrap_or_default())
            } else {
                name.clone()
            }
        };
        self.variants.iter().map(|variant| variant.releases.iter().map(name).collect()).collect()
    }

    fn template(&self, name: &str, folder: &Path, members: &[Member], files: &mut Files) -> Value {
        let mut spec = json!({});
        let set = |spec: &mut Value, variant: &Variant, keys: &[&str], value: Value| {
            json::set(spec, &[&["environments", &variant.name], keys].concat(), value);
        };
        let first_variable = files.variables.len();
        let mut values_files = Vec::new();
        match members {
            [(variant, release @ Release { origin: Some(Origin::Objects), .. })] => {
                let variable = |leaf: &Leaf| self.variable(name, variant, leaf, &mut files.variables, first_variable);
                let objects = values::with_variables(&release.values, &release.secrets, variable);
                let text = Vec::from_iter(json::children(&objects).map(yaml::to_string)).join("---\n");
                files.texts.insert(folder.join(OBJECTS_FILE), text);
            }
            _ => values_files = self.values_files(name, folder, members, files),
        }
        let mut patches = Vec::new();
        for (variant, release) in members {
            let variable = |leaf: &Leaf| {
                let leaf = Leaf { pointer: format!("/patches{}", leaf.pointer), ..*leaf };
                self.variable(name, variant, &leaf, &mut files.variables, first_variable)
            };
            patches.push(values::with_variables(&json!(release.patches), &release.patch_secrets, variable));
        }
        for variable in &files.variables[first_variable..] {
            let SecretVariable { name, from_env, description, values } = variable;
            json::set(
                &mut spec,
                &["vars", name],
                json!({"description": description, "secret": true, "fromEnv": from_env}),
            );
            for (variant, _) in members.iter().filter(|(variant, _)| !values.contains_key(&variant.name)) {
                set(&mut spec, variant, &["vars", name], "unused".into());
            }
        }
        let written = |path: &Path| Path::new("../..").join((self.place)(path)).display().to_string();
        let mut includes =
            Vec::from_iter(members.iter().map(|(_, release)| release.include(written).unwrap_or_default()));
        let versions = Vec::from_iter(includes.iter().map(|include| include["helm"]["version"].clone()));
        if !all_equal(versions.iter()) && versions.iter().all(Value::is_string) {
            json::set(&mut spec, &["vars", "version"], json!({"type": "string"}));
            for (((variant, _), include), version) in members.iter().zip(&mut includes).zip(versions) {
                set(&mut spec, variant, &["vars", "version"], version);
                include["helm"]["version"] = "${{ vars.version }}".into();
            }
        }
        let mut distinct = Vec::<Value>::new();
        for include in &includes {
            if !distinct.contains(include) {
                distinct.push(include.clone());
            }
        }
        for include in &mut distinct {
            let own = Vec::from_iter(members.iter().zip(&includes).filter(|(_, it)| *it == include).map(|(it, _)| *it));
            if own.len() < members.len() {
                include["when"] = condition("env", &own).into();
            }
            if include.get("helm").is_some() && !values_files.is_empty() {
                include["helm"]["valuesFiles"] = json!(values_files);
            }
        }
        spec["include"] = distinct.iter().flat_map(|it| it.as_array().cloned().unwrap_or(vec![it.clone()])).collect();
        let has_same_patches = all_equal(patches.iter());
        let has_same_namespace = all_equal(members.iter().map(|(_, release)| &release.namespace));
        for ((variant, release), patches) in members.iter().zip(patches) {
            match release.patches.len() {
                0 => {}
                _ if has_same_patches => spec["patches"] = patches,
                _ => set(&mut spec, variant, &["patches"], patches),
            }
            if !has_same_namespace && let Some(namespace) = &release.namespace {
                set(&mut spec, variant, &["namespace"], json!(namespace));
            }
            if !self.lists_clusters
                && let Some(context) = &variant.context
            {
                set(&mut spec, variant, &["context"], json!(context));
            }
            if self.variants.len() > 1 && spec["environments"][&variant.name].is_null() {
                set(&mut spec, variant, &[], json!({}));
            }
        }
        document("Template", &members[0].1.name, spec)
    }

    /// Adds the files, and returns the entries of `valuesFiles`. What is encrypted comes first, and stays as it is.
    fn values_files(&self, set: &str, folder: &Path, members: &[Member], files: &mut Files) -> Vec<Value> {
        let mut entries = Vec::new();
        let is_shared =
            all_equal(members.iter().map(|(_, it)| Vec::from_iter(it.encrypted.iter().map(|(path, _)| path))));
        let first_variable = files.variables.len();
        let mut plain = Vec::new();
        for (variant, release) in members {
            let mut decrypted = json!({});
            for (index, (path, values)) in release.encrypted.iter().enumerate() {
                let number = if index == 0 { String::new() } else { format!("-{}", index + 1) };
                let name = |environment: &str| {
                    format!("secrets{}{number}.yaml", if is_shared { String::new() } else { format!("-{environment}") })
                };
                files.copies.insert(folder.join(name(&variant.name)), path.clone());
                let entry =
                    if is_shared { json!(name("")) } else { json!({"path": name("${{ env }}"), "optional": true}) };
                if !entries.contains(&entry) {
                    entries.push(entry);
                }
                json::overlay(&mut decrypted, values.clone());
            }
            let variable = |leaf: &Leaf| self.variable(set, variant, leaf, &mut files.variables, first_variable);
            plain.push(values::with_variables(
                &values::without(&release.values, &decrypted),
                &release.secrets,
                variable,
            ));
        }
        let shared = plain.iter().cloned().reduce(|shared, other| values::common(&shared, &other)).unwrap_or_default();
        let own = Vec::from_iter(plain.iter().map(|whole| values::without(whole, &shared)));
        let entry = |path: &str, all: &[Value]| {
            let substitutes = all.iter().any(|values| values.to_string().contains("${{"));
            if substitutes { json!({"path": path, "substitute": true}) } else { json!(path) }
        };
        if values::has_entries(&shared) {
            files.texts.insert(folder.join("values.yaml"), yaml::to_string(&shared));
            entries.push(entry("values.yaml", &[shared]));
        }
        if own.iter().any(values::has_entries) {
            for ((variant, _), values) in members.iter().zip(&own) {
                files.texts.insert(folder.join(format!("values-{}.yaml", variant.name)), yaml::to_string(values));
            }
            entries.push(entry("values-${{ env }}.yaml", &own));
        }
        entries
    }

    /// The name of the variable for a secret. The set's own variables are those from `first` on.
    fn variable(
        &self,
        set: &str,
        variant: &Variant,
        leaf: &Leaf,
        all: &mut Vec<SecretVariable>,
        first: usize,
    ) -> String {
        let text = json::scalar_text(leaf.value).unwrap_or_default().into_owned();
        let path = Vec::from_iter(json::pointer_keys(&leaf.pointer)).join(".");
        let description = format!("{path} of the release {set}");
        // Clusters are synced together, so each needs a variable of its own.
        let description = if self.lists_clusters { format!("{description} on {}", variant.name) } else { description };
        let index = all[first..].iter().position(|it| it.description == description).map_or(all.len(), |it| first + it);
        if index == all.len() {
            let words = format!("{set} {path}").to_lowercase();
            let words =
                Vec::from_iter(words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()));
            let mut name = words.join("_");
            if self.lists_clusters {
                name += &format!("_{}", variant.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_lowercase());
            }
            while name.starts_with(|c: char| c.is_ascii_digit()) || all.iter().any(|other| other.name == name) {
                name.insert(0, '_');
            }
            let from_env = self.environment.get(&text).cloned().unwrap_or(name.to_uppercase());
            all.push(SecretVariable { name, from_env, description, values: BTreeMap::new() });
        }
        all[index].values.insert(variant.name.clone(), text);
        all[index].name.clone()
    }
}

fn all_equal<T: PartialEq>(items: impl Iterator<Item = T>) -> bool {
    Vec::from_iter(items).windows(2).all(|pair| pair[0] == pair[1])
}

fn condition(subject: &str, members: &[Member]) -> String {
    match members {
        [(variant, _)] => format!("${{{{ {subject} == {} }}}}", json!(variant.name)),
        _ => format!("${{{{ {subject} in {} }}}}", Value::from_iter(members.iter().map(|(it, _)| &*it.name))),
    }
}

fn document(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "kubeplan.dev/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// In the order in which a person would write the fields.
fn text(document: &Value) -> String {
    const ORDER: &str =
        "apiVersion kind metadata spec name path chart repo version namespace vars include helm target sets";
    fn lines(value: &Value) -> Vec<String> {
        if let Some(items) = value.as_array().filter(|items| items.iter().any(values::has_entries)) {
            let item = |item| {
                lines(item)
                    .into_iter()
                    .enumerate()
                    .map(|(n, line)| format!("{} {line}", if n == 0 { '-' } else { ' ' }))
            };
            return items.iter().flat_map(item).collect();
        }
        if !values::has_entries(value) {
            return yaml::to_string(value).lines().map(String::from).collect();
        }
        let mut entries = Vec::from_iter(json::entries(value));
        entries.sort_by_key(|(key, _)| ORDER.split(' ').position(|known| known == *key).unwrap_or(usize::MAX));
        let mut all = Vec::new();
        for (key, inner) in entries {
            if values::has_entries(inner) || !json::items(inner).is_empty() {
                all.push(format!("{}:", yaml::to_string(&json!(key)).trim_end()));
                all.extend(lines(inner).iter().map(|line| format!("  {line}")));
            } else {
                all.extend(
                    yaml::to_string(&Map::from_iter([(key.clone(), inner.clone())]).into()).lines().map(String::from),
                );
            }
        }
        all
    }
    lines(document).join("\n") + "\n"
}

/// The way from one absolute path to another.
pub fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    from.components().skip(shared).map(|_| Component::ParentDir).chain(to.components().skip(shared)).collect()
}
