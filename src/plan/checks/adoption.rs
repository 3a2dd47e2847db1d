//! Warns of other tools that still manage members: those that are adopted from, and those that have taken over since.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::helm_marks::{RELEASE_NAME, RELEASE_NAMESPACE};
use crate::model::words::{shell_word, some_of};
use crate::model::{
    Code, GroupKind, KubeContext, Live, ObjectId, Owner, Problem, Query, ReleaseId, Resource, Tool, helm_record,
};
use crate::plan::helm_records::{self, left_behind};
use crate::plan::{Answers, Halt, Inputs, Question};

/// Each kind of Flux, and the group in whose labels it names itself.
const FLUX: [(&str, &str); 2] = [("Kustomization", "kustomize.toolkit.fluxcd.io"), ("HelmRelease", FLUX_HELM)];
const FLUX_HELM: &str = "helm.toolkit.fluxcd.io";

/// `adopted` are the objects as they are before the plan adopts them, each with its owner.
pub fn warnings(inputs: Inputs, adopted: &[(&Live, &Owner)], answers: &Answers) -> Result<Vec<Problem>, Halt> {
    let context = inputs.kube_context();
    let mut warnings = Vec::new();
    let mut records = BTreeSet::new();
    for (live, owner) in adopted {
        let warning = match owner.tool {
            Tool::Flux => of_flux(live, &context),
            Tool::ArgoCd => Some(of_argo_cd(&owner.name, &context)),
            _ => None,
        };
        if let Some(warning) = warning
            && !warnings.contains(&warning)
        {
            warnings.push(warning);
        }
        if owner.tool != Tool::Set
            && let Some((release, namespace)) = live.annotation(RELEASE_NAME).zip(live.annotation(RELEASE_NAMESPACE))
        {
            let flux_namespace = live.label(&format!("{FLUX_HELM}/namespace"));
            records.insert(HelmRecord { release, namespace, flux_namespace });
        }
    }
    for record in records.into_iter().filter(|record| !(inputs.options.forget_helm && record.is_own(inputs))) {
        warnings.push(helm_leftovers(record, inputs, answers)?);
    }
    warnings.extend(taken_over(inputs, adopted));
    Ok(warnings)
}

fn of_flux(live: &Live, context: &KubeContext) -> Option<Problem> {
    let named = |(kind, group)| Some((kind, group, live.label(&format!("{group}/name"))?));
    let (kind, group, name): (&str, _, _) = FLUX.into_iter().find_map(named)?;
    let namespace = live.label(&format!("{group}/namespace")).unwrap_or("flux-system");
    let suspend = format!("flux suspend {} {} -n {}", kind.to_lowercase(), shell_word(name), shell_word(namespace));
    let hint =
        format!("suspend it before the sync, and remove it only while it is suspended: {}", context.command(&suspend));
    Some(controller_remains(&format!("Flux's {kind} {namespace}/{name}")).hint(hint))
}

/// Argo CD names an Application outside its own namespace `NAMESPACE_NAME`.
fn of_argo_cd(application: &str, context: &KubeContext) -> Problem {
    const ADVICE: &str = "suspend its automated sync before this one, in the cluster that runs Argo CD, and remove it \
                          only without a cascade";
    if application.is_empty() {
        return controller_remains("an Application of Argo CD").hint(ADVICE);
    }
    let (namespace, name) = application.split_once('_').unwrap_or(("argocd", application));
    let id = ObjectId::new(GroupKind::new("argoproj.io", "Application"), Some(namespace), name);
    let patch = ["--type", "merge", "-p", r#"{"spec":{"syncPolicy":{"automated":null}}}"#];
    let hint = format!("{ADVICE}: {}", context.kubectl("patch", &id, &patch));
    controller_remains(&format!("Argo CD's Application {application}")).hint(hint)
}

fn controller_remains(who: &str) -> Problem {
    let message = format!(
        "{who} still manages the adopted objects: it will take them back, or delete them once they leave its source"
    );
    Problem::new(Code::ControllerRemains, message)
}

/// For the members that the template still has. The others are released.
fn taken_over(inputs: Inputs, adopted: &[(&Live, &Owner)]) -> Vec<Problem> {
    let mut by_owner = BTreeMap::<_, Vec<_>>::new();
    for live in inputs.observed.live_members() {
        if let Some(owner) = Owner::successor(live)
            && inputs.desired().has(&live.id)
            && adopted.iter().all(|(other, _)| other.id != live.id)
        {
            by_owner.entry(owner).or_default().push(&live.id);
        }
    }
    let mut warnings = Vec::new();
    for (owner, ids) in by_owner {
        let message = format!("{owner} has taken over members that this set still writes: {}", some_of(&ids));
        let hint =
            format!("remove them from the template, which releases them; or take them back with {}", owner.flag());
        warnings.push(Problem::new(Code::TakenOver, message).hint(hint));
    }
    warnings
}

/// A release, and where its records may be.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct HelmRecord<'a> {
    release: &'a str,
    namespace: &'a str,
    /// Flux stores them beside its HelmRelease.
    flux_namespace: Option<&'a str>,
}

impl HelmRecord<'_> {
    /// Whether `--forget-helm` finds it.
    fn is_own(self, inputs: Inputs) -> bool {
        let is_same = |it: &ReleaseId| it.name == self.release && it.namespace == self.namespace;
        self.flux_namespace.is_none() && helm_records::releases(inputs).iter().any(is_same)
    }
}

/// What a Helm release leaves behind when its objects are adopted.
fn helm_leftovers(record: HelmRecord, inputs: Inputs, answers: &Answers) -> Result<Problem, Halt> {
    let HelmRecord { release, namespace, flux_namespace } = record;

    let selector = format!("owner=helm,name={release}");
    let mut records: &[Live] = &[];
    for candidate in flux_namespace.into_iter().chain([namespace]) {
        let query = Query::new(&Resource::secrets(), Some(candidate)).labels(format!("{selector},status!=superseded"));
        records = answers.many(Question::List(query))?.unwrap_or_default();
        if !records.is_empty() {
            break;
        }
    }
    let stored_in = records.first().and_then(|record| record.id.namespace.as_deref()).unwrap_or(namespace);
    let recorded = records.iter().max_by_key(|record| helm_record::revision(record)).and_then(helm_record::objects);
    let left = |ids| Vec::from_iter(left_behind(inputs, ids, namespace).iter().map(ToString::to_string));
    let left = match recorded.as_deref().map(left) {
        Some(left) if left.is_empty() => "it leaves no object behind".into(),
        Some(left) => format!("it leaves behind, outside this set: {}", left.join(", ")),
        None => "its record could not be read, so it may leave objects behind".to_owned(),
    };
    let message = format!(
        "Helm still has a record of release {namespace}/{release}, and `helm uninstall` would delete the adopted objects; {left}"
    );
    let command = format!("kubectl delete secret -n {} -l {}", shell_word(stored_in), shell_word(&selector));
    let command = inputs.kube_context().command(&command);
    let hint = if record.is_own(inputs) {
        "add --forget-helm, now or in a later sync".into()
    } else {
        format!("after the sync, drop the record alone with: {command}")
    };
    Ok(Problem::new(Code::HelmReleaseRemains, message).hint(hint))
}
