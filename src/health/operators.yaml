# The first rule that lists a kind applies to it. A name may start with `*`. Each other field is an expression, as in
# `kubeplan.dev/ready-when`, and the first that holds decides:
#
#   paused    It was told not to progress.
#   failed    Its operator has given up. If a rule has this, nothing else ends a wait early.
#   failing   Something is wrong, and its operator tries again.
#   pending   Its operator is at work.
#   ready     If a rule has this, the object is ready only when it holds.
#
# If none holds, the general rules decide. `noStatus` says when the object may never get a status.
#
# `stale` says when the status is about an earlier spec, and then the object is pending. If a rule has this, it takes the
# place of the general test of `observedGeneration`. It must not hold of a version that lacks the sign, nor after a change
# that the operator ignores. If only success moves the sign, it must not hold of a failure, which would stay hidden.

- name: Argo CD
  groups: [argoproj.io]
  rules:
    - kinds: [Application]
      # `comparedTo` is a copy of the spec without its empty fields. It stays behind if the spec is refused, and then the
      # sync status is unknown.
      stale: >-
        status.sync.comparedTo and status.sync.status != "Unknown" and not spec.sourceHydrator and (
        (spec.sources or spec.source) | without_empty
        != (status.sync.comparedTo.sources or status.sync.comparedTo.source) | without_empty
        or spec.destination.namespace | default("") != status.sync.comparedTo.destination.namespace | default(""))
      paused: >-
        status.health.status == "Suspended" or status.sync.status == "OutOfSync"
        and (spec.syncPolicy.automated is undefined or spec.syncPolicy.automated.enabled == false)
        and status.operationState.phase != "Running"
      failing: >-
        status.health.status == "Degraded"
        or status.sync.status != "Synced" and status.operationState.phase in ["Failed", "Error"]
      ready: status.health.status == "Healthy" and status.sync.status == "Synced"
    - kinds: [AppProject]
      ready: "true"

- name: Argo Rollouts
  groups: [argoproj.io]
  rules:
    - kinds: [Rollout]
      # The annotation has the generation of the workload that it refers to, which an invalid Rollout does not take up.
      # Before version 0.10 `observedGeneration` was a hash. `int` fails on that, so the expression does not hold.
      stale: >-
        status.observedGeneration and status.observedGeneration | int < metadata.generation
        or status.workloadObservedGeneration and condition("InvalidSpec").status != "True"
        and status.workloadObservedGeneration | int
        < metadata.annotations["rollout.argoproj.io/workload-generation"] | default(0) | int
      # A pause with a duration ends by itself.
      paused: >-
        status.pauseConditions and (
        spec.strategy.blueGreen.autoPromotionEnabled == false
        or status.pauseConditions[0].reason is startingwith("Inconclusive")
        or spec.strategy.canary.steps[status.currentStepIndex].pause == {})
      failed: status.abort or condition("Progressing").reason in ["ProgressDeadlineExceeded", "RolloutAborted"]
      # The Service or the analysis template that it lacks may yet come.
      failing: status.phase == "Degraded" or condition("InvalidSpec").status == "True"
      pending: status.phase in ["Progressing", "Paused"]
      # Before version 1.0 there was no phase.
      ready: >-
        status.phase == "Healthy" or status.phase is undefined and condition("Available").status == "True"
        and status.replicas == status.updatedReplicas == status.availableReplicas
    - kinds: [AnalysisRun, Experiment]
      failed: status.phase in ["Failed", "Error", "Inconclusive"]
      ready: status.phase == "Successful"

- name: Argo Workflows
  groups: [argoproj.io]
  rules:
    - kinds: [Workflow]
      failed: status.phase in ["Failed", "Error"]
      ready: status.phase == "Succeeded"
    # Its phase is that of its schedule, and it has no status before its first run.
    - kinds: [CronWorkflow]
      failing: condition("SpecError").status == "True" or condition("SubmissionError").status == "True"
      ready: "true"

- name: AWS Controllers for Kubernetes
  groups: ["*.services.k8s.aws"]
  rules:
    - kinds: ["*"]
      failed: condition("ACK.Terminal").status == "True"
      failing: condition("ACK.Recoverable").status == "True"
      ready: condition("ACK.ResourceSynced").status == "True"

