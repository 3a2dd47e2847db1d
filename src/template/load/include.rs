//! Follows the entries of `include`.

use std::path::{Path, PathBuf};

use super::batch::Request;
use super::loader::{Expressions, Loader};
use crate::model::limits::{self, Budget, Cost};
use crate::model::{Code, Problem, json};
use crate::template::expr::Item;
use crate::template::field::{Errors, Field};
use crate::template::files::{self, AllowedPaths, Found, Kustomization};
use crate::template::header::Header;
use crate::template::known_fields;
use crate::template::masked::Masked;
use crate::template::read::{Content, Node};
use crate::template::sources::Download;

impl Loader<'_> {
    /// Adds all that a header includes. [`Loader::finish`] does the rest.
    pub fn header(&mut self, header: &Header) {
        for (index, entry) in header.includes.iter().enumerate() {
            self.include(index, entry, header);
        }
        if !self.is_listing() {
            self.defer_patches(header);
        }
    }

    /// Adds what one entry of `include` names. `index` is its position in the list.
    fn include(&mut self, index: usize, entry: &Node, header: &Header) {
        if self.budget().is_exceeded() {
            return;
        }
        let mut entry = entry.clone();
        if self.is_listing() && !keep_only_source(&mut entry) {
            return;
        }
        let items = match entry.remove("forEach") {
            Some(list) => self.items(&list, header).into_iter().map(Some).collect(),
            None => vec![None],
        };
        let when = entry.remove("when");
        if items.is_empty() {
            self.leave_out(&entry, None, header);
        }
        let mut requests = Vec::new();
        for item in items {
            if self.budget().is_exceeded() {
                break;
            }
            let is_on = when.as_ref().is_none_or(|when| self.condition(when, item.as_ref(), header) == Some(true));
            let evaluated = if is_on { self.evaluate(&entry, item.as_ref(), header) } else { None };
            let Some((entry, masked)) = evaluated else {
                self.leave_out(&entry, item.as_ref(), header);
                continue;
            };
            let entry = Field::new("include", &entry, &header.file, self.errors);
            let name = self.name(index, entry, masked.as_ref());
            let label = name.clone().unwrap_or_else(|| format!("{}include[{index}]", self.module.prefix));
            let name = name.or_else(|| self.module.include.clone());
            if entry.node.as_str().is_none() && check_fields(entry) == Some("template") {
                self.module(entry, masked.as_ref(), name, label);
            } else {
                requests.extend(self.entry(entry, masked, item, name).unwrap_or_default());
            }
        }
        if !self.is_listing() {
            self.read_all(&requests, Some(header));
        }
    }

    /// Notes the name and the `needs` of an entry. One that has only `needs` is named by its index.
    fn name(&mut self, index: usize, entry: Field, masked: Option<&Masked>) -> Option<String> {
        let written = entry.text_at("name");
        if let Some((name, shown)) = written.zip(masked.and_then(|masked| masked.value["name"].as_str()))
            && name != shown
        {
            self.scope.secrets_mut().add_name(name, shown);
        }
        let needs = entry.items_at("needs");
        let name = written.or(entry.node.get("helm").map(|helm| helm.text_at("release").unwrap_or(&self.set.name)));
        let name = name.map(String::from).or((!needs.is_empty()).then(|| format!("include[{index}]")))?;
        // A module's names are its own.
        let own = |name: &str| format!("{}{name}", self.module.prefix);
        let needs = needs.iter().filter_map(|need| Some((own(need.text()?), need.location())));
        self.gathered.needs.add(&own(&name), needs);
        Some(own(&name))
    }

    /// Notes the name of an entry that is not followed. The rest of it need not make sense, so it is not evaluated.
    fn leave_out(&mut self, entry: &Node, item: Option<&Item>, header: &Header) {
        let evaluate = |node: &Node| Some(self.scope.evaluated(node, item, &header.file, &Errors::default())?.0);
        let text = |node: &Node| Some(evaluate(node)?.as_str()?.to_owned());
        let release = |helm: &Node| match helm.as_str() {
            Some(_) => Some(evaluate(helm)?.text_at("release").unwrap_or(&self.set.name).to_owned()),
            None => helm.get("release").map_or(Some(self.set.name.clone()), text),
        };
        let name = entry.get("name").map_or_else(|| entry.get("helm").and_then(release), text);
        self.gathered.needs.leave_out(name.map(|name| format!("{}{name}", self.module.prefix)));
    }

    pub(super) fn evaluate(
        &mut self,
        node: &Node,
        item: Option<&Item>,
        header: &Header,
    ) -> Option<(Node, Option<Masked>)> {
        let evaluated = self.scope.evaluated(node, item, &header.file, self.errors);
        self.gathered.has_unevaluated |= evaluated.is_none();
        evaluated
    }

    pub(super) fn condition(&mut self, when: &Node, item: Option<&Item>, header: &Header) -> Option<bool> {
        Field::new("when", &self.evaluate(when, item, header)?.0, &header.file, self.errors).flag()
    }

    fn items(&mut self, list: &Node, header: &Header) -> Vec<Item> {
        let Some((list, masked)) = self.evaluate(list, None, header) else { return Vec::new() };
        let field = Field::new("forEach", &list, &header.file, self.errors);
        if field.items().len() > limits::FOR_EACH_ITEMS {
            let message = format!("`forEach` exceeds the limit of {} items", limits::FOR_EACH_ITEMS);
            field.report(Problem::new(Code::LimitExceeded, message));
            return Vec::new();
        }
        self.scope.items(&list.to_value(), masked.as_ref())
    }

    /// The files that an entry asks for. A chart is put aside for later.
    fn entry(
        &mut self,
        entry: Field,
        masked: Option<Masked>,
        item: Option<Item>,
        include: Option<String>,
    ) -> Option<Vec<Request>> {
        let path = if entry.node.as_str().is_some() { Some(entry) } else { entry.get("path") };
        let resolve = |field: Field| field.or_report(self.allowed.resolve(field.text()?));
        let (field, found) = match (path, entry.get("kustomize"), entry.get("helm"), entry.get("url")) {
            (Some(path), None, None, None) => {
                (path, path.or_report(find_some(&resolve(path)?, self.allowed, self.budget()))?)
            }
            (None, Some(field), None, None) => (field, vec![Found::Kustomization(kustomization(field, resolve)?)]),
            (None, None, Some(chart), None) => {
                return self.chart(chart, masked.as_ref(), item.as_ref(), include).map(|()| Vec::new());
            }
            (None, None, None, Some(url)) => (url, vec![Found::Download(Download::read(entry, url, masked.as_ref())?)]),
            _ => return None,
        };
        if let (Some(path), Some(Masked { value, .. })) = (field.node.as_str().or(field.node.text_at("path")), &masked)
        {
            let redacted = value.get(field.name).unwrap_or(value);
            let shown = json::text(redacted.get("path").unwrap_or(redacted));
            if shown != path {
                self.scope.secrets_mut().add_name(path.trim_start_matches("./"), shown);
            }
        }
        let expressions = if entry.flag_at("raw") == Some(true) || field.name == "url" {
            Expressions::Kept
        } else {
            Expressions::Evaluated(item)
        };
        let at = field.location();
        let request = |found| Request {
            found,
            expressions: expressions.clone(),
            included_at: Some(at.clone()),
            include: include.clone(),
        };
        entry.or_report(self.budget().spend(Cost::FILE * found.len()))?;
        Some(found.into_iter().map(request).collect())
    }
}

