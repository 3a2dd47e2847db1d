//! Gathers the objects of files, includes, kustomizations and charts.

mod chart;

use std::collections::HashMap;
use std::path::Path;

use super::expr::{Item, Scope};
use super::field::{Errors, Field};
use super::files::{self, Confines, Found};
use super::header::{self, Header};
use super::helm::ChartCluster;
use super::limits::{self, Budget};
use super::read::{self, Node, Parsed, Quoting};
use super::{kustomize, objects};
use crate::model::{Code, FieldPath, Location, Manifest, Problem, SetId};

pub struct Loader<'a> {
    pub scope: &'a Scope<'a>,
    pub set: &'a SetId,
    pub cluster: Option<&'a ChartCluster>,
    pub confines: &'a Confines,
    pub budget: &'a Budget,
    pub errors: &'a Errors,
    pub manifests: Vec<Manifest>,
    pub warnings: Vec<Problem>,
}

/// What becomes of the expressions in a file.
#[derive(Clone)]
pub enum Expressions {
    Kept,
    Evaluated(Option<Item>),
}

/// One reading of one file or kustomization.
struct Reading {
    found: Found,
    expressions: Expressions,
    /// The include that asks for it.
    asked_at: Option<Location>,
}

impl Loader<'_> {
    /// Adds a folder of plain manifests.
    pub fn folder(&mut self, path: &Path) {
        let found = self.errors.keep(files::find(path, None)).unwrap_or_default();
        let reading = |found| Reading { found, expressions: Expressions::Kept, asked_at: None };
        self.read_all(found.into_iter().map(reading).collect(), None);
    }

    /// Adds the objects of a file.
    pub fn file(&mut self, parsed: Parsed, expressions: &Expressions) {
        let manifests = self.objects(parsed, expressions);
        self.manifests.extend(manifests);
    }

    /// Adds what one entry of `include` names.
    pub fn include(&mut self, entry: &Node, header: &Header) {
        let mut entry = entry.clone();
        let items = match entry.remove("forEach") {
            Some(list) => self.items(list, header).into_iter().map(Some).collect(),
            None => vec![None],
        };
        let when = entry.remove("when");
        let mut readings = Vec::new();
        for item in items.into_iter().take_while(|_| !self.budget.is_spent()) {
            let evaluate = |mut node: Node| {
                self.scope.substitute(&mut node, item.as_ref(), &header.file, self.errors).then_some(node)
            };
            let holds = |when: Node| Field::new("when", &evaluate(when)?, &header.file, self.errors).flag();
            if when.clone().is_some_and(|when| holds(when) != Some(true)) {
                continue;
            }
            let Some(entry) = evaluate(entry.clone()) else { continue };
            readings
                .extend(self.entry(Field::new("include", &entry, &header.file, self.errors), item).unwrap_or_default());
        }
        self.read_all(readings, Some(header));
    }

    fn items(&self, mut list: Node, header: &Header) -> Vec<Item> {
        if !self.scope.substitute(&mut list, None, &header.file, self.errors) {
            return Vec::new();
        }
        let field = Field::new("forEach", &list, &header.file, self.errors);
        if field.items().len() > limits::FOR_EACH_ITEMS {
            field.report(Problem::new(
                Code::InvalidTemplate,
                format!("`forEach` exceeds the limit of {} items", limits::FOR_EACH_ITEMS),
            ));
            return Vec::new();
        }
        self.scope.items(&list)
    }

    /// The files that an entry asks for. A chart is rendered at once.
    fn entry(&mut self, entry: Field, item: Option<Item>) -> Option<Vec<Reading>> {
        let path = entry.node.as_str().map(|_| entry).or_else(|| entry.only(header::fields::INCLUDE).get("path"));
        let resolve = |field: Field| field.keep(self.confines.resolve(field.text()?));
        let (field, found) = match (path, entry.get("kustomize"), entry.get("helm")) {
            (Some(path), None, None) => (path, path.keep(find_some(&resolve(path)?, self.confines))?),
            (None, Some(folder), None) => (folder, vec![Found::Kustomization(resolve(folder)?)]),
            (None, None, Some(chart)) => return self.chart(chart).map(|()| Vec::new()),
            _ => {
                return entry.keep(Err(Problem::new(
                    Code::InvalidTemplate,
                    "an include needs exactly one of `path`, `kustomize` and `helm`",
                )));
            }
        };
        let expressions =
            if entry.flag_at("raw") == Some(true) { Expressions::Kept } else { Expressions::Evaluated(item) };
        let asked_at = Some(field.location());
        let reading = |found| Reading { found, expressions: expressions.clone(), asked_at: asked_at.clone() };
        entry.keep(self.budget.objects.foresee(found.len()))?;
        Some(found.into_iter().map(reading).collect())
    }

    /// Parses each file once, all of them in parallel, and then makes its objects as often as it is asked for.
    fn read_all(&mut self, readings: Vec<Reading>, header: Option<&Header>) {
        let mut uses = HashMap::<&Found, usize>::new();
        readings.iter().for_each(|reading| *uses.entry(&reading.found).or_default() += 1);
        let (distinct, budget) = (Vec::from_iter(uses), self.budget);
        let paths = distinct.iter().filter_map(|(found, uses)| match found {
            Found::File(path) => Some((path.as_path(), *uses)),
            Found::Kustomization(_) => None,
        });
        if let Err(problem) = files::foresee(paths, budget) {
            return self.errors.push(Problem { location: readings[0].asked_at.clone().map(Box::new), ..problem });
        }
        let results = files::in_parallel(&distinct, |(found, uses)| read(found, *uses, budget));
        let mut files: HashMap<_, _> = distinct
            .into_iter()
            .zip(results)
            .filter_map(|((found, uses), result)| Some((found, (uses, result?))))
            .collect();
        for Reading { found, expressions, asked_at } in &readings {
            let result = match files.get_mut(found) {
                Some((uses @ 2.., Ok(parsed))) => {
                    *uses -= 1;
                    Ok(parsed.clone())
                }
                _ => match files.remove(found) {
                    Some((_, result)) => result,
                    None => continue,
                },
            };
            let expressions = if matches!(found, Found::File(_)) { expressions } else { &Expressions::Kept };
            match result.and_then(|parsed| refuse_header(parsed, header)) {
                Ok(parsed) => self.file(parsed, expressions),
                Err(problem) => self
                    .errors
                    .push(Problem { location: asked_at.clone().map(Box::new).or(problem.location), ..problem }),
            }
        }
    }

    fn objects(&mut self, parsed: Parsed, expressions: &Expressions) -> Vec<Manifest> {
        let Parsed { file, documents, errors, warnings } = parsed;
        self.errors.extend(errors);
        self.warnings.extend(warnings);
        let mut manifests = Vec::new();
        for mut document in documents.into_iter().take_while(|_| !self.budget.is_spent()) {
            let mut whole = true;
            if let Expressions::Evaluated(item) = expressions {
                whole = self.scope.substitute(&mut document, item.as_ref(), &file, self.errors);
                if document.size().depth > limits::DEPTH {
                    self.errors.push(limits::too_deep().at(file.locate(document.extent)));
                    continue;
                }
            }
            let (body, origin) = document.split(&file);
            objects::flatten(body, origin, &mut |found| match found {
                Ok(manifest) => manifests.extend(self.admit(manifest)),
                // An expression that failed has been reported, and the hole it left is no news.
                Err(problem) => self.errors.extend(whole.then_some(problem)),
            });
        }
        manifests
    }

    fn admit(&mut self, manifest: Manifest) -> Option<Manifest> {
        if self.budget.is_spent() {
            return None;
        }
        self.errors
            .keep(self.budget.objects.spend(1).map_err(|problem| problem.at(manifest.locate(&FieldPath::root()))))?;
        let Some(hooks) = objects::idle_hooks(&manifest) else { return Some(manifest) };
        let (kind, name) = (&manifest.gvk.kind, &manifest.name);
        self.warnings.push(Problem::new(
            Code::InvalidTemplate,
            format!("{kind} {name} is left out: kubeplan does not run {hooks} hooks"),
        ));
        None
    }
}