- name: cert-manager
  groups: [cert-manager.io, acme.cert-manager.io]
  rules:
    - kinds: [Certificate]
      # By default the next attempt is at least an hour away. The reason is that of the request, so an approver that
      # denies it may give any.
      failed: >-
        condition("Issuing").status == "False" and condition("Issuing").reason != "Issued"
        and condition("Ready").status != "True" and condition("Issuing").observedGeneration == metadata.generation
      pending: condition("Issuing").status == "True"
      ready: condition("Ready").status == "True"
    - kinds: [CertificateRequest]
      failed: >-
        condition("Ready").reason in ["Failed", "Denied"]
        or condition("Denied").status == "True" or condition("InvalidRequest").status == "True"
      ready: condition("Ready").status == "True"
    - kinds: [Order, Challenge]
      failed: status.state in ["invalid", "expired", "errored"]
      ready: status.state == "valid"

- name: Cilium
  groups: [cilium.io]
  rules:
    - kinds: ["*Policy"]
      noStatus: "true"

- name: CloudNativePG
  groups: [postgresql.cnpg.io]
  rules:
    - kinds: [Cluster]
      paused: >-
        metadata.annotations["cnpg.io/hibernation"] == "on"
        or metadata.annotations["cnpg.io/reconciliationLoop"] == "disabled"
        or status.phase == "Waiting for user action"
      failed: '"unrecoverable" in status.phase | lower'
      failing: status.phase is startingwith("Unable to") or status.phase is startingwith("Cluster cannot")
      ready: status.phase == "Cluster in healthy state" and status.readyInstances == status.instances
    - kinds: [Database, DatabaseRole, Publication, Subscription]
      # Only success moves `observedGeneration`.
      stale: status.observedGeneration < metadata.generation and status.applied != false
      failing: status.applied == false
      ready: status.applied
    - kinds: [Backup]
      ready: status.phase == "completed"
    - kinds: [ScheduledBackup, "*ImageCatalog"]
      noStatus: "true"

- name: Cluster API
  groups: [cluster.x-k8s.io, "*.cluster.x-k8s.io"]
  rules:
    - kinds: ["*Template", "*Identity"]
      noStatus: "true"
    - kinds: [Cluster]
      paused: metadata.annotations["cluster.x-k8s.io/paused"] is defined
      failed: status.failureReason or status.phase == "Failed"
      pending: condition("RollingOut").status == "True"
      ready: >-
        status.phase == "Provisioned"
        and (condition("Available").status == "True" or condition("Ready").status == "True")
    - kinds: [MachineHealthCheck]
      ready: status.expectedMachines is defined and status.currentHealthy | default(0) >= status.expectedMachines
    - kinds: ["*"]
      paused: metadata.annotations["cluster.x-k8s.io/paused"] is defined
      failed: status.failureReason or status.failureMessage or status.phase == "Failed"
      pending: >-
        condition("RollingOut").status == "True"
        or status.upToDateReplicas | default(status.updatedReplicas) | default(status.replicas) != status.replicas

- name: Config Connector
  groups: ["*.cnrm.cloud.google.com"]
  rules:
    - kinds: [ConfigConnector, ConfigConnectorContext]
      ready: status.healthy
    - kinds: ["*"]
      paused: condition("Ready").reason == "Unmanaged"

- name: Crossplane
  groups: ["*.crossplane.io", "*.upbound.io"]
  rules:
    - kinds: [Provider, Function, Configuration]
      pending: condition("Installed").status == "True" and condition("Healthy").status != "True"
    - kinds: [CompositeResourceDefinition]
      ready: condition("Established").status == "True"
    - kinds: [Composition, "*ProviderConfig", "*ProviderConfigUsage", ControllerConfig, DeploymentRuntimeConfig,
              EnvironmentConfig, ImageConfig, StoreConfig]
      noStatus: "true"
    - kinds: ["*"]
      failing: condition("Synced").reason == "ReconcileError"
      pending: condition("Synced") is defined and condition("Ready").status != "True"

- name: Elastic
  groups: ["*.k8s.elastic.co"]
  rules:
    - kinds: [Elasticsearch]
      paused: metadata.annotations["eck.k8s.elastic.co/managed"] == "false"
      failed: status.phase == "Invalid"
      pending: >-
        status.phase in ["ApplyingChanges", "MigratingData"]
        or status.health == "green" and status.availableNodes < spec.nodeSets | map(attribute="count") | select | sum
      # A single node has nowhere to put the replicas of its shards, so it stays yellow.
      ready: >-
        status.phase == "Ready" and (status.health == "green"
        or status.health == "yellow" and spec.nodeSets | map(attribute="count") | select | sum == 1)
    - kinds: [Kibana, ApmServer, Beat, Agent, EnterpriseSearch, ElasticMapsServer]
      paused: metadata.annotations["eck.k8s.elastic.co/managed"] == "false"
      ready: status.health == "green"

