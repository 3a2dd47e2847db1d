//! Reads the files and kustomizations of one folder or include: each once, and all in parallel.

use std::collections::HashMap;
use std::path::Path;

use super::loader::{Expressions, Loader};
use super::search::{OtherRenders, OutputSearch};
use crate::model::limits::{Budget, Cost};
use crate::model::secret_texts::Search;
use crate::model::{Code, Location, Problem, Secrets, parallel};
use crate::template::files::{self, Found, Kustomization};
use crate::template::header::{self, Header};
use crate::template::kustomize;
use crate::template::kustomize_inputs;
use crate::template::read::{self, Parsed, Quoting};
use crate::template::reading::Reading;

/// Each file with the number of its uses. Those whose turn came after a limit was passed are missing.
type ParsedFiles<'a> = HashMap<&'a Found, (usize, Result<Parsed, Problem>)>;

/// One use of one file or kustomization.
pub struct Request {
    pub found: Found,
    pub expressions: Expressions,
    pub included_at: Option<Location>,
    /// The name of the include.
    pub include: Option<String>,
}

impl Request {
    /// A problem is shown at the include, if there is one.
    fn locate(&self, problem: Problem) -> Problem {
        match &self.included_at {
            Some(location) => problem.at(location.clone()),
            None => problem,
        }
    }
}

impl Loader<'_> {
    /// Adds a folder of plain manifests.
    pub fn folder(&mut self, path: &Path) {
        let allowed = self.reading.side.is_branch().then_some(self.allowed);
        let Some(mut found) = self.errors.or_report(files::find(path, allowed, self.budget())) else { return };
        if found.is_empty() {
            found.push(Found::Nothing(files::empty_folder(path)));
        }
        let request = |found| Request { found, expressions: Expressions::Kept, included_at: None, include: None };
        self.read_all(&Vec::from_iter(found.into_iter().map(request)), None);
    }

    /// Adds the objects of each file as often as it is asked for.
    pub(super) fn read_all(&mut self, requests: &[Request], header: Option<&Header>) {
        let Some(first) = requests.first() else { return };
        let mut files = match self.parse_each_once(requests) {
            Ok(files) => files,
            Err(problem) => return self.errors.push(first.locate(problem)),
        };
        for request in requests {
            let result = match files.get_mut(&request.found) {
                Some((uses @ 2.., Ok(parsed))) => {
                    *uses -= 1;
                    Ok(parsed.clone())
                }
                _ => match files.remove(&request.found) {
                    Some((_, result)) => result,
                    None => continue,
                },
            };
            let result = match &request.included_at {
                Some(include) => result.map(|parsed| self.module.locate(parsed, include.clone())),
                None => result,
            };
            let first_new = self.gathered.objects.len();
            match result.and_then(|parsed| refuse_header(parsed, header)) {
                Ok(parsed) if matches!(request.found, Found::Kustomization(_)) => self.kustomization(parsed),
                Ok(parsed) => self.file(parsed, &request.expressions),
                Err(problem) => self.errors.push(request.locate(problem)),
            }
            for object in &mut self.gathered.objects[first_new..] {
                object.manifest.include = request.include.clone();
            }
        }
    }

    fn parse_each_once<'a>(&self, requests: &'a [Request]) -> Result<ParsedFiles<'a>, Problem> {
        let reading = self.reading;
        let secrets = &*self.scope.secrets();
        let mut uses = HashMap::<&Found, usize>::new();
        for request in requests {
            *uses.entry(&request.found).or_default() += 1;
        }
        let paths = uses.keys().filter_map(|found| match found {
            Found::File(path) => Some(path.as_path()),
            Found::Kustomization(_) | Found::Download(_) | Found::Nothing(_) => None,
        });
        files::check_total_size(paths, &reading.budget)?;
        let results = parallel::map(&Vec::from_iter(uses), |&(found, uses)| {
            if reading.budget.is_exceeded() {
                return None;
            }
            Some((found, (uses, parse(found, uses, reading, secrets))))
        });
        Ok(results.into_iter().flatten().collect())
    }

    /// kustomize is given no secret, but its generators may read the same one from a file or the environment.
    fn kustomization(&mut self, parsed: Parsed) {
        for mut object in self.objects(parsed, &Expressions::Kept, None) {
            let secrets = self.scope.secrets();
            let mut search = OutputSearch::new(&secrets, Search::Certain, None);
            object.masked = search.object(&object.manifest.body, OtherRenders::default());
            self.gathered.objects.push(object);
        }
    }
}

