//! The sources of an Application: directories, kustomizations and charts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::globs;
use crate::foreign::unit::{Chart, Part, Resolution, Revision, Unrendered};
use crate::foreign::{kustomize_edits, set_flag};
use crate::model::json;
use crate::template::tree::Tree;

/// The commit is another in every sync, and is not yet known in a preview.
const REVISION: &str = "0000000000000000000000000000000000000000";

struct Source<'a, 'b> {
    spec: &'a Value,
    fields: Value,
    namespace: &'a str,
    resolution: &'a mut Resolution<'b>,
}

pub fn parts(spec: &Value, namespace: &str, resolution: &mut Resolution) -> Result<Vec<Part>, Unrendered> {
    if !spec["sourceHydrator"].is_null() {
        return Err(Unrendered::unknown("it has a sourceHydrator"));
    }
    let sources = match json::items(&spec["sources"]) {
        [] if spec["source"].is_object() => std::slice::from_ref(&spec["source"]),
        [] => return Err(Unrendered::mistake("it has no source")),
        sources => sources,
    };
    let mut parts = Vec::new();
    for fields in sources {
        let is_only_ref = sources.len() > 1 && ["path", "chart"].iter().all(|key| json::text(&fields[key]).is_empty());
        if !is_only_ref {
            parts.push(Source { spec, fields: fields.clone(), namespace, resolution }.part()?);
        }
    }
    Ok(parts)
}

fn revision(source: &Value) -> String {
    json::scalar_text(&source["targetRevision"]).unwrap_or_default().into()
}

impl Source<'_, '_> {
    fn part(&mut self) -> Result<Part, Unrendered> {
        let url = json::text(&self.fields["repoURL"]).to_owned();
        let version = revision(&self.fields);
        let chart = json::text(&self.fields["chart"]).to_owned();
        if !chart.is_empty() || url.starts_with("oci://") && self.fields["helm"].is_object() {
            let repo = if url.contains("://") { url } else { format!("oci://{url}") };
            let (tree, origin) = match &*chart {
                "" => self.resolution.remote_chart(&repo, None, &version)?,
                _ => self.resolution.remote_chart(&chart, Some(&repo), &version)?,
            };
            let folder = origin.path().filter(|path| path.is_dir()).map(Path::to_owned);
            return self.helm(Chart::new(tree, origin), folder.as_deref());
        }
        let tree = if url.starts_with("oci://") {
            self.resolution.artifact(&url, &version.into())?
        } else {
            self.resolution.git(&url, &Revision::Any(version))?
        };
        let folder = tree.find(&tree.root, json::text(&self.fields["path"]))?;
        for name in [".argocd-source.yaml".into(), format!(".argocd-source-{}.yaml", self.resolution.id.object.name)] {
            if folder.join(&name).is_file() {
                json_patch::merge(&mut self.fields, &self.resolution.values(&tree, &folder.join(name))?);
            }
        }
        let named = ["plugin", "helm", "kustomize", "directory"].into_iter().find(|key| self.fields[key].is_object());
        let own = self.resolution.kustomization(&tree, &folder)?;
        match (named, own) {
            (Some("plugin"), _) => Err(Unrendered::unknown("a plugin renders it")),
            (Some("helm") | None, _) if folder.join("Chart.yaml").is_file() => {
                let origin = self.resolution.local_chart(&tree, &folder)?;
                self.helm(Chart::new(tree, origin), Some(&folder))
            }
            (Some("kustomize") | None, Some(own)) => self.kustomize(&tree, &folder, own),
            (Some("directory") | None, _) => self.directory(tree, &folder),
            (Some(tool), _) => Err(Unrendered::mistake(format!("{} has nothing for {tool}", tree.name(&folder)))),
        }
    }

    fn directory(&mut self, tree: Tree, folder: &Path) -> Result<Part, Unrendered> {
        let options = &self.fields["directory"];
        let glob = |key| options[key].as_str().filter(|it: &&str| !it.is_empty()).map(globs::of_texts).transpose();
        let include = glob("include")?;
        let exclude = glob("exclude")?;
        let mut files = Vec::new();
        for file in tree.files(folder)? {
            let name = file.strip_prefix(folder).unwrap_or(&file);
            let extension = name.extension().and_then(|it| it.to_str()).unwrap_or_default();
            let is_wanted = ["yaml", "yml", "json", "jsonnet"].contains(&extension)
                && (options["recurse"] == true || name.iter().count() == 1)
                && include.as_ref().is_none_or(|glob| glob.is_match(name))
                && exclude.as_ref().is_none_or(|glob| !glob.is_match(name));
            if !is_wanted {
                continue;
            }
            if extension == "jsonnet" {
                return Err(Unrendered::unknown(format!("{} is Jsonnet", tree.name(&file))));
            }
            self.resolution.add_inputs(&tree, &file)?;
            if Part::is_manifest(&tree.read(&file)?, &self.resolution.options.budget) {
                files.push(file);
            }
        }
        Ok(Part::Files(tree, files))
    }

