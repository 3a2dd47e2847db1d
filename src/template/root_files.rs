//! The files that `-f` names, parsed as far as it takes to find the Template or the Stack among them.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::field::Errors;
use super::files::{self, TEMPLATE_FILE};
use super::generated::GeneratedStack;
use super::load::Expressions;
use super::options::Options;
use super::read::{self, Node, Parsed, Quoting};
use super::reading::Reading;
use super::side::Side;
use super::sources::LOCK_FILE;
use super::{header, helm};
use crate::model::{Code, Problem, Problems, SourceFile, parallel, yaml};

const STDIN: &str = "<stdin>";

pub struct RootFiles {
    pub(super) options: Options,
    pub(super) inputs: Vec<Input>,
    pub(super) header: Option<(Node, Arc<SourceFile>)>,
    /// The file that the header is in.
    pub(super) header_file: Option<PathBuf>,
    pub(super) reading: Reading,
    /// The mistakes that did not stop the reading.
    pub(super) errors: Errors,
    /// If the header is made from another tool's files.
    pub(super) generated: Option<GeneratedStack>,
}

#[derive(Clone)]
pub enum Input {
    File(Parsed, Expressions),
    Folder(PathBuf),
}

impl RootFiles {
    pub fn read(options: Options) -> Result<Self, Problems> {
        if options.in_stack.is_none()
            && let Some(reader) = &options.foreign
            && let Some(stack) = reader.read(&options)?
        {
            return Self::of_generated(stack, options);
        }
        if let Some(template) = options.in_stack.as_ref().and_then(|in_stack| in_stack.template.clone()) {
            return Self::of_foreign(&template, &options.files.first().cloned().unwrap_or_default(), options);
        }
        let mut reading = options.reading();
        let paths = Self::paths(&options)?;
        let errors = Errors::default();
        files::check_total_size(paths.iter().map(PathBuf::as_path), &reading.budget)?;
        let opened = parallel::map(&paths, |path| open_input(path, &reading));
        let mut inputs = Vec::new();
        let mut headers = Vec::new();
        let mut usable = true;
        for (path, input) in paths.iter().zip(opened) {
            let Some(mut input) = errors.or_report(input) else { continue };
            if let Input::File(parsed, expressions) = &mut input {
                let found = header::take_headers(&mut parsed.documents);
                if !found.is_empty() {
                    *expressions = Expressions::Evaluated(None);
                }
                // Without its header, all else in the file would be misread.
                usable &= parsed.errors.is_empty() || !found.is_empty() || !parsed.file.text.contains("kubeplan.dev/v");
                errors.extend(parsed.errors.drain(..));
                headers.extend(found.into_iter().map(|document| (document, parsed.file.clone(), path)));
            }
            inputs.push(input);
        }
        for (document, file, _) in headers.iter().skip(1) {
            let message = if headers.iter().any(|(document, ..)| header::is_stack(document)) {
                "a Stack cannot be read together with a Template or another Stack"
            } else {
                "this is a second Template, and a set has one"
            };
            let problem = Problem::new(Code::InvalidTemplate, message).at(file.locate(document.extent));
            errors.push(problem.hint(format!("the first is at {}", headers[0].1.locate(headers[0].0.extent))));
        }
        if !usable || inputs.is_empty() || headers.len() > 1 {
            return Err(Problems(errors.take()));
        }
        let header_file = headers.first().map(|(.., path)| path.to_path_buf()).filter(|path| path.is_file());
        let header = headers.pop().map(|(document, file, _)| (document, file));
        reading.resolver.lock_paths.extend(header_file.as_ref().map(|file| file.with_file_name(LOCK_FILE)));
        Ok(Self { options, inputs, header, header_file, reading, errors, generated: None })
    }

    pub fn of_generated(stack: GeneratedStack, options: Options) -> Result<Self, Problems> {
        let files = Self::of_foreign(&stack.document, &stack.file, options)?;
        Ok(Self { generated: Some(stack), ..files })
    }

    /// A Template or a Stack that stands for another tool's `file`, beside which its lock file lies.
    fn of_foreign(header: &Value, file: &Path, options: Options) -> Result<Self, Problems> {
        let name = format!("<{} of {}>", options.name.as_deref().unwrap_or("the Stack"), files::name(file));
        let mut files = Self::of_documents(&name, std::slice::from_ref(header), file, options)?;
        files.reading.resolver.lock_paths.push(file.with_file_name(LOCK_FILE));
        Ok(files)
    }

    /// A header and its objects, as if they were in `file`. Messages call them `name`.
    pub(super) fn of_documents(
        name: &str,
        documents: &[Value],
        file: &Path,
        options: Options,
    ) -> Result<Self, Problems> {
        let reading = options.reading();
        let text = Vec::from_iter(documents.iter().map(yaml::to_string)).join("---\n");
        let mut parsed = read::parse(name, text.into(), Quoting::AllButSecrets, &reading.budget);
        Problems(std::mem::take(&mut parsed.errors)).or(())?;
        let header = parsed.documents.drain(..1).next().map(|document| (document, parsed.file.clone()));
        let inputs = vec![Input::File(parsed, Expressions::Evaluated(None))];
        Ok(Self {
            options,
            inputs,
            header,
            header_file: Some(file.into()),
            reading,
            errors: Errors::default(),
            generated: None,
        })
    }