/// Parses something that will be used `uses` times, and charges all of them before any copy is made.
fn parse(found: &Found, uses: usize, reading: &Reading, secrets: &Secrets) -> Result<Parsed, Problem> {
    let budget = &reading.budget;
    let parsed = match found {
        Found::File(path) => reading.parse(path, Quoting::AllButSecrets)?,
        Found::Download(download) => {
            let bytes = reading.resolver.sources.fetcher.file(download, secrets)?;
            budget.spend(Cost::BYTE * bytes.len())?;
            let parsed = read::parse(&format!("<{}>", download.url), bytes, Quoting::AllButSecrets, budget);
            if parsed.is_empty() {
                return Err(Problem::new(Code::EmptyTemplate, format!("{} holds no object", download.url)));
            }
            parsed
        }
        Found::Kustomization(kustomization) => {
            kustomize_inputs::admit_all(kustomization, reading)?;
            build(kustomization, budget, secrets)?
        }
        Found::Nothing(warning) => {
            Parsed { warnings: vec![warning.clone()], ..read::parse("", Vec::new(), Quoting::Nothing, budget) }
        }
    };
    if uses > 1 {
        let once: Cost = parsed.documents.iter().map(|document| document.size().cost).sum();
        let problems = Cost::OBJECT * (parsed.errors.len() + parsed.warnings.len());
        budget.spend((once + problems) * (uses - 1))?;
        budget.check(Cost::OBJECT * parsed.documents.len() * uses)?;
    }
    Ok(parsed)
}

fn build(kustomization: &Kustomization, budget: &Budget, secrets: &Secrets) -> Result<Parsed, Problem> {
    let folder = &kustomization.folder;
    budget.spend(Cost::PROGRAM)?;
    let output = kustomize::build(kustomization, secrets)?;
    budget.spend(Cost::BYTE * output.len())?;
    let mut parsed =
        read::parse(&format!("<kustomize build {}>", folder.display()), output, Quoting::AllButSecrets, budget);
    if parsed.is_empty() {
        let message = format!("the kustomization {} builds no object", folder.display());
        return Err(Problem::new(Code::EmptyTemplate, message).hint("check its `resources`"));
    }
    parsed.warnings.extend(kustomize::empty_resources(folder, budget));
    Ok(parsed)
}

fn refuse_header(parsed: Parsed, includer: Option<&Header>) -> Result<Parsed, Problem> {
    let Some(document) = parsed.documents.iter().find(|document| header::is_header(document)) else {
        return Ok(parsed);
    };
    let name = &parsed.file.name;
    let problem = match includer {
        _ if header::is_stack(document) => {
            Problem::new(Code::InvalidTemplate, format!("{name} is a Stack, among the manifests of a set"))
                .hint("pass it to -f itself, and keep it out of the folders of its sets")
        }
        Some(header) if header.file.text == parsed.file.text => {
            Problem::new(Code::InvalidTemplate, format!("{name} includes itself, which is a cycle"))
                .hint("name the files to include, or move them into a folder of their own")
        }
        Some(_) => {
            Problem::new(Code::InvalidTemplate, format!("{name} is a Template, and `path` takes only manifests"))
                .hint("include it with `template: PATH`")
        }
        None => Problem::new(Code::Usage, format!("{name} is a Template, in a folder of plain manifests"))
            .hint(format!("pass it to -f itself, or make it the folder's {}", files::TEMPLATE_FILE)),
    };
    Err(problem.at(parsed.file.locate(document.extent)))
}