/// Takes the values out of an entry, since they may need variables. Returns whether it can lead to a remote source.
fn keep_only_source(entry: &mut Node) -> bool {
    if let Some(helm) = entry.get_mut("helm") {
        helm.remove("values");
        helm.remove("valuesFiles");
    }
    entry.get("helm").is_some()
        || entry.get("template").is_some()
        || entry.as_str().is_some_and(|it| it.contains("${{"))
}

/// Returns the one field that says what is included.
fn check_fields(entry: Field) -> Option<&'static str> {
    entry.only(known_fields::INCLUDE);
    let sources = ["path", "kustomize", "helm", "template", "url"].into_iter().filter(|key| entry.get(key).is_some());
    let [source] = Vec::from_iter(sources)[..] else {
        let message = "an include needs exactly one of `path`, `kustomize`, `helm`, `template` and `url`";
        return entry.or_report(Err(Problem::new(Code::InvalidTemplate, message)));
    };
    for (key, owner) in [("vars", "template"), ("namespace", "template"), ("sha256", "url")] {
        if source != owner
            && let Some(field) = entry.get(key)
        {
            field.report(Problem::new(Code::InvalidTemplate, format!("`{key}` is only for an include with `{owner}`")));
        }
    }
    Some(source)
}

/// `kustomize` is a folder, or a map with options.
fn kustomization(field: Field, resolve: impl Fn(Field) -> Option<PathBuf>) -> Option<Kustomization> {
    if !matches!(field.node.content, Content::Map(_)) {
        return Some(Kustomization { folder: resolve(field)?, ..Kustomization::default() });
    }
    let restrictors = [("LoadRestrictionsRootOnly", false), ("LoadRestrictionsNone", true), ("none", true)];
    Some(Kustomization {
        folder: resolve(field.only(known_fields::KUSTOMIZE).require("path")?)?,
        enable_helm: field.get("enableHelm").map_or(Some(false), |it| it.flag())?,
        loads_from_anywhere: field.get("loadRestrictor").map_or(Some(false), |it| it.one_of(&restrictors))?,
    })
}

/// An include that finds nothing is a mistake, and would prune whatever it found before.
fn find_some(path: &Path, allowed: &AllowedPaths, budget: &Budget) -> Result<Vec<Found>, Problem> {
    let found = files::find(path, Some(allowed), budget)?;
    if found.iter().all(|found| matches!(found, Found::Nothing(_))) {
        return Err(files::empty_folder(path).hint("if it is meant to be empty, remove the include"));
    }
    Ok(found)
}
