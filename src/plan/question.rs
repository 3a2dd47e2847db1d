//! How pure code asks the server.
//!
//! A decision looks its question up in [`Answers`]. If the answer is not there yet, `?` halts the decision with the
//! question; the caller asks all such questions in parallel, and runs the decision again.

use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde_json::Value;

use crate::kinds::{crd, storage};
use crate::model::{ApiError, Discovery, Live, ObjectId, Problem, Query, Resource, SetId, Target};
use crate::plan::Inventory;

/// A read or a dry run. A dry run of a live object names its resource version, so its answer is never reused for an
/// object that has changed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    Get(Target),
    /// A get, asked after this version of the object was seen.
    Latest(SeenVersion),
    List(Query),
    /// A list, of which only the objects that name an owner or a ServiceAccount are kept.
    Dependents(Query),
    /// The cluster's kinds, checked to be complete.
    Discovery,
    /// The CRD of a kind, for its schema.
    Definition(Arc<Resource>),
    /// A SelfSubjectReview.
    User,
    /// A dry-run apply, whether the object exists or not.
    Apply(Target, Arc<Value>),
    /// A dry-run apply that creates what is absent, and conflicts with what exists. Without `whole`, the answer
    /// has only metadata.
    ApplyNew {
        target: Target,
        body: Arc<Value>,
        whole: bool,
    },
    ApplyOver(SeenVersion, Arc<Value>),
    /// A dry-run POST.
    Create(Target, Arc<Value>),
    /// A dry-run POST of a Pod with no name, in this namespace.
    AdmitPod(String, Arc<Value>),
    /// A dry-run JSON patch.
    Patch(SeenVersion, HashablePatch),
    Delete(SeenVersion),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HashablePatch(pub json_patch::Patch);

impl Hash for HashablePatch {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.len().hash(state);
    }
}

impl Question {
    fn is_read(&self) -> bool {
        use Question::{Definition, Dependents, Discovery, Get, Latest, List};
        matches!(self, Get(_) | Latest(_) | List(_) | Dependents(_) | Discovery | Definition(_))
    }
}

/// An object as it was when it was read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SeenVersion {
    pub target: Target,
    pub uid: String,
    resource_version: String,
}

impl SeenVersion {
    pub fn new(target: &Target, live: &Live) -> Self {
        let meta = &live.meta;
        Self { target: target.clone(), uid: meta.uid.clone(), resource_version: meta.resource_version.clone() }
    }
}

/// Why a decision has no result.
#[derive(Debug)]
pub enum Halt {
    /// With no questions, it waits for another decision.
    Ask(Vec<Question>),
    Refuse(Vec<Problem>),
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Self::Refuse(vec![problem])
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum NotFound {
    /// Neither a CRD nor an APIService stands behind it, so it has no objects.
    KindIsGone,
    /// Its objects are stored, and out of any controller's reach.
    NoServedVersion,
    Unexplained,
}

#[derive(Default)]
pub struct Answers {
    objects: HashMap<Question, Result<Vec<Live>, ApiError>>,
    discovery: Option<Discovery>,
}

impl Answers {
    /// A list is sorted, for [`in_namespace`] and [`with_prefix`].
    pub fn insert(&mut self, question: Question, mut answer: Result<Vec<Live>, ApiError>) {
        if let Ok(objects) = &mut answer {
            objects.sort_by(|a, b| a.id.cmp(&b.id));
        }
        self.objects.insert(question, answer);
    }

    /// Where every answer is at hand.
    pub fn insert_all(
        &mut self,
        questions: Vec<Question>,
        discovery: &Discovery,
        answer: impl Fn(&Question) -> Result<Vec<Live>, ApiError>,
    ) {
        for question in questions {
            if question == Question::Discovery {
                self.insert_discovery(discovery.clone());
            } else if !self.objects.contains_key(&question) {
                let answer = answer(&question);
                self.insert(question, answer);
            }
        }
    }

    pub fn insert_discovery(&mut self, discovery: Discovery) {
        self.insert(Question::Discovery, Ok(Vec::new()));
        self.discovery = Some(discovery);
    }

    pub fn many(&self, question: Question) -> Result<Result<&[Live], &ApiError>, Halt> {
        self.objects.get(&question).map(Result::as_deref).ok_or_else(|| Halt::Ask(vec![question]))
    }

    /// The answer to a question about one object; `None` if it is absent.
    pub fn one(&self, question: Question) -> Result<Result<Option<&Live>, &ApiError>, Halt> {
        Ok(self.many(question)?.map(<[Live]>::first))
    }

    pub fn discovery(&self) -> Result<&Discovery, Halt> {
        self.discovery.as_ref().ok_or_else(|| Halt::Ask(vec![Question::Discovery]))
    }

