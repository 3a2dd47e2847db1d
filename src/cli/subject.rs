//! Which set a command is about: the template's, or one that is only named.

use super::session::{ClusterFlags, Session};
use super::template_flags::TemplateFlags;
use crate::model::{Code, Problem, Problems, SetId};
use crate::output::Ui;
use crate::template::{self, Source};

pub enum Subject {
    Template(Box<Source>),
    Named(String),
}

impl Subject {
    /// For commands that need no objects: `--name` alone is enough, and then no file is read.
    pub fn named_or_template(flags: &TemplateFlags) -> Result<Self, Problems> {
        match &flags.name {
            Some(name) if flags.files.is_empty() && flags.options().environment.is_none() => {
                Ok(Self::Named(name.clone()))
            }
            None if flags.files.is_empty() && !std::path::Path::new("kubeplan.yaml").exists() => {
                Err(Problem::new(Code::Usage, "no set is named, and there is no ./kubeplan.yaml")
                    .hint("give --name NAME or -f PATH; `kubeplan list` shows the sets")
                    .into())
            }
            _ => Ok(Self::Template(Box::new(flags.open()?))),
        }
    }

    pub async fn connect(&self, flags: &ClusterFlags, ui: &Ui) -> Result<(Session, SetId), Problems> {
        let set = |context_namespace: &str| match self {
            Self::Template(source) => source.set(flags.namespace.as_deref(), context_namespace),
            Self::Named(name) => {
                let set = SetId { name: name.clone(), namespace: context_namespace.into() };
                Ok(template::check_set(&set).map(|()| set)?)
            }
        };
        // A bad name is reported before any cluster is started or any login asked for.
        set("default")?;
        let pinned = if let Self::Template(source) = self { source.contexts() } else { &[] };
        let session = flags.connect(pinned, ui).await?;
        let set = set(&session.namespace)?;
        Ok((session, set))
    }
}