/// An include that finds nothing is a mistake, and would destroy whatever it found before.
fn find_some(path: &Path, confines: &Confines) -> Result<Vec<Found>, Problem> {
    Some(files::find(path, Some(confines))?).filter(|found| !found.is_empty()).ok_or_else(|| {
        Problem::new(Code::InvalidTemplate, format!("{} holds no .yaml, .yml or .json file", path.display()))
            .hint("if it is meant to be empty, remove the include")
    })
}

/// Reads something that will be used `uses` times, and pays for them all first. `None` once a limit is passed.
fn read(found: &Found, uses: usize, budget: &Budget) -> Option<Result<Parsed, Problem>> {
    if budget.is_spent() {
        return None;
    }
    let parsed = match found {
        Found::File(path) => files::parse(path, Quoting::AllButSecrets, budget),
        Found::Kustomization(folder) => kustomize::build(folder).and_then(|output| {
            budget.bytes.spend(output.len())?;
            let name = format!("<kustomize build {}>", folder.display());
            let parsed = read::parse(&name, output, Quoting::AllButSecrets, budget);
            let empty = parsed.documents.is_empty() && parsed.errors.is_empty();
            let refusal = || {
                Problem::new(Code::InvalidTemplate, format!("the kustomization {} builds no object", folder.display()))
            };
            if empty { Err(refusal().hint("check its `resources`")) } else { Ok(parsed) }
        }),
    };
    Some(parsed.and_then(|parsed| {
        if uses > 1 {
            let sizes = parsed.documents.iter().map(Node::size);
            let (values, bytes) = sizes.fold((0, 0), |sum, size| (sum.0 + size.values, sum.1 + size.bytes));
            budget.objects.foresee(parsed.documents.len() * uses)?;
            budget.values.spend(values * (uses - 1))?;
            budget.bytes.spend(bytes * (uses - 1))?;
        }
        Ok(parsed)
    }))
}

fn refuse_header(parsed: Parsed, includer: Option<&Header>) -> Result<Parsed, Problem> {
    let Some(document) = parsed.documents.iter().find(|document| header::is_header(document)) else {
        return Ok(parsed);
    };
    let name = &parsed.file.name;
    let problem = match includer {
        Some(header) if header.file.text == parsed.file.text => {
            Problem::new(Code::InvalidTemplate, format!("{name} includes itself, which is a cycle"))
                .hint("name the files to include, or move them into a folder of their own")
        }
        Some(_) => Problem::new(
            Code::InvalidTemplate,
            format!("{name} is a Template, and one Template cannot include another"),
        )
        .hint("include the files that it includes, or sync it as a set of its own"),
        None => Problem::new(Code::InvalidTemplate, format!("{name} is a Template, in a folder of plain manifests"))
            .hint(format!("pass it to -f itself, or make it the folder's {}", files::TEMPLATE_FILE)),
    };
    Err(problem.at(parsed.file.locate(document.extent)))
}
