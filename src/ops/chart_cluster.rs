//! Answers the questions of charts from the cluster. Nothing is asked until a chart is rendered.

use std::sync::Arc;

use futures::future::join_all;
use tokio::runtime::Handle;
use tokio::sync::OnceCell;

use crate::chart_api::{Capabilities, Relay};
use crate::cluster::Cluster;
use crate::model::{
    Code, GroupKind, Gvk, HelmRelease, ObjectId, Problem, Query, ReleaseId, Resource, SetId, Target, helm_record, json,
};
use crate::plan::scope::Filter;
use crate::plan::{EarlierSets, Inventories, Inventory, Options, Past, ReleaseKey, ReleaseRecord};
use crate::sync::{Fault, RunContext, SetHeader};
use crate::template::{ChartCluster, ChartView, HelmRecord, LiveObject, LookedUpSecrets};

pub struct ClusterForCharts {
    cluster: Cluster,
    set: SetId,
    pub earlier: EarlierSets,
    inventories: Arc<Inventories>,
    options: Options,
    runtime: Handle,
    header: OnceCell<Result<SetHeader, Fault>>,
    relay: OnceCell<Result<Relay, Fault>>,
}

impl ClusterForCharts {
    pub fn new(context: &RunContext, earlier: EarlierSets, inventories: Arc<Inventories>, options: Options) -> Self {
        let RunContext { cluster, set, .. } = context.clone();
        let header = OnceCell::new();
        let relay = OnceCell::new();
        Self { cluster, set, earlier, inventories, options, runtime: Handle::current(), header, relay }
    }

    /// One that knows nothing yet.
    pub fn afresh(&self, context: &RunContext, earlier: EarlierSets) -> Self {
        Self::new(context, earlier, self.inventories.clone(), self.options.clone())
    }

    pub fn was_used(&self) -> bool {
        self.started_relay().is_some()
    }

    /// Once the charts are rendered.
    pub fn stop_serving(&self) {
        if let Some(relay) = self.started_relay() {
            relay.stop();
        }
    }

    /// Whether a chart would now be told something else, by a read or by the record of its release.
    pub async fn is_outdated(&self) -> bool {
        let (Some(relay), Ok(header)) = (self.started_relay(), self.header().await) else { return false };
        let target = Inventory::target(&self.set);
        let (has_changed, stored) = tokio::join!(relay.is_outdated(), self.cluster.get(&target));
        let now = stored.ok().flatten().and_then(|stored| Inventory::read(&self.set, &stored).ok());
        has_changed || now.as_ref().map(|it| &it.releases) != header.inventory.as_ref().map(|it| &it.releases)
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
        let is_harmless = self.options.dry_run && header.inventory.is_none();
        let relay = Relay::start(&self.cluster, discovery, capabilities, is_harmless, self.earlier.clone()).await;
        Ok(relay.map_err(cannot_serve)?)
    }

    async fn read_helm_record(&self, release: &ReleaseId) -> Option<HelmRecord> {
        let cluster = self.cluster.best_effort();
        let labels = format!("owner=helm,name={},status!=uninstalled", release.name);
        let query = Query::new(&Resource::secrets(), Some(&release.namespace)).labels(labels).metadata_only();
        let records = cluster.list(&query).await.ok()?;
        let (revision, id) = records.iter().map(|live| (helm_record::revision(live), &live.id)).max()?;
        let stored = cluster.get(&Target { resource: Resource::secrets(), id: id.clone() }).await.ok().flatten();
        Some(HelmRecord {
            revision,
            manifest: json::text(&stored.as_ref().and_then(helm_record::read).unwrap_or_default()["manifest"]).into(),
        })
    }

    /// `None` for a kind that the cluster does not serve.
    fn resource(&self, id: &ObjectId, version: &str) -> Result<Option<&Arc<Resource>>, Problem> {
        let discovery = self.relay()?.discovery();
        let gvk = Gvk { group: id.kind.group.clone(), version: version.into(), kind: id.kind.kind.clone() };
        Ok(discovery.find(&gvk).or(discovery.preferred(&id.kind)))
    }
}

impl ChartCluster for ClusterForCharts {
    fn serves(&self, gvk: &Gvk) -> bool {
        self.relay().is_ok_and(|relay| relay.discovery().find(gvk).is_some())
    }