    /// Argo CD runs `kustomize edit` in the folder.
    fn kustomize(&mut self, tree: &Tree, folder: &Path, own: Value) -> Result<Part, Unrendered> {
        let options = &self.fields["kustomize"];
        let mut document = own.clone();
        for key in ["namePrefix", "nameSuffix", "namespace"] {
            kustomize_edits::set(&mut document, key, &options[key]);
        }
        let images = json::items(&options["images"]).iter().map(|image| image_entry(&self.expand(json::text(image))));
        let images = Vec::from_iter(images);
        for mut image in images {
            let mut former = json::items(&document["images"]).iter().find(|it| it["name"] == image["name"]).cloned();
            for key in ["newName", "newTag", "digest"] {
                if image[key] == "*" {
                    image[key] = former.as_mut().map(|it| it[key].take()).unwrap_or_default();
                }
            }
            kustomize_edits::replace_named(&mut document, "images", image);
        }
        for replica in json::items(&options["replicas"]) {
            let count = set_flag::typed(json::scalar_text(&replica["count"]).unwrap_or_default().into());
            kustomize_edits::replace_named(&mut document, "replicas", json!({"name": replica["name"], "count": count}));
        }
        for (key, value) in json::entries(&options["commonLabels"]) {
            let value = self.expand(json::text(value));
            if options["labelWithoutSelector"] == true {
                let label =
                    json!({"pairs": {key: value}, "includeTemplates": options["labelIncludeTemplates"] == true});
                kustomize_edits::append(&mut document, "labels", [label]);
            } else {
                json::set(&mut document, &["commonLabels", key], value.into());
            }
        }
        for (key, value) in json::entries(&options["commonAnnotations"]) {
            let expands = options["commonAnnotationsEnvsubst"] == true;
            let value = if expands { self.expand(json::text(value)).into() } else { value.clone() };
            json::set(&mut document, &["commonAnnotations", key], value);
        }
        kustomize_edits::append(&mut document, "patches", json::items(&options["patches"]).to_vec());
        kustomize_edits::add_components(&mut document, options, tree, folder)?;
        Ok(Part::Build(self.resolution.build(tree, folder, document, Some(&own))?))
    }

    /// `folder` is that of the chart, if it is in one.
    fn helm(&mut self, mut chart: Chart, folder: Option<&Path>) -> Result<Part, Unrendered> {
        let options = self.fields["helm"].clone();
        let text_or = |key, default| options[key].as_str().filter(|it: &&str| !it.is_empty()).unwrap_or(default);
        let release = text_or("releaseName", &self.resolution.id.object.name);
        chart.set_release(release, text_or("namespace", self.namespace));
        chart.skips_crds = options["skipCrds"] == true;
        chart.skips_tests = options["skipTests"] == true;
        chart.skips_schema = options["skipSchemaValidation"] == true;
        for key in ["kubeVersion", "apiVersions"].into_iter().filter(|key| !options[key].is_null()) {
            chart.options.insert(key.into(), options[key].clone());
        }
        for written in json::items(&options["valueFiles"]).iter().map(json::text) {
            let may_be_missing = options["ignoreMissingValueFiles"] == true;
            for (tree, file) in self.files(written, &chart.tree, folder, may_be_missing)? {
                json::overlay(&mut chart.values, self.resolution.values(&tree, &file)?);
            }
        }
        let inline = match &options["valuesObject"] {
            Value::Null => {
                self.resolution.documents("its `helm.values`", json::text(&options["values"]))?.into_iter().next()
            }
            values => Some(values.clone()),
        };
        match inline {
            Some(values) if values.is_object() => json::overlay(&mut chart.values, values),
            Some(_) => return Err(Unrendered::mistake("its `helm.values` is no map")),
            None => {}
        }
        let mut assignments = Vec::new();
        for parameter in json::items(&options["parameters"]) {
            let value = self.expand(&json::scalar_text(&parameter["value"]).unwrap_or_default());
            assignments.push((
                parameter["forceString"] == true,
                format!("{}={value}", json::text(&parameter["name"])),
                None,
            ));
        }
        // Helm takes all of `--set` before `--set-string`.
        assignments.sort_by_key(|(is_text, ..)| *is_text);
        for parameter in json::items(&options["fileParameters"]) {
            for (tree, file) in self.files(json::text(&parameter["path"]), &chart.tree, folder, false)? {
                self.resolution.add_inputs(&tree, &file)?;
                let text = String::from_utf8_lossy(&tree.read(&file)?).into_owned();
                assignments.push((true, format!("{}=", json::text(&parameter["name"])), Some(text)));
            }
        }
        let mut pointers = Vec::new();
        for (is_text, assignment, content) in assignments {
            let convert =
                |text| Some(if is_text { content.clone().unwrap_or(text).into() } else { set_flag::typed(text) });
            let name = assignment.split('=').next().unwrap_or_default();
            let refused = || Unrendered::mistake(format!("Helm would refuse its parameter {name}"));
            pointers.push(set_flag::assign(&mut chart.values, &assignment, &convert).ok_or_else(refused)?);
        }
        chart.keep_integers(&pointers);
        Ok(Part::Chart(chart))
    }