- name: External Secrets
  groups: [external-secrets.io, generators.external-secrets.io]
  rules:
    - kinds: [ClusterExternalSecret]
      failing: status.failedNamespaces or (status.conditions | last).type in ["NotReady", "PartiallyReady"]
      ready: condition("Ready").status == "True"
    - kinds: [ExternalSecret]
      # `syncedResourceVersion` starts with the generation of the last success. It stays behind for a Secret that is
      # written only once: by its policy, by an interval of zero or, before version 0.11, by being immutable.
      stale: >-
        condition("Ready").status == "True" and status.syncedResourceVersion
        and status.syncedResourceVersion is not startingwith(metadata.generation ~ "-")
        and spec.refreshPolicy != "CreatedOnce" and not spec.target.immutable
        and (spec.refreshPolicy == "OnChange" or spec.refreshInterval | default("1h") | trim("0.hms"))
      failing: condition("Ready").status == "False"
      ready: condition("Ready").status == "True"
    - kinds: [PushSecret]
      # It has the same sign, and is pushed again after every change.
      stale: >-
        condition("Ready").status == "True" and status.syncedResourceVersion
        and status.syncedResourceVersion is not startingwith(metadata.generation ~ "-")
      failing: condition("Ready").status == "False"
      ready: condition("Ready").status == "True"
    - kinds: ["*SecretStore"]
      failing: condition("Ready").status == "False"
      ready: condition("Ready").status == "True"
    - kinds: ["*"]
      noStatus: "true"

- name: Flagger
  groups: [flagger.app]
  rules:
    # Its status follows the workload that it targets, so a failure may be that of the last release.
    - kinds: [Canary]
      failed: "false"
      ready: status.phase in ["Initialized", "Succeeded"]
    - kinds: [MetricTemplate, AlertProvider]
      noStatus: "true"

- name: Flink
  groups: [flink.apache.org]
  rules:
    - kinds: [FlinkDeployment, FlinkSessionJob]
      # A spec that is refused leaves `observedGeneration` behind and sets `error`. Then, as after a rollback, the job
      # that runs is that of an earlier spec.
      stale: status.observedGeneration < metadata.generation and (not status.error or status.lifecycleState == "FAILED")
      paused: spec.job.state == "suspended" or status.jobStatus.state == "SUSPENDED"
      failed: status.lifecycleState == "FAILED"
      failing: >-
        status.jobManagerDeploymentStatus == "ERROR" or status.jobStatus.state in ["FAILING", "FAILED"]
        or status.reconciliationStatus.state == "ROLLED_BACK"
        or status.error and status.observedGeneration < metadata.generation
      pending: status.reconciliationStatus.state in ["UPGRADING", "ROLLING_BACK"]
      ready: >-
        status.jobStatus.state in ["RUNNING", "FINISHED"]
        or spec.job is undefined and status.jobManagerDeploymentStatus == "READY"

- name: Flux
  groups: ["*.toolkit.fluxcd.io"]
  rules:
    - kinds: [Alert, Provider]
      noStatus: "true"
    - kinds: ["*"]
      noStatus: kind == "HelmRepository" and spec.type == "oci"
      failed: condition("Stalled").status == "True"
      failing: >-
        condition("Ready").status == "False" and condition("Ready").reason not in ["Progressing", "DependencyNotReady"]
      ready: condition("Ready").status == "True" and condition("Reconciling").status != "True"

- name: Gateway API
  groups: [gateway.networking.k8s.io]
  rules:
    - kinds: [Gateway]
      failing: >-
        condition("Accepted").status == "False" and condition("Accepted").reason != "Pending"
        or condition("ResolvedRefs").status == "False"
      pending: condition("Programmed").status != "True"
    - kinds: ["*Route"]
      noStatus: not spec.parentRefs
      pending: spec.parentRefs and not status.parents
    - kinds: ["*Policy"]
      pending: status.ancestors | rejectattr("conditions") | list