    fn address(&self, view: ChartView) -> Result<String, Problem> {
        self.relay()?.address(view).map_err(cannot_serve)
    }

    fn look_up(&self, view: ChartView, paths: &[&str]) -> Result<(), Problem> {
        if !paths.is_empty() {
            self.runtime.block_on(self.relay()?.look_up(view, paths));
        }
        Ok(())
    }

    fn salt(&self) -> Option<String> {
        self.runtime.block_on(self.header()).ok()?.inventory.as_ref()?.uid.clone()
    }

    fn past(&self, release: &HelmRelease) -> Past {
        let key = ReleaseKey::Chart(release.id.clone());
        let inventory = self.runtime.block_on(self.header()).ok().and_then(|header| header.inventory.as_ref());
        let own = inventory.and_then(|inventory| Some((&self.set, inventory.release(&key)?)));
        // A release that moves within a Stack goes on where it was.
        let mut others = self.inventories.0.iter().filter_map(|(set, inventory)| Some((set, inventory.release(&key)?)));
        if let Some((set, record)) = own.or_else(|| others.find(|(_, record)| record.installed)) {
            let sealed_inputs = if *set == self.set { release.sealed_inputs.clone() } else { None };
            let wanted = ReleaseRecord::of_inputs(&set.label(), &HelmRelease { sealed_inputs, ..release.clone() });
            let has_same_inputs = record.has_same_inputs(&wanted);
            return Past::Recorded { record: record.clone().into(), has_same_inputs };
        }
        let exists = inventory.is_some_and(|inventory| inventory.predates_releases);
        Past::Unrecorded { exists, helm_revision: None, names: Vec::new() }
    }

    fn helm_record(&self, release: &ReleaseId) -> Option<HelmRecord> {
        self.runtime.block_on(self.read_helm_record(release))
    }

    fn sets_with_any(&self, releases: &[ReleaseId]) -> Vec<SetId> {
        let keys = Vec::from_iter(releases.iter().cloned().map(ReleaseKey::Chart));
        keys.iter().flat_map(|key| self.inventories.sets_with(key)).cloned().collect()
    }

    fn capabilities(&self) -> Result<u64, Problem> {
        Ok(self.relay()?.hash_of_capabilities())
    }

    fn scrub(&self, text: &str) -> String {
        self.started_relay().map_or(text.into(), |relay| relay.scrub(text))
    }

    fn read(&self, id: &ObjectId, version: &str) -> Result<LiveObject, Problem> {
        let Some(resource) = self.resource(id, version)? else { return Ok(LiveObject::Absent) };
        let namespace = id.namespace.as_deref().unwrap_or(&self.set.namespace);
        match self.runtime.block_on(self.relay()?.read(resource, namespace, &id.name)) {
            Ok(Some(body)) => Ok(LiveObject::Found(serde_json::from_slice(&body).unwrap_or_default())),
            Ok(None) => Ok(LiveObject::Absent),
            Err(error) if error.is_forbidden() && self.options.dry_run => Ok(LiveObject::Unreadable),
            Err(error) => Err(error.problem(format!("read what it has made up in {id}"))),
        }
    }

    fn regenerated(&self) -> &[Filter] {
        &self.options.regenerate
    }

    fn has_saved_plan(&self) -> bool {
        self.options.has_saved_plan
    }

    fn looked_up_secrets(&self) -> LookedUpSecrets {
        self.started_relay().map(Relay::secrets).unwrap_or_default()
    }

    fn has_any(&self, objects: &[ObjectId]) -> Result<Option<bool>, Problem> {
        let relay = self.relay()?;
        let exists = async |id: &ObjectId| {
            let Some(resource) = relay.discovery().preferred(&id.kind) else {
                return Ok((!relay.discovery().stale_groups.contains(&id.kind.group)).then_some(false));
            };
            match relay.read(resource, id.namespace.as_deref().unwrap_or(&self.set.namespace), &id.name).await {
                Err(error) if error.is_forbidden() => Ok(None),
                result => result
                    .map(|found| Some(found.is_some()))
                    .map_err(|error| error.problem("tell whether the release is installed")),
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