    /// The files and folders that `options` name.
    pub fn paths(options: &Options) -> Result<Vec<PathBuf>, Problem> {
        let paths = if options.files.is_empty() { vec![default_file()?] } else { options.files.clone() };
        paths.into_iter().map(|path| prefer_template(path, &options.side)).collect()
    }

    /// The names of the Template's environments. It must be no pipe. Its mistakes are left for when it is opened.
    pub fn environments(options: &Options) -> Result<Vec<String>, Problem> {
        Ok(Self::headers(options)?.iter().flat_map(header::environment_names).collect())
    }

    pub fn has_header(options: &Options) -> bool {
        Self::headers(options).is_ok_and(|headers| !headers.is_empty())
    }

    pub(super) fn headers(options: &Options) -> Result<Vec<Node>, Problem> {
        let mut headers = Vec::new();
        if options.in_stack.as_ref().is_some_and(|in_stack| in_stack.template.is_some()) {
            return Ok(headers);
        }
        for path in Self::paths(options)? {
            if let Ok(mut parsed) = files::parse(&path, Quoting::Nothing, &options.budget) {
                headers.extend(header::take_headers(&mut parsed.documents));
            }
        }
        options.budget.check_not_exceeded().map(|()| headers)
    }

    /// The file of the Template or the Stack, unless that is in a pipe.
    pub fn header_file(&self) -> Option<&Path> {
        self.header_file.as_deref()
    }

    pub fn is_stack(&self) -> bool {
        self.header.as_ref().is_some_and(|(document, _)| header::is_stack(document))
    }

    /// As it is written, for a report on a Stack that may have mistakes.
    pub fn written_name(&self) -> String {
        let metadata = self.header.as_ref().and_then(|(document, _)| document.get("metadata"));
        metadata.and_then(|metadata| metadata.text_at("name")).unwrap_or_default().into()
    }

    /// The same for its sets.
    pub fn set_names(&self) -> impl Iterator<Item = &str> {
        let sets = self.header.as_ref().and_then(|(document, _)| document.get("spec")?.get("sets"));
        sets.into_iter().flat_map(Node::items).filter_map(|set| set.text_at("name"))
    }

    /// The error for a Stack, where one set is wanted.
    pub(super) fn refuse_stack(&self) -> Option<Problem> {
        let (document, file) = self.header.as_ref().filter(|(document, _)| header::is_stack(document))?;
        let problem = match self.options.in_stack {
            Some(_) => {
                Problem::new(Code::InvalidTemplate, format!("{} is a Stack, and cannot be a set of one", file.name))
                    .hint("give each set the path of a Template or of manifests")
            }
            None => Problem::new(Code::Usage, format!("{} is a Stack, and this command takes one set", file.name))
                .hint("name the set with --name, -n and --context; `kubeplan list -A` shows the sets"),
        };
        Some(problem.at(file.locate(document.extent)))
    }
}

pub fn empty(input: &str) -> Problem {
    Problem::new(Code::EmptyTemplate, format!("the template is empty: {input} holds no object"))
        .hint("check what should have made the objects; to remove a whole set, use the `delete` command")
}

fn default_file() -> Result<PathBuf, Problem> {
    Some(PathBuf::from(TEMPLATE_FILE)).filter(|path| path.exists()).ok_or_else(|| {
        let helmfiles = ["helmfile.yaml.gotmpl", "helmfile.yaml", "helmfile.d"];
        let hint = match helmfiles.into_iter().find(|name| Path::new(name).exists()) {
            Some(name) => format!("to use the helmfile, add -f {name}"),
            None => "name a file or a folder with -f PATH, or read standard input with -f -".into(),
        };
        Problem::new(Code::UnreadableFile, format!("there is no {TEMPLATE_FILE} in this folder")).hint(hint)
    })
}

/// A folder that holds `kubeplan.yaml` means that file.
fn prefer_template(path: PathBuf, side: &Side) -> Result<PathBuf, Problem> {
    let template = path.join(TEMPLATE_FILE);
    side.admit(&template)?;
    if template.exists() {
        return Ok(template);
    }
    side.admit(&path).map(|()| path)
}

fn open_input(path: &Path, reading: &Reading) -> Result<Input, Problem> {
    let budget = &reading.budget;
    let parsed = if path == Path::new("-") {
        if io::stdin().is_terminal() {
            return Err(Problem::new(Code::Usage, "`-f -` reads standard input, which is a terminal")
                .hint("pipe the manifests in"));
        }
        let bytes = files::read_stream(Path::new(STDIN), io::stdin().lock(), 0, budget)?;
        let parsed = read::parse(STDIN, helm::without_prose(bytes), Quoting::AllButSecrets, budget);
        // Even beside other files: a program that failed upstream must not get its objects pruned.
        if parsed.is_empty() {
            return Err(empty(STDIN));
        }
        reading.sops.open(parsed, budget)
    } else if path.is_dir() {
        return Ok(Input::Folder(path.into()));
    } else {
        reading.parse(path, Quoting::AllButSecrets)?
    };
    header::refuse_encrypted(&parsed)?;
    Ok(Input::File(parsed, Expressions::Kept))
}