- name: Gloo
  groups: [gateway.solo.io, gloo.solo.io, enterprise.gloo.solo.io]
  rules:
    # Older versions give the number of the state, and newer ones its name for each namespace that runs Gloo.
    - kinds: ["*"]
      failing: >-
        status.state in [2, 3]
        or status.statuses | items | map(attribute="1.state") | select("in", [2, 3, "Rejected", "Warning"]) | list
      pending: >-
        status.state == 0
        or status.statuses | items | map(attribute="1.state") | reject("in", [1, "Accepted"]) | list

- name: Grafana
  groups: [grafana.integreatly.org]
  rules:
    - kinds: [Grafana]
      ready: status.stage == "complete" and status.stageStatus == "success"
    - kinds: ["*"]
      failing: status.NoMatchingInstances or condition("NoMatchingInstance").status == "True"

- name: Istio
  groups: [networking.istio.io, security.istio.io, telemetry.istio.io, extensions.istio.io]
  rules:
    - kinds: ["*"]
      noStatus: "true"
      failing: status.validationMessages | selectattr("level", "eq", "ERROR") | list

- name: KEDA
  groups: [keda.sh]
  rules:
    # `Active` is false whenever there is no load.
    - kinds: [ScaledObject, ScaledJob]
      paused: metadata.annotations["autoscaling.keda.sh/paused-replicas"] is defined
      failing: condition("Ready").status == "False" or condition("Fallback").status == "True"
      ready: condition("Ready").status == "True"
    - kinds: ["*TriggerAuthentication"]
      noStatus: "true"

- name: Knative
  groups: ["*.knative.dev"]
  rules:
    # Work in progress is `Unknown`, but Knative's own operator does not keep to that.
    - kinds: [Service, Configuration, Revision, Route, DomainMapping]
      failing: condition("Ready").status == "False"
      ready: condition("Ready").status == "True"

- name: KServe
  groups: [serving.kserve.io]
  rules:
    # Their `observedGeneration` is that of a Deployment or a Knative Service, so it may never match their own.
    - kinds: [InferenceGraph]
      stale: "false"
    - kinds: [InferenceService]
      stale: "false"
      failing: status.modelStatus.transitionStatus in ["BlockedByFailedLoad", "InvalidSpec"]
      pending: status.modelStatus.transitionStatus == "InProgress"
    - kinds: ["*ServingRuntime"]
      noStatus: "true"

- name: KubeVirt
  groups: [kubevirt.io, cdi.kubevirt.io]
  rules:
    - kinds: [VirtualMachine]
      # `observedGeneration` is the generation that the instance was started with, even after a live update.
      # `desiredGeneration` is the one that the controller has seen, but it moves only while there is an instance.
      stale: status.created and status.desiredGeneration < metadata.generation
      paused: spec.running == false or spec.runStrategy in ["Halted", "Manual"]
      pending: condition("RestartRequired").status == "True"
    - kinds: [DataVolume]
      ready: status.phase in ["Succeeded", "WaitForFirstConsumer", "PendingPopulation"]

- name: Kyverno
  groups: [kyverno.io]
  rules:
    - kinds: [Policy, ClusterPolicy]
      ready: condition("Ready").status == "True" or status.ready
    - kinds: ["*CleanupPolicy", PolicyException]
      noStatus: "true"

- name: MariaDB
  groups: [k8s.mariadb.com, mariadb.mmontes.io]
  rules:
    - kinds: [MariaDB, MaxScale, Database, User, Grant, Connection]
      ready: condition("Ready").status == "True"

- name: MongoDB
  groups: [mongodbcommunity.mongodb.com, mongodb.com]
  rules:
    # The operator sets `Failed` for a Secret that has yet to come, and tries again.
    - kinds: [MongoDBCommunity]
      # It has no `observedGeneration`. Only success moves `version`.
      stale: status.phase == "Running" and status.version and status.version != spec.version
      failing: status.phase == "Failed"
      ready: status.phase == "Running"
    - kinds: [MongoDB]
      failing: status.phase == "Failed"
      ready: status.phase == "Running"

- name: OLM
  groups: [operators.coreos.com]
  rules:
    - kinds: [Subscription]
      paused: condition("InstallPlanPending").reason == "RequiresApproval" and status.installedCSV
      failing: condition("InstallPlanFailed").status == "True" or condition("ResolutionFailed").status == "True"
      ready: status.state == "AtLatestKnown" and status.installedCSV
    - kinds: [CatalogSource]
      ready: status.connectionState.lastObservedState == "READY"

