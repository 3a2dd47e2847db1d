//! The flags that choose a template.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::builder::TypedValueParser;
use clap::error::ErrorKind;

use crate::output::Ui;
use kubeplan::foreign::unit::StandIn;
use kubeplan::foreign::{follow, helmfile};
use kubeplan::model::{Code, Problem, Problems};
use kubeplan::ops::stack::{Selection, Selector};
use kubeplan::ops::{Sets, Subject};
use kubeplan::sandbox;
use kubeplan::template::sources::{Cache, Fetcher, Sources};
use kubeplan::template::{Options, RootFiles, SharedCharts, Source};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Template")]
pub struct TemplateFlags {
    /// A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]
    #[arg(short = 'f', long = "file", alias = "filename", value_name = "PATH")]
    pub files: Vec<PathBuf>,
    /// The set's name: needed for plain manifests, and overrides a Template's
    #[arg(long)]
    pub name: Option<String>,
    /// One of the Template's environments
    #[arg(short, long = "env", value_name = "NAME")]
    environment: Option<String>,
    /// Sets a variable; repeatable
    #[arg(long = "var", value_name = "KEY=VALUE", value_parser = Assignment("--var takes KEY=VALUE"))]
    vars: Vec<(String, String)>,
    /// Sets variables from a YAML or JSON map, or a .env file; repeatable
    #[arg(long = "var-file", value_name = "FILE")]
    var_files: Vec<PathBuf>,
    /// Lets the Template read this folder, although it is outside its repository; repeatable
    #[arg(long = "allowed-dir", value_name = "FOLDER")]
    allowed_dirs: Vec<PathBuf>,
    /// Download nothing: take charts, modules and URLs from the cache, or fail
    #[arg(long)]
    offline: bool,
    /// Let a helmfile run its commands in a preview, or although its name is not that of one
    #[arg(long)]
    trust: bool,
    /// Releases get what Helm would record of them.
    #[arg(skip)]
    pub keeps_records: bool,
    /// `-n`, which a helmfile is evaluated with.
    #[arg(skip)]
    pub namespace: Option<String>,
    /// Run Helm for every chart.
    #[arg(skip)]
    pub recheck: bool,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Argo CD and Flux")]
pub struct FollowFlags {
    /// Follow Applications, ApplicationSets, Kustomizations and HelmReleases down to the objects that they deploy
    #[arg(long)]
    follow: bool,
    /// With --follow: read this folder in place of a repository; repeatable
    #[arg(long = "source", value_name = "URL=FOLDER", requires = "follow", value_parser = Assignment("--source takes URL=FOLDER"))]
    sources: Vec<(String, String)>,
    /// With --follow: the clusters that Argo CD knows, each with its name, server, labels and annotations
    #[arg(long, value_name = "FILE", requires = "follow")]
    clusters: Option<PathBuf>,
}

impl FollowFlags {
    /// `None` without `--follow`.
    pub fn settings(&self, namespace: Option<&str>) -> Option<follow::Settings> {
        let stand_in = |(url, folder): &(String, String)| StandIn { url: url.clone(), folder: folder.into() };
        self.follow.then(|| follow::Settings {
            stand_ins: self.sources.iter().map(stand_in).collect(),
            clusters: self.clusters.clone(),
            namespace: namespace.map(Into::into),
        })
    }

    /// With `--follow`, they then name a Stack.
    pub fn apply(&self, options: Options, namespace: Option<&str>, is_validating: bool) -> Options {
        let Some(settings) = self.settings(namespace) else { return options };
        Options { foreign: Some(Arc::new(follow::Reader { settings, is_validating })), ..options }
    }
}

/// For a command that uses a cluster.
pub fn cannot_follow() -> Problem {
    Problem::new(Code::Usage, "--follow only reads: Argo CD or Flux would undo what kubeplan wrote").hint(
        "preview a branch with `kubeplan diff --follow --base REF`; to leave the controller, write a Stack with \
         `kubeplan import --follow -f PATH --to FOLDER`",
    )
}

/// For the commands that select no objects.
#[derive(Clone, clap::Args)]
pub struct OnlyFlag {
    /// Of a Stack, cover only these: set:GLOB or cluster:GLOB; of a helmfile, also label:SELECTOR; repeatable
    #[arg(long, value_name = "FILTER", help_heading = "Template")]
    only: Vec<Selector>,
}

impl OnlyFlag {
    pub fn selection(&self) -> Selection {
        self.only.iter().cloned().collect()
    }
}

impl TemplateFlags {
    pub fn read(&self, ui: &Ui) -> Result<RootFiles, Problems> {
        RootFiles::read(self.options(ui))
    }

    /// For commands that need no objects: `--name` alone is enough, and then no file is read.
    pub fn read_unless_named(&self, ui: &Ui) -> Result<Option<RootFiles>, Problems> {
        match &self.name {
            Some(_) if self.files.is_empty() && self.environment.is_none() => Ok(None),
            None if self.files.is_empty() && !Path::new("kubeplan.yaml").exists() => {
                Err(Problem::new(Code::Usage, "no set is named, and there is no ./kubeplan.yaml")
                    .hint("give --name NAME or -f PATH; `kubeplan list` shows the sets")
                    .into())
            }
            _ => self.read(ui).map(Some),
        }
    }

    /// With no `files`, the set is the one that the flags name.
    pub fn subject(&self, files: Option<RootFiles>) -> Result<Subject, Problems> {
        Ok(match files {
            Some(files) => Subject::Template(Box::new(Source::of(files)?)),
            None => Subject::Named(self.name.clone().unwrap_or_default()),
        })
    }

    pub fn sets(&self, files: Option<RootFiles>) -> Result<Sets, Problems> {
        match files {
            Some(files) if files.is_stack() => Ok(Sets::Stack(files.into())),
            files => self.subject(files).map(Sets::One),
        }
    }

    pub fn reads_stdin(&self) -> bool {
        self.files.iter().any(|file| file.as_os_str() == "-")
    }

    pub fn fetcher(&self) -> Fetcher {
        Fetcher::new(Cache(sandbox::cache().ok()), self.offline)
    }

    pub fn options(&self, ui: &Ui) -> Options {
        let Self { files, name, environment, vars, var_files, allowed_dirs, recheck, keeps_records, trust, .. } =
            self.clone();
        let fetcher = self.fetcher();
        Options {
            files,
            name,
            environment,
            vars,
            var_files,
            allowed_dirs,
            charts: SharedCharts::new((!recheck).then(|| fetcher.cache.clone())).into(),
            sources: Sources::new(fetcher).into(),
            keeps_records,
            foreign: Some(Arc::new(helmfile::Reader::new(trust, self.namespace.clone()))),
            registry: ui.registry(),
            budget: ui.budget.clone(),
            ..Options::default()
        }
    }
}

/// `KEY=VALUE`. Unlike clap's own parsers it does not repeat a wrong argument, which may be a password.
#[derive(Clone)]
pub struct Assignment(pub &'static str);

impl TypedValueParser for Assignment {
    type Value = (String, String);

    fn parse_ref(
        &self,
        command: &clap::Command,
        _: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<Self::Value, clap::Error> {
        let pair = text.to_str().and_then(|text| text.split_once('=')).filter(|(key, _)| !key.is_empty());
        pair.map(|(key, value)| (key.into(), value.into()))
            .ok_or_else(|| command.clone().error(ErrorKind::InvalidValue, self.0))
    }
}
