//! Checks a Template or a Stack with no cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::RunName;
use super::offline::{Loaded, OfflineSet, environments};
use super::stack::{Scope, Selection, run_name};
use crate::model::{GroupKind, Problem, Problems};
use crate::plan::{self, Goal, Known, ObjectOwners, offline};
use crate::schema;
use crate::template::{self, Options, RootFiles};

#[derive(Default)]
pub struct Validation {
    pub stack: Option<String>,
    /// One for each environment, or each selected set of a Stack.
    pub sets: Vec<Findings>,
    /// Those that are no single set's.
    pub warnings: Vec<Problem>,
    pub errors: Vec<Problem>,
}

#[derive(Default)]
pub struct Findings {
    pub in_stack: Option<RunName>,
    /// Only as one of several.
    pub environment: Option<String>,
    /// `None` if it cannot be opened.
    pub objects: Option<usize>,
    pub unchecked: BTreeSet<GroupKind>,
    pub warnings: Vec<Problem>,
    pub errors: Vec<Problem>,
}

pub fn validate(
    options: Options,
    all_environments: bool,
    selection: &Selection,
    namespace: Option<String>,
) -> Result<Validation, Problems> {
    let mut validation = Validation::default();
    let budget = options.budget.clone();
    for options in environments(options, all_environments)? {
        let environment = if all_environments { options.environment.clone() } else { None };
        let loaded = match RootFiles::read(options.clone()) {
            Ok(files) if files.is_stack() => return Ok(of_stack(&Scope::offline(files, selection, namespace)?)),
            files => files.and_then(|files| OfflineSet::new(options, namespace.clone()).load_from(files)),
        };
        selection.refuse_any()?;
        let loaded = if environment.is_some() { loaded } else { Ok(loaded?) };
        validation.sets.push(Findings { environment, ..check(&loaded) });
        if budget.is_exceeded() {
            break;
        }
    }
    Ok(validation)
}

fn of_stack(scope: &Scope) -> Validation {
    // All is read before any of it is checked, so that too much input is refused soon.
    let rendered = Vec::from_iter(scope.clusters.iter().map(|on| scope.render(on, OfflineSet::load)));
    let stack = Some(scope.stack.name.clone());
    if let Err(refusal) = scope.stack.options.budget.check_not_exceeded() {
        return Validation { stack, errors: vec![refusal], ..Validation::default() };
    }
    let mut sets = Vec::new();
    for (on, results) in scope.clusters.iter().zip(rendered) {
        let loaded = Vec::from_iter(results.iter().flatten());
        let discovery = offline::discovery(&Vec::from_iter(loaded.iter().flat_map(|it| it.rendered.all())));
        // A set with other mistakes is left out.
        let goal =
            |it: &&Loaded| Some(Arc::new(Goal::Sync(plan::resolve(it.rendered.clone(), &it.set, &discovery).ok()?)));
        let goals = Vec::from_iter(loaded.iter().map(goal));
        let owners = loaded
            .iter()
            .zip(&goals)
            .map(|(it, goal)| (&it.set, goal.as_ref(), scope.selection.has_set(&on.cluster, &it.set.name)));
        let (_, mut conflicts) = ObjectOwners::of(owners);
        for (entry, result) in
            on.sets.iter().zip(&results).filter(|(it, _)| scope.selection.has_set(&on.cluster, &it.name))
        {
            let mut found = Findings { in_stack: Some(run_name(&on.cluster, &entry.name)), ..check(result) };
            if let Ok(loaded) = result {
                found.errors.extend(conflicts.remove(&loaded.set).unwrap_or_default());
                found
                    .errors
                    .extend(on.cluster.check_pins(if on.cluster.is_listed { &loaded.contexts } else { &[] }).err());
            }
            sets.push(found);
        }
    }
    let errors = scope.unused_flags(std::iter::empty());
    Validation { stack, sets, warnings: scope.stack.warnings.clone(), errors }
}

fn check(loaded: &Result<Loaded, Problems>) -> Findings {
    let loaded = match loaded {
        Ok(loaded) => loaded,
        Err(Problems(errors)) => return Findings { errors: errors.clone(), ..Findings::default() },
    };
    let rendered = &loaded.rendered;
    let mut errors = loaded.errors.clone();
    let known = if errors.is_empty() { Known::AllButScopes } else { Known::SomeObjects };
    let verdict = schema::check_all(&rendered.manifests, &loaded.input.needed_crds, errors.is_empty());
    errors.extend(verdict.problems);
    errors.extend(plan::check_offline(&rendered.manifests, &loaded.set.namespace, known));
    Findings {
        objects: Some(rendered.manifests.len()),
        unchecked: verdict.unchecked,
        errors: template::tidy(errors, &rendered.secrets),
        warnings: [rendered.warnings.clone(), template::tidy(verdict.warnings, &rendered.secrets)].concat(),
        ..Findings::default()
    }
}