- name: OpenTelemetry
  groups: [opentelemetry.io]
  rules:
    - kinds: [OpenTelemetryCollector]
      noStatus: spec.mode == "sidecar"
      pending: status.scale.statusReplicas | default("") | split("/") | unique | list | length > 1
    - kinds: [Instrumentation]
      noStatus: "true"

- name: Percona
  groups: [pxc.percona.com, psmdb.percona.com, pgv2.percona.com, ps.percona.com]
  rules:
    # Their conditions are a history of past states.
    - kinds: [PerconaXtraDBCluster, PerconaServerMongoDB]
      # An error leaves `observedGeneration` behind.
      stale: status.observedGeneration < metadata.generation and status.state | lower != "error"
      failing: status.state | lower == "error"
      ready: status.state | lower == "ready"
    - kinds: [PerconaPGCluster, PerconaServerMySQL]
      failing: status.state | lower == "error"
      ready: status.state | lower == "ready"

- name: Prometheus
  groups: [monitoring.coreos.com]
  rules:
    - kinds: [Prometheus, PrometheusAgent, Alertmanager, ThanosRuler]
      failing: condition("Reconciled").status == "False"
      pending: status.updatedReplicas != status.replicas or condition("Available").status in ["False", "Degraded"]
    - kinds: ["*"]
      noStatus: "true"

- name: RabbitMQ
  groups: [rabbitmq.com]
  rules:
    - kinds: [RabbitmqCluster]
      # Only success moves `observedGeneration`.
      stale: status.observedGeneration < metadata.generation and condition("ReconcileSuccess").status != "False"
      paused: metadata.labels["rabbitmq.com/pauseReconciliation"] == "true" or spec.replicas == 0
      failing: condition("ReconcileSuccess").status == "False"
      ready: condition("AllReplicasReady").status == "True" and condition("ClusterAvailable").status == "True"

- name: Rook
  groups: [ceph.rook.io]
  rules:
    # Many a working cluster has a warning, such as of a clock that is off.
    - kinds: [CephCluster, CephBlockPool, CephFilesystem, CephObjectStore, CephObjectStoreUser, CephNFS, CephClient]
      # Only success moves `observedGeneration`.
      stale: status.observedGeneration < metadata.generation and status.phase in ["Ready", "Connected"]
      failing: status.ceph.health == "HEALTH_ERR" or status.phase in ["Failure", "ReconcileFailed"]
      ready: status.phase in ["Ready", "Connected"]

- name: Sealed Secrets
  groups: [bitnami.com]
  rules:
    - kinds: [SealedSecret]
      failing: condition("Synced").status == "False"

- name: Spark
  groups: [sparkoperator.k8s.io]
  rules:
    - kinds: [SparkApplication]
      failed: status.applicationState.state == "FAILED"
      ready: status.applicationState.state in ["RUNNING", "COMPLETED"]

- name: Strimzi
  groups: [kafka.strimzi.io]
  rules:
    - kinds: [KafkaRebalance]
      paused: condition("ProposalReady").status == "True"
    - kinds: [Kafka, KafkaBridge, KafkaConnect, KafkaConnector, KafkaMirrorMaker2, KafkaTopic, KafkaUser]
      failing: condition("NotReady").status == "True" and condition("NotReady").reason != "Creating"
      ready: condition("Ready").status == "True"

- name: Tekton
  groups: [tekton.dev]
  rules:
    - kinds: ["*Run"]
      paused: spec.status == "PipelineRunPending"
      failed: condition("Succeeded").status == "False"
      ready: condition("Succeeded").status == "True"
    - kinds: ["*"]
      noStatus: "true"

- name: Velero
  groups: [velero.io]
  rules:
    - kinds: [Backup, Restore]
      ready: status.phase == "Completed"
    - kinds: [BackupStorageLocation]
      failing: status.phase == "Unavailable"
    - kinds: [VolumeSnapshotLocation]
      noStatus: "true"

- name: Zalando Postgres
  groups: [acid.zalan.do]
  rules:
    - kinds: [postgresql]
      failed: status.PostgresClusterStatus == "Invalid"
      ready: status.PostgresClusterStatus == "Running"
    - kinds: [OperatorConfiguration, PostgresTeam]
      noStatus: "true"
