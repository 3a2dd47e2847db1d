//! A Service that asks for an address or port that another one has.

use super::prerequisite::Excuse;
use super::{Draft, Subject};
use crate::kinds::service;
use crate::model::{Live, Query};
use crate::plan::{Halt, Question};

impl Subject<'_> {
    /// Puts the write after whatever has to let go, and refuses it if something does not. A dry run cannot be left
    /// to find these: it passes a cluster IP that is taken.
    pub(super) fn make_way(&self, mut draft: Draft) -> Result<Draft, Halt> {
        let planner = self.planner;
        for holder in self.address_holders()? {
            let id = &holder.id;
            let gives_up = |place: &&usize| {
                let other = &planner.inputs.desired[**place];
                !other.policy.create_only
                    && !service::overlap(&self.body, &service::after_apply(&holder.body(), &other.body))
            };
            let excuse = match planner.places.get(id).filter(gives_up) {
                Some(&place) => Excuse::after(place, format!("takes over a port or address from {id}")),
                None if planner.is_doomed(id) => Excuse::blocked_by(vec![id.clone()]),
                None => None,
            };
            draft = excuse.map(|excuse| excuse.attach(draft)).ok_or_else(|| {
                let message =
                    format!("{} asks for an address or port that is already allocated to {id}", self.desired.id());
                self.desired.problem(message).hint("choose another, or first give that Service another")
            })?;
        }
        Ok(draft)
    }

    /// A clash hides any other mistake, and its holder may be destroyed for this Service, so the server is asked again
    /// without it. Whether the holder lets go is for `make_way` to see.
    pub(super) fn excuse_clash(&self) -> Result<Option<Excuse>, Halt> {
        let holders = self.address_holders()?;
        if holders.is_empty() {
            return Ok(None);
        }
        let own = self.planner.inputs.observed.labelled.get(self.desired.id()).map(|found| &found.live);
        let without = |body, holder: &Live| service::without_those_of(&body, &holder.body());
        let body = holders.into_iter().chain(own).fold((*self.body).clone(), without);
        match self.answers.one(Question::Create(self.desired.target.clone(), body.into()))? {
            Err(error) if (error.is_invalid() || error.is_denied()) && !service::is_clash(error) => {
                self.excuse(error)?.map(Some).ok_or_else(|| self.refusal("apply", error))
            }
            _ => Ok(Some(Excuse::default())),
        }
    }

    /// The other Services that have what this one asks for, as far as the user may see them.
    fn address_holders(&self) -> Result<Vec<&Live>, Halt> {
        let (id, labelled) = (self.desired.id(), &self.planner.inputs.observed.labelled);
        if !service::asks_for_any(&self.body) {
            return Ok(Vec::new());
        }
        let own = labelled.get(id).map(|found| found.live.body()).unwrap_or_default();
        let wanted = service::without_those_of(&self.body, &own);
        for namespace in [None, id.namespace.as_deref()].into_iter().filter(|_| service::asks_for_any(&wanted)) {
            let query = Query::new(&self.desired.target.resource, namespace);
            if let Ok(services) = self.answers.many(Question::List(query))? {
                let holds = |other: &&Live| other.id != *id && service::overlap(&wanted, &other.body());
                return Ok(services.iter().filter(holds).collect());
            }
        }
        Ok(Vec::new())
    }
}
