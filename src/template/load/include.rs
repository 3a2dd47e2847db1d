//! Follows one entry of `include`.

use std::path::Path;

use super::batch::Request;
use super::loader::{Expressions, Loader};
use crate::model::{Code, Problem, json};
use crate::template::expr::{Item, substitute};
use crate::template::field::Field;
use crate::template::files::{self, AllowedPaths, Found};
use crate::template::header::Header;
use crate::template::masked::Masked;
use crate::template::read::Node;
use crate::template::{known_fields, limits};

impl Loader<'_> {
    /// Adds what one entry of `include` names.
    pub fn include(&mut self, entry: &Node, header: &Header) {
        let mut entry = entry.clone();
        let items = match entry.remove("forEach") {
            Some(list) => self.items(&list, header).into_iter().map(Some).collect(),
            None => vec![None],
        };
        let when = entry.remove("when");
        let mut requests = Vec::new();
        for item in items {
            if self.budget.is_exceeded() {
                break;
            }
            if let Some(when) = &when
                && self.condition(when, item.as_ref(), header) != Some(true)
            {
                continue;
            }
            let Some((entry, masked)) = self.evaluate(&entry, item.as_ref(), header) else { continue };
            let entry = Field::new("include", &entry, &header.file, self.errors);
            requests.extend(self.entry(entry, masked, item).unwrap_or_default());
        }
        self.read_all(&requests, Some(header));
    }

    fn evaluate(&self, node: &Node, item: Option<&Item>, header: &Header) -> Option<(Node, Option<Masked>)> {
        let mut node = node.clone();
        let result = substitute(self.scope, &mut node, item, &header.file, self.errors);
        result.complete.then_some((node, result.masked))
    }

    fn condition(&self, when: &Node, item: Option<&Item>, header: &Header) -> Option<bool> {
        Field::new("when", &self.evaluate(when, item, header)?.0, &header.file, self.errors).flag()
    }

    fn items(&self, list: &Node, header: &Header) -> Vec<Item> {
        let Some((list, masked)) = self.evaluate(list, None, header) else { return Vec::new() };
        let field = Field::new("forEach", &list, &header.file, self.errors);
        if field.items().len() > limits::FOR_EACH_ITEMS {
            let message = format!("`forEach` exceeds the limit of {} items", limits::FOR_EACH_ITEMS);
            field.report(Problem::new(Code::LimitExceeded, message));
            return Vec::new();
        }
        self.scope.items(&list.to_value(), masked.as_ref())
    }

    /// The files that an entry asks for. A chart is rendered at once.
    fn entry(&mut self, entry: Field, masked: Option<Masked>, item: Option<Item>) -> Option<Vec<Request>> {
        let path =
            if entry.node.as_str().is_some() { Some(entry) } else { entry.only(known_fields::INCLUDE).get("path") };
        let resolve = |field: Field| field.or_report(self.allowed.resolve(field.text()?));
        let (field, found) = match (path, entry.get("kustomize"), entry.get("helm")) {
            (Some(path), None, None) => (path, path.or_report(find_some(&resolve(path)?, self.allowed))?),
            (None, Some(folder), None) => (folder, vec![Found::Kustomization(resolve(folder)?)]),
            (None, None, Some(chart)) => return self.chart(chart, masked.as_ref()).map(|()| Vec::new()),
            _ => {
                let message = "an include needs exactly one of `path`, `kustomize` and `helm`";
                entry.report(Problem::new(Code::InvalidTemplate, message));
                return None;
            }
        };
        if let (Some(path), Some(Masked { value, .. })) = (field.node.as_str(), &masked) {
            let shown = json::text(value.get(field.name).unwrap_or(value));
            if shown != path {
                self.scope.secrets_mut().add_name(path.trim_start_matches("./"), shown);
            }
        }
        let expressions =
            if entry.flag_at("raw") == Some(true) { Expressions::Kept } else { Expressions::Evaluated(item) };
        let included_at = Some(field.location());
        let request = |found| Request { found, expressions: expressions.clone(), included_at: included_at.clone() };
        entry.or_report(self.budget.objects.check(found.len()))?;
        Some(found.into_iter().map(request).collect())
    }
}

/// An include that finds nothing is a mistake, and would prune whatever it found before.
fn find_some(path: &Path, allowed: &AllowedPaths) -> Result<Vec<Found>, Problem> {
    let found = files::find(path, Some(allowed))?;
    if found.iter().all(Found::is_nothing) {
        return Err(files::empty_folder(path).hint("if it is meant to be empty, remove the include"));
    }
    Ok(found)
}
