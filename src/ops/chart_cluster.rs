//! Answers the questions of charts from the cluster. Nothing is asked until a chart is rendered.

use std::sync::Arc;

use futures::future::join_all;
use tokio::runtime::Handle;
use tokio::sync::OnceCell;

use crate::chart_api::{Capabilities, Relay};
use crate::cluster::Cluster;
use crate::model::{Code, GroupKind, Gvk, HelmMarks, ObjectId, Problem, Query, ReleaseId, Resource, Secrets, SetId};
use crate::plan::{EarlierSets, Inventories, ReleaseKey, ReleaseRecord};
use crate::sync::{Fault, RunContext, SetHeader};
use crate::template::{ChartCluster, Installed};

pub struct ClusterForCharts {
    cluster: Cluster,
    set: SetId,
    earlier: EarlierSets,
    inventories: Arc<Inventories>,
    /// Whether the objects are for a dry run.
    is_preview: bool,
    runtime: Handle,
    header: OnceCell<Result<SetHeader, Fault>>,
    relay: OnceCell<Result<Relay, Fault>>,
}

impl ClusterForCharts {
    pub fn new(context: &RunContext, earlier: EarlierSets, inventories: Arc<Inventories>, is_preview: bool) -> Self {
        let RunContext { cluster, set, .. } = context.clone();
        let header = OnceCell::new();
        let relay = OnceCell::new();
        Self { cluster, set, earlier, inventories, is_preview, runtime: Handle::current(), header, relay }
    }

    pub async fn header(&self) -> Result<&SetHeader, Fault> {
        self.header.get_or_init(|| SetHeader::read(&self.cluster, &self.set)).await.as_ref().map_err(Fault::clone)
    }

    /// Why charts could not use the cluster, if one has tried.
    pub fn fault(&self) -> Option<Fault> {
        self.relay.get()?.as_ref().err().cloned()
    }

    /// The kinds that charts have looked up in vain, for want of rights.
    pub fn forbidden_kinds(&self) -> Vec<GroupKind> {
        self.started_relay().map(Relay::forbidden_kinds).unwrap_or_default()
    }

    fn started_relay(&self) -> Option<&Relay> {
        self.relay.get()?.as_ref().ok()
    }

    fn relay(&self) -> Result<&Relay, Problem> {
        let relay = self.runtime.block_on(self.relay.get_or_init(|| self.start_relay()));
        relay.as_ref().map_err(|_| Problem::new(Code::Unreachable, "cannot use the cluster"))
    }

    async fn start_relay(&self) -> Result<Relay, Fault> {
        let (header, capabilities) = tokio::join!(self.header(), Capabilities::read(&self.cluster));
        let header = header?;
        let mut capabilities = capabilities.map_err(Fault::unusable_cluster)?;
        let mut discovery = header.discovery.clone();
        // A chart that missed a kind would render less, and the rest would be pruned.
        if header.inventory.is_some() {
            match self.cluster.complete_discovery().await {
                Err(error) if error.is_forbidden() => {}
                complete => discovery = complete.map_err(Fault::unusable_cluster)?,
            }
        }
        for resource in &discovery.resources {
            capabilities.add(resource);
        }
        // A chart that is blind makes up new passwords and drops objects. A preview of a new set can lose nothing by that.
        let is_harmless = self.is_preview && header.inventory.is_none();
        let relay = Relay::start(&self.cluster, discovery, capabilities, is_harmless, self.earlier.clone()).await;
        Ok(relay.map_err(cannot_serve)?)
    }

    fn record(&self, release: &ReleaseId) -> Option<&ReleaseRecord> {
        let header = self.runtime.block_on(self.header()).ok()?;
        header.inventory.as_ref()?.release(&ReleaseKey::Chart(release.clone()))
    }

    async fn has_helm_record(&self, release: &ReleaseId) -> bool {
        let labels = format!("owner=helm,name={},status!=uninstalled", release.name);
        let query = Query::new(&Resource::secrets(), Some(&release.namespace)).labels(labels).metadata_only();
        self.cluster.best_effort().list(&query).await.is_ok_and(|records| !records.is_empty())
    }
}

impl ChartCluster for ClusterForCharts {
    fn serves(&self, gvk: &Gvk) -> bool {
        self.relay().is_ok_and(|relay| relay.discovery().find(gvk).is_some())
    }

    fn address(&self, release: &ReleaseId, added: &[Arc<Resource>], marks: &Arc<HelmMarks>) -> Result<String, Problem> {
        self.relay()?.address(release, added, marks).map_err(cannot_serve)
    }

    fn is_installed(&self, release: &ReleaseId) -> Installed {
        self.runtime.block_on(async {
            let inventory = self.header().await.ok().and_then(|header| header.inventory.as_ref());
            if let Some(installed) = inventory.and_then(|inventory| inventory.is_installed(release)) {
                return Installed::Recorded(installed);
            }
            let predates_records = inventory.is_some_and(|inventory| inventory.predates_releases);
            Installed::Guessed(predates_records || self.has_helm_record(release).await)
        })
    }

    fn sets_with_any(&self, releases: &[ReleaseId]) -> Vec<SetId> {
        let keys = Vec::from_iter(releases.iter().cloned().map(ReleaseKey::Chart));
        keys.iter().flat_map(|key| self.inventories.sets_with(key)).cloned().collect()
    }

    fn knows_outputs(&self, release: &ReleaseId) -> bool {
        self.record(release).is_some_and(|record| !record.outputs.is_empty())
    }

    fn has_output(&self, release: &ReleaseId, digest: &str) -> bool {
        self.record(release).is_some_and(|record| record.has_output(&self.set, digest))
    }

    fn capabilities(&self) -> Result<u64, Problem> {
        Ok(self.relay()?.hash_of_capabilities())
    }

    fn was_looked_up(&self) -> bool {
        self.relay().is_ok_and(Relay::was_looked_up)
    }

    fn looked_up_secrets(&self) -> Secrets {
        self.started_relay().map(Relay::secrets).unwrap_or_default()
    }

    fn has_any(&self, objects: &[ObjectId]) -> Result<Option<bool>, Problem> {
        let relay = self.relay()?;
        let exists = async |id: &ObjectId| {
            let Some(resource) = relay.discovery().preferred(&id.kind) else {
                return Ok((!relay.discovery().stale_groups.contains(&id.kind.group)).then_some(false));
            };
            match relay.exists(resource, id.namespace.as_deref().unwrap_or(&self.set.namespace), &id.name).await {
                Err(error) if error.is_forbidden() => Ok(None),
                result => result.map(Some).map_err(|error| error.problem("tell whether the release is installed")),
            }
        };
        let answers: Result<Vec<_>, _> =
            self.runtime.block_on(join_all(objects.iter().map(exists))).into_iter().collect();
        Ok(answers?.into_iter().flatten().max())
    }
}

fn cannot_serve(error: std::io::Error) -> Problem {
    Problem::new(Code::SystemError, format!("cannot serve Helm on 127.0.0.1: {error}"))
}
