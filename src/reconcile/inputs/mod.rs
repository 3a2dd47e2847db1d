//! Eno's inputs: each Composition's status records the current version of every object that it takes in.

mod api;
mod revisions;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::json;

use self::api::{Composition, Ref, Synthesizer};
use self::revisions::Revisions;
use super::{Controller, Decision, Finding, ObservedState, Scope, Source};
use crate::model::words::count;
use crate::model::{Code, Gvk, Live, Problem};

pub struct Inputs {
    pub scope: Scope,
}

impl Controller for Inputs {
    fn sources(&self, state: &ObservedState) -> Vec<Source> {
        let mut sources = vec![Source::all(Synthesizer::gvk()), self.compositions()];
        let Ok(eno) = Eno::read(state) else { return sources };
        if state.watching {
            sources.extend(eno.watch_set.iter().map(|gvk| Source::all(gvk.clone()).metadata()));
        }
        let compositions = state.list(&self.compositions()).unwrap_or_default();
        for composition in compositions.into_iter().flat_map(Composition::read) {
            let Ok(Some(synthesizer)) = eno.synthesizer_of(&composition) else { continue };
            sources.extend(synthesizer.refs.iter().filter_map(|input| match eno.resolve(&composition, input) {
                Resolved::Object(source) => Some(source),
                Resolved::Skipped | Resolved::Impossible => None,
            }));
        }
        sources
    }

    fn decide(&self, state: &ObservedState, _now: Timestamp) -> Decision {
        let mut decision = Decision::default();
        let eno = decision.check(Eno::read(state));
        let objects = decision.check(state.list(&self.compositions()));
        let Some((eno, objects)) = eno.zip(objects) else { return decision };
        if decision.check(state.require_status(&Composition::gvk())).is_none() {
            return decision;
        }
        if objects.is_empty() && self.scope.name.is_some() {
            decision.warnings.push(self.compositions().not_found());
        }
        decision.findings.push(eno.watch_set_finding());
        let compositions: Vec<_> = objects.into_iter().filter_map(|it| decision.check(Composition::read(it))).collect();
        for name in eno.synthesizers.keys() {
            // A Synthesizer that none of the chosen Compositions uses does not fail their run.
            let is_used = compositions.iter().any(|composition| composition.synthesizer == *name);
            let problems = if is_used { &mut decision.errors } else { &mut decision.warnings };
            problems.extend(eno.problems_of(name));
        }
        for composition in &compositions {
            eno.reconcile(composition, &mut decision);
        }
        decision
    }
}

impl Inputs {
    fn compositions(&self) -> Source {
        self.scope.source(Composition::gvk())
    }
}

/// The Synthesizers of a cluster, and the types that they take in.
struct Eno<'a> {
    state: &'a ObservedState,
    synthesizers: BTreeMap<&'a str, Result<Synthesizer<'a>, Problem>>,
    watch_set: BTreeSet<Gvk>,
}

/// What a ref stands for in one Composition.
enum Resolved {
    /// It is unbound, or its type is not watched or not served: its entry is left alone.
    Skipped,
    /// No object can be there, since the address does not suit the type's scope.
    Impossible,
    Object(Source),
}

impl<'a> Eno<'a> {
    fn read(state: &'a ObservedState) -> Result<Self, Problem> {
        let named = |object: &'a Live| (object.id.name.as_str(), Synthesizer::read(object));
        let synthesizers: BTreeMap<_, _> =
            state.list(&Source::all(Synthesizer::gvk()))?.into_iter().map(named).collect();
        let live = synthesizers.values().flatten().filter(|synthesizer| !synthesizer.object.is_terminating());
        let types = live.flat_map(|synthesizer| &synthesizer.refs).map(|input| input.gvk.clone());
        let watch_set = types.filter(|gvk| !gvk.version.is_empty()).collect();
        Ok(Self { state, synthesizers, watch_set })
    }

    fn synthesizer_of(&self, composition: &Composition) -> Result<Option<&Synthesizer<'a>>, &Problem> {
        self.synthesizers.get(composition.synthesizer.as_str()).map(Result::as_ref).transpose()
    }

    fn resolve(&self, composition: &Composition, input: &Ref) -> Resolved {
        if !self.watch_set.contains(&input.gvk) {
            return Resolved::Skipped;
        }
        let resource = self.state.discovery.find(&input.gvk);
        match resource.zip(input.implicit.as_ref().or(composition.binding(&input.key))) {
            None => Resolved::Skipped,
            Some((resource, address)) if resource.namespaced != address.namespace.is_some() => Resolved::Impossible,
            Some((_, address)) => {
                Resolved::Object(Source::one(input.gvk.clone(), address.namespace.as_deref(), &address.name).metadata())
            }
        }
    }

    fn reconcile(&self, composition: &Composition, decision: &mut Decision) {
        // Without its Synthesizer's refs, nothing is known to be unbound.
        let Ok(synthesizer) = self.synthesizer_of(composition) else { return };
        let refs = synthesizer.map_or(&[][..], |synthesizer| &synthesizer.refs);
        let id = &composition.object.id;
        let mut revisions = Revisions::of(composition);
        for (index, input) in refs.iter().enumerate() {
            // Refs that share a key would undo each other's edits on every pass, so only the last counts.
            if refs[index + 1..].iter().any(|later| later.key == input.key) {
                continue;
            }
            if input.implicit.is_some() && composition.binding(&input.key).is_some() {
                let clash = format!("{id} binds {}, which its Synthesizer binds too; the Synthesizer wins", input.key);
                let hint = "remove one of the two: Eno's synthesis reads the Composition's binding";
                decision.warnings.push(Problem::new(Code::InvalidObject, clash).hint(hint).object(id));
            }
            match self.resolve(composition, input) {
                Resolved::Skipped => {}
                Resolved::Impossible => revisions.record(input, None),
                Resolved::Object(source) => match self.state.get(&source) {
                    Ok(target) => revisions.record(input, target),
                    Err(problem) => {
                        decision.errors.push(problem.about(format!("{id}, input {}", input.key)).object(id))
                    }
                },
            }
        }
        revisions.prune(refs);
        decision.findings.push(revisions.finding(synthesizer));
        if let Some(write) = revisions.write() {
            decision.write(write);
        }
    }

    /// What is wrong with a Synthesizer, whatever is bound to it.
    fn problems_of(&self, name: &str) -> Vec<Problem> {
        let synthesizer = match &self.synthesizers[name] {
            Ok(synthesizer) => synthesizer,
            Err(malformed) => return vec![malformed.clone()],
        };
        let problem = |input: &Ref| {
            let problem = if input.gvk.version.is_empty() && !synthesizer.object.is_terminating() {
                Problem::new(Code::InvalidObject, "it has no version").hint("set resource.version on that ref")
            } else if self.watch_set.contains(&input.gvk) && self.state.discovery.find(&input.gvk).is_none() {
                Source::all(input.gvk.clone()).unserved()
            } else {
                return None;
            };
            Some(problem.about(format!("{}, ref {}", synthesizer.object.id, input.key)).object(&synthesizer.object.id))
        };
        synthesizer.refs.iter().filter_map(problem).collect()
    }

    fn watch_set_finding(&self) -> Finding {
        let triple = |gvk: &Gvk| json!({"group": gvk.group, "version": gvk.version, "kind": gvk.kind});
        let headline = format!("Watch set: {}", count(self.watch_set.len(), "kind"));
        let data = json!({"kinds": self.watch_set.iter().map(triple).collect::<Vec<_>>()});
        Finding::new("watchSet", None, headline, data).detailed(self.watch_set.iter().map(Gvk::to_string).collect())
    }
}