    /// Why a list of this kind was answered with a 404.
    pub fn why_not_found(&self, resource: &Resource) -> Result<NotFound, Halt> {
        if resource.gvk.group_kind().is_built_in() {
            return Ok(NotFound::Unexplained);
        }
        let get = |kind, name: String| Question::Get(Target::new(&kind, None, &name));
        let crd = get(Resource::crds(), resource.crd_name());
        let api_service = get(Resource::api_services(), format!("{}.{}", resource.gvk.version, resource.gvk.group));
        self.require([crd.clone(), api_service.clone()])?;
        let has_no_server = match self.one(api_service)? {
            Ok(api_service) => api_service.is_none_or(crd::is_for_crds),
            Err(error) => error.is_forbidden(),
        };
        Ok(match self.one(crd)?.map(|crd| crd.map(Live::body).filter(crd::is_established)) {
            Ok(None) if has_no_server => NotFound::KindIsGone,
            Ok(Some(crd)) if Resource::defined_by(&crd).is_empty() => NotFound::NoServedVersion,
            _ => NotFound::Unexplained,
        })
    }

    /// Halts until all of these are answered, so that they are asked side by side.
    pub fn require(&self, questions: impl IntoIterator<Item = Question>) -> Result<(), Halt> {
        let open: Vec<_> = questions.into_iter().filter(|question| !self.objects.contains_key(question)).collect();
        if open.is_empty() { Ok(()) } else { Err(Halt::Ask(open)) }
    }

    pub fn count(&self) -> usize {
        self.objects.len()
    }

    /// The lists that were answered, each with the UID and the version of all that it had.
    pub fn listed_versions(&self) -> HashMap<Question, Vec<(String, String)>> {
        let version = |live: &Live| (live.meta.uid.clone(), live.meta.resource_version.clone());
        let lists = self.objects.iter().filter(|(question, _)| matches!(question, Question::List(_)));
        lists
            .filter_map(|(question, all)| Some((question.clone(), all.as_ref().ok()?.iter().map(version).collect())))
            .collect()
    }

    pub fn extend(&mut self, other: Self) {
        self.objects.extend(other.objects);
    }

    /// Forgets all but who the user is, and the dry runs for the lock and the inventory. The run has the one already,
    /// and writes the other before anything else.
    pub fn keep_bookkeeping(&mut self, set: &SetId) {
        let own = [Inventory::lease(set), Inventory::target(set)];
        self.objects.retain(|question, _| match question {
            Question::Create(target, _) | Question::Apply(target, _) => own.contains(target),
            other => *other == Question::User,
        });
    }

    /// Forgets every read and every refusal.
    pub fn keep_accepted_dry_runs(&mut self) {
        self.objects.retain(|question, answer| !question.is_read() && answer.is_ok());
        self.discovery = None;
    }

    /// The objects of which a dry run found that their name is free.
    pub fn new_objects(&self) -> impl Iterator<Item = &Target> {
        self.objects.keys().filter_map(|question| match question {
            Question::ApplyNew { target, .. } => Some(target),
            _ => None,
        })
    }

    pub fn forget_new_objects(&mut self, ids: &HashSet<ObjectId>) {
        self.objects
            .retain(|question, _| !matches!(question, Question::ApplyNew { target, .. } if ids.contains(&target.id)));
    }
}

/// The part of an answer that is in a namespace. With `None`, all of it.
pub fn in_namespace<'a>(answer: &'a [Live], namespace: Option<&str>) -> &'a [Live] {
    if namespace.is_some() { with_prefix(answer, namespace, "") } else { answer }
}

/// The objects of an answer whose names begin with `prefix`.
pub fn with_prefix<'a>(answer: &'a [Live], namespace: Option<&str>, prefix: &str) -> &'a [Live] {
    let rest = &answer[answer.partition_point(|it| (it.id.namespace.as_deref(), &*it.id.name) < (namespace, prefix))..];
    &rest[..rest.partition_point(|it| it.id.namespace.as_deref() == namespace && it.id.name.starts_with(prefix))]
}

/// Those PVCs of an answer that have the name of one of a StatefulSet's, each with its ordinal.
pub fn pvcs_of<'a>(answer: &'a [Live], stateful_set: &Value) -> Vec<(&'a Live, u64)> {
    let namespace = stateful_set["metadata"]["namespace"].as_str();
    let mut pvcs = Vec::new();
    for prefix in storage::pvc_prefixes(stateful_set) {
        let named = with_prefix(answer, namespace, &format!("{prefix}-")).iter();
        pvcs.extend(named.filter_map(|pvc| Some((pvc, storage::ordinal_in(stateful_set, &pvc.id)?))));
    }
    pvcs.sort_by_key(|(pvc, _)| &pvc.id);
    pvcs.dedup_by_key(|(pvc, _)| &pvc.id);
    pvcs
}
