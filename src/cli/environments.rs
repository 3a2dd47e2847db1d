//! `--all-envs`: which environments a command covers, and their problems in one list.

use std::path::PathBuf;

use crate::model::{Code, Problem};
use crate::template::{Options, Source};

/// The options of each run. A template with no environments has one.
pub fn runs(options: Options, all: bool) -> Result<Vec<Options>, Problem> {
    if !all {
        return Ok(vec![options]);
    }
    refuse_pipes(&options)?;
    let names = Source::environments(&options)?;
    if names.is_empty() {
        return Ok(vec![options]);
    }
    Ok(names.into_iter().map(|name| Options { environment: Some(name), ..options.clone() }).collect())
}

/// For a template that is read several times.
pub fn refuse_pipes(options: &Options) -> Result<(), Problem> {
    let is_pipe = |path: &&PathBuf| path.as_os_str() == "-" || path.exists() && !path.is_file() && !path.is_dir();
    let Some(pipe) = options.files.iter().chain(&options.var_files).find(is_pipe) else { return Ok(()) };
    let message = format!("{} is a pipe, and would have to be read more than once", pipe.display());
    Err(Problem::new(Code::Usage, message).hint("save it to a file"))
}

/// Each problem once, with the environments that have it.
#[derive(Default)]
pub struct ByEnvironment(Vec<(Problem, Vec<String>)>);

impl ByEnvironment {
    pub fn add(&mut self, environment: Option<&str>, problems: impl IntoIterator<Item = Problem>) {
        let gist = |it: &Problem| (it.code, it.message.clone(), it.location.clone(), it.hint.clone());
        let earlier = self.0.len();
        for problem in problems {
            let names = Vec::from_iter(environment.map(String::from));
            match self.0[..earlier].iter_mut().find(|(known, _)| gist(known) == gist(&problem)) {
                Some((_, known)) => known.extend(names),
                None => self.0.push((problem, names)),
            }
        }
    }

    pub fn into_problems(self) -> Vec<Problem> {
        let named = |(problem, mut names): (Problem, Vec<String>)| {
            names.dedup();
            if names.is_empty() { problem } else { problem.about(format!("in {}", names.join(", "))) }
        };
        self.0.into_iter().map(named).collect()
    }
}
