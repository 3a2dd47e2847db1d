//! Which set a command is about: the template's, or one that is only named.

use super::session::{ClusterFlags, Session};
use super::template_flags::TemplateFlags;
use crate::model::{Problems, SetId};
use crate::output::Ui;
use crate::template::{self, RootFiles, Source};

pub enum Subject {
    Template(Box<Source>),
    Named(String),
}

impl Subject {
    /// With no `files`, the set is the one that the flags name.
    pub fn of(flags: &TemplateFlags, files: Option<RootFiles>) -> Result<Self, Problems> {
        Ok(match files {
            Some(files) => Self::Template(Box::new(Source::of(files)?)),
            None => Self::Named(flags.name.clone().unwrap_or_default()),
        })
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