    /// Those that one entry of `valueFiles` names: from the chart's folder, from the root, or from the source `$NAME`.
    fn files(
        &mut self,
        written: &str,
        tree: &Tree,
        folder: Option<&Path>,
        may_be_missing: bool,
    ) -> Result<Vec<(Tree, PathBuf)>, Unrendered> {
        let (first, rest) = written.split_once('/').unwrap_or((written, ""));
        let named = json::items(&self.spec["sources"])
            .iter()
            .find(|it| first.strip_prefix('$') == Some(json::text(&it["ref"])));
        let (tree, folder, written) = match (named, folder) {
            (Some(source), _) => {
                let tree = self.resolution.git(json::text(&source["repoURL"]), &Revision::Any(revision(source)))?;
                (tree.clone(), tree.root, rest)
            }
            _ if written.contains("://") => return Err(Unrendered::unknown(format!("its values are at {written}"))),
            (None, Some(folder)) => (tree.clone(), folder.into(), written),
            (None, None) if written == "values.yaml" => return Ok(Vec::new()),
            (None, None) => return Err(Unrendered::unknown(format!("its values {written} are inside a remote chart"))),
        };
        let written = self.expand(written);
        let path = tree.join(&folder, &written)?;
        let mut files = Vec::from_iter(path.is_file().then(|| path.clone()));
        if files.is_empty() && globs::is_pattern(&written) {
            let glob = globs::of_paths(&tree.name(&path))?;
            files = globs::candidates(&tree, &tree.name(&path))?;
            files.retain(|file| glob.is_match(tree.name(file)));
        }
        if files.is_empty() && !may_be_missing {
            return Err(Unrendered::mistake(format!("{} does not exist", tree.name(&path))));
        }
        Ok(files.into_iter().map(|file| (tree.clone(), file)).collect())
    }

    /// With the variables of Argo CD's build environment.
    fn expand(&self, text: &str) -> String {
        static VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$(\$|\w+|\{\w+\})").expect("the pattern is valid"));
        let revision = revision(&self.fields);
        let variables = BTreeMap::from([
            ("$", "$"),
            ("ARGOCD_APP_NAME", &*self.resolution.id.object.name),
            ("ARGOCD_APP_NAMESPACE", self.namespace),
            ("ARGOCD_APP_PROJECT_NAME", json::text(&self.spec["project"])),
            ("ARGOCD_APP_REVISION", REVISION),
            ("ARGOCD_APP_REVISION_SHORT", &REVISION[..7]),
            ("ARGOCD_APP_REVISION_SHORT_8", &REVISION[..8]),
            ("ARGOCD_APP_SOURCE_PATH", json::text(&self.fields["path"])),
            ("ARGOCD_APP_SOURCE_REPO_URL", json::text(&self.fields["repoURL"])),
            ("ARGOCD_APP_SOURCE_TARGET_REVISION", &revision),
        ]);
        let value = |found: &Captures| variables.get(found[1].trim_matches(['{', '}'])).copied().unwrap_or_default();
        VARIABLE.replace_all(text, value).into()
    }
}

/// From `[OLD=]NEW[:TAG][@DIGEST]`, as `kustomize edit set image` takes it.
fn image_entry(text: &str) -> Value {
    let (old, new) = text.split_once('=').map_or((None, text), |(old, new)| (Some(old), new));
    let (new, digest) = new.split_once('@').map_or((new, None), |(new, digest)| (new, Some(digest)));
    let tagged = new.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (name, tag) = tagged.map_or((new, None), |(name, tag)| (name, Some(tag)));
    json!({"name": old.unwrap_or(name), "newName": old.map(|_| name), "newTag": tag, "digest": digest})
}
