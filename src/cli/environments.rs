//! `--all-envs`: which environments a command covers.

use std::path::PathBuf;

use crate::model::{Code, Problem};
use crate::template::{Options, RootFiles};

/// The options of each run. A template with no environments has one.
pub fn runs(options: Options, all: bool) -> Result<Vec<Options>, Problem> {
    if !all {
        return Ok(vec![options]);
    }
    refuse_pipes(&options)?;
    let names = RootFiles::environments(&options)?;
    if names.is_empty() {
        return Ok(vec![options]);
    }
    Ok(names.into_iter().map(|name| Options { environment: Some(name), ..options.clone() }).collect())
}

/// For a template that is read several times.
pub fn refuse_pipes(options: &Options) -> Result<(), Problem> {
    refuse_pipes_among(options.files.iter().chain(&options.var_files))
}

pub fn refuse_pipes_among<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Problem> {
    let is_pipe = |path: &&PathBuf| path.as_os_str() == "-" || path.exists() && !path.is_file() && !path.is_dir();
    let Some(pipe) = paths.into_iter().find(is_pipe) else { return Ok(()) };
    let message = format!("{} is a pipe, and would have to be read more than once", pipe.display());
    Err(Problem::new(Code::Usage, message).hint("save it to a file"))
}
