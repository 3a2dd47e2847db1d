//! Writes and deletes the inventory ConfigMap.

use super::{Execution, WebhookRepair};
use crate::cluster::{Cluster, Mode, Patch, Precondition, Propagation, Write};
use crate::model::{Action, ApiError, Live, Target};
use crate::plan::{Inventory, LastRun};
use crate::sync::{Event, Fault};

const UPDATE: &str = "update the inventory";

pub struct StoredInventory<'a> {
    run: Execution<'a>,
    target: Target,
    /// As it is in the cluster.
    stored: Option<Inventory>,
    /// In place of what the plan has, which is that of the run before.
    pub last_run: Option<LastRun>,
}

impl<'a> StoredInventory<'a> {
    pub fn new(run: Execution<'a>) -> Self {
        let stored = run.inputs.observed.inventory.clone();
        Self { run, target: Inventory::target(run.inputs.set), stored, last_run: None }
    }

    /// Makes it cover all that the plan writes. No member may be written before that. Returns its UID.
    pub async fn cover_plan(&mut self) -> Result<String, Fault> {
        let run = self.run;
        let mut repair = WebhookRepair::new(run);
        loop {
            match self.write(&run.context.cluster, run.plan.inventory_during.clone()).await {
                Ok(written) => return Ok(written.meta.uid.clone()),
                Err(error) => repair.get_past(error, UPDATE, &self.target.id).await?,
            }
        }
    }

    /// For a plan with no step. It comes before the waits, since those may fail.
    pub async fn store_policy(&mut self) -> Result<(), Fault> {
        let Execution { context, plan, .. } = self.run;
        let mut inventory = self.stored.clone().unwrap_or_default();
        inventory.policy.clone_from(&plan.inventory_after.policy);
        let written = self.write(&context.cluster, inventory).await;
        written.map(drop).map_err(|error| context.fault_with(error, UPDATE, &self.target.id))
    }

    /// One that covers too much costs a list and loses nothing, so a failure only warns.
    pub async fn try_to_update(&mut self, cluster: &Cluster, inventory: Inventory) {
        let inventory = self.of_this_run(inventory);
        if self.stored.as_ref() != Some(&inventory)
            && let Err(error) = self.write(cluster, inventory).await
            && error != ApiError::Stopped
        {
            let problem = error.problem_with(UPDATE, &self.target.id).hint("the next sync tries again");
            self.run.context.emit(Event::Warning(problem));
        }
    }

    pub async fn delete(&self) -> Result<(), Fault> {
        let run = self.run;
        let cluster = &run.context.cluster;
        let target = &self.target;
        if run.plan.steps().any(|step| run.is_set_namespace(&step.target.id) && step.change.action == Action::Destroy) {
            return Ok(());
        }
        let fault = |error| run.context.fault_with(error, "delete", &target.id);
        if let Some(stored) = cluster.get_metadata(target).await.map_err(fault)? {
            let precondition = Precondition::same_object(&stored.meta.uid);
            cluster.delete(target, precondition, Propagation::Background, Mode::Real).await.map_err(fault)?;
        }
        Ok(())
    }

    fn of_this_run(&self, mut inventory: Inventory) -> Inventory {
        inventory.last_run = self.last_run.clone().unwrap_or(inventory.last_run);
        inventory
    }

    async fn write(&mut self, cluster: &Cluster, inventory: Inventory) -> Result<Live, ApiError> {
        let inventory = self.of_this_run(inventory);
        let body = inventory.body(self.run.inputs.set, cluster.now());
        let written = cluster.patch(&self.target, Patch::Apply(&body), Write::default()).await?;
        self.stored = Some(inventory);
        Ok(written)
    }
}
