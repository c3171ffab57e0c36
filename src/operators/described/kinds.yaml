# The kinds that berth ships as data. docs/operators.md has the format, and the versions that these were read from.
apiVersion: berth.dev/v1alpha1
kind: WorkloadKinds
kinds:

- apiVersion: monitoring.coreos.com/v1
  kind: Prometheus
  resource: prometheuses
  shortNames: [prom]
  notJudgedWhen:
  - /spec/paused
  - /spec/hostNetwork
  - /spec/shardingStrategy/mode=Topology
  - /spec/topologySpreadConstraints/*/additionalLabelSelectors
  parts:
  - replicas: /spec/replicas
    defaultReplicas: 1
    times: /spec/shards
    firstPodName: prometheus-{/metadata/name}-{replica}
    podName: prometheus-{/metadata/name}-shard-{index}-{replica}
    labels: {app.kubernetes.io/name: prometheus, prometheus: "{/metadata/name}"}
    otherLabels:
      app.kubernetes.io/instance: "{/metadata/name}"
      app.kubernetes.io/managed-by: prometheus-operator
      operator.prometheus.io/name: "{/metadata/name}"
      operator.prometheus.io/shard: "{index}"
    container: prometheus
    fields: &monitoring
      metadata: /spec/podMetadata
      image: /spec/image
      resources: /spec/resources
      containers: /spec/containers
      initContainers: /spec/initContainers
      nodeSelector: /spec/nodeSelector
      affinity: /spec/affinity
      tolerations: /spec/tolerations
      topologySpreadConstraints: /spec/topologySpreadConstraints
      priorityClassName: /spec/priorityClassName
      schedulerName: /spec/schedulerName
      volumes: /spec/volumes
    addedContainers:
    - &reloader
      name: config-reloader
      defaultResources: {requests: {cpu: 10m, memory: 50Mi}, limits: {cpu: 10m, memory: 50Mi}}
    - {name: thanos-sidecar, when: [/spec/thanos], resources: /spec/thanos/resources}
    volumes:
    - &database
      when: [/spec/storage/volumeClaimTemplate/spec]
      unless: [/spec/storage/emptyDir, /spec/storage/ephemeral]
      name: prometheus-{/metadata/name}-db
      claimTemplate: /spec/storage/volumeClaimTemplate
    - &ephemeral
      when: [/spec/storage/ephemeral]
      unless: [/spec/storage/emptyDir]
      name: "{pod}-prometheus-{/metadata/name}-db"
      claimTemplate: /spec/storage/ephemeral/volumeClaimTemplate

- apiVersion: monitoring.coreos.com/v1
  kind: Alertmanager
  resource: alertmanagers
  shortNames: [am]
  notJudgedWhen: [/spec/paused, /spec/hostNetwork]
  parts:
  - replicas: /spec/replicas
    defaultReplicas: 1
    podName: alertmanager-{/metadata/name}-{replica}
    labels: {app.kubernetes.io/name: alertmanager, alertmanager: "{/metadata/name}"}
    otherLabels: {app.kubernetes.io/instance: "{/metadata/name}", app.kubernetes.io/managed-by: prometheus-operator}
    container: alertmanager
    fields: *monitoring
    defaultRequests: {memory: 200Mi}
    addedContainers: [*reloader]
    volumes:
    - {<<: *database, name: "alertmanager-{/metadata/name}-db"}
    - {<<: *ephemeral, name: "{pod}-alertmanager-{/metadata/name}-db"}

- apiVersion: postgresql.cnpg.io/v1
  kind: Cluster
  resource: clusters
  notJudgedWhen: [/metadata/annotations/cnpg.io~1podPatch]
  parts:
  - replicas: /spec/instances
    defaultReplicas: 1
    stoppedWhen: [/metadata/annotations/cnpg.io~1hibernation=on]
    podName: "{/metadata/name}-{replica}"
    firstReplica: 1
    ownedDirectly: true
    labels: {cnpg.io/cluster: "{/metadata/name}", cnpg.io/podRole: instance}
    otherLabels:
      cnpg.io/instanceName: "{pod}"
      app.kubernetes.io/name: postgresql
      app.kubernetes.io/instance: "{/metadata/name}"
      app.kubernetes.io/component: database
      app.kubernetes.io/managed-by: cloudnative-pg
    container: postgres
    fields:
      metadata: /spec/inheritedMetadata
      resources: /spec/resources
      nodeSelector: /spec/affinity/nodeSelector
      nodeAffinity: /spec/affinity/nodeAffinity
      podAffinity: /spec/affinity/additionalPodAffinity
      podAntiAffinity: /spec/affinity/additionalPodAntiAffinity
      tolerations: /spec/affinity/tolerations
      topologySpreadConstraints: /spec/topologySpreadConstraints
      priorityClassName: /spec/priorityClassName
      schedulerName: /spec/schedulerName
    addedAntiAffinity:
      unless: [/spec/affinity/enablePodAntiAffinity=false]
      requiredWhen: [/spec/affinity/podAntiAffinityType=required]
      topologyKey: /spec/affinity/topologyKey
    volumes:
    - {name: "{pod}", claimSpec: /spec/storage/pvcTemplate, size: /spec/storage/size, storageClass: /spec/storage/storageClass}
    - when: [/spec/walStorage]
      name: "{pod}-wal"
      claimSpec: /spec/walStorage/pvcTemplate
      size: /spec/walStorage/size
      storageClass: /spec/walStorage/storageClass
    - {each: /spec/tablespaces, name: "{pod}-tbs-{name}", claimSpec: storage/pvcTemplate, size: storage/size, storageClass: storage/storageClass}

- apiVersion: kafka.strimzi.io/v1
  olderVersions: [kafka.strimzi.io/v1beta2]
  kind: Kafka
  resource: kafkas
  shortNames: [k]
  parts:
  # With node pools this part has no pods, and lends them its settings.
  - name: kafka
    replicas: /spec/kafka/replicas
    defaultReplicas: 0
    stoppedWhen: [/metadata/annotations/strimzi.io~1node-pools=enabled]
    ownedDirectly: true
    labels: {strimzi.io/controller-name: "{/metadata/name}-kafka"}
    otherLabels:
      <<: &strimzi
        strimzi.io/cluster: "{/metadata/name}"
        strimzi.io/kind: Kafka
        app.kubernetes.io/instance: "{/metadata/name}"
        app.kubernetes.io/managed-by: strimzi-cluster-operator
      strimzi.io/name: "{/metadata/name}-kafka"
      strimzi.io/component-type: kafka
      app.kubernetes.io/name: kafka
    container: kafka
    fields:
      resources: /spec/kafka/resources
      requiredNodeLabel: /spec/kafka/rack/topologyKey
      metadata: /spec/kafka/template/pod/metadata
      affinity: /spec/kafka/template/pod/affinity
      tolerations: /spec/kafka/template/pod/tolerations
      topologySpreadConstraints: /spec/kafka/template/pod/topologySpreadConstraints
      priorityClassName: /spec/kafka/template/pod/priorityClassName
      schedulerName: /spec/kafka/template/pod/schedulerName
    volumes:
    - {when: [/spec/kafka/storage/type=persistent-claim], name: data, size: /spec/kafka/storage/size, storageClass: /spec/kafka/storage/class}
    - {each: /spec/kafka/storage/volumes, when: [type=persistent-claim], name: "data-{id}", size: size, storageClass: class}
  - name: zookeeper
    when: [/spec/zookeeper]
    replicas: /spec/zookeeper/replicas
    ownedDirectly: true
    labels: {strimzi.io/name: "{/metadata/name}-zookeeper"}
    otherLabels: {<<: *strimzi, app.kubernetes.io/name: zookeeper}
    container: zookeeper
    fields:
      resources: /spec/zookeeper/resources
      metadata: /spec/zookeeper/template/pod/metadata
      affinity: /spec/zookeeper/template/pod/affinity
      tolerations: /spec/zookeeper/template/pod/tolerations
      topologySpreadConstraints: /spec/zookeeper/template/pod/topologySpreadConstraints
      priorityClassName: /spec/zookeeper/template/pod/priorityClassName
      schedulerName: /spec/zookeeper/template/pod/schedulerName
    volumes:
    - when: [/spec/zookeeper/storage/type=persistent-claim]
      name: data
      size: /spec/zookeeper/storage/size
      storageClass: /spec/zookeeper/storage/class
  - name: entity-operator
    when: [/spec/entityOperator/topicOperator, /spec/entityOperator/userOperator]
    like: Deployment
    update: Recreate
    labels: {strimzi.io/name: "{/metadata/name}-entity-operator"}
    otherLabels: *strimzi
    container: topic-operator
    fields:
      resources: /spec/entityOperator/topicOperator/resources
      metadata: /spec/entityOperator/template/pod/metadata
      topologySpreadConstraints: /spec/entityOperator/template/pod/topologySpreadConstraints
      affinity: /spec/entityOperator/template/pod/affinity
      tolerations: /spec/entityOperator/template/pod/tolerations
      priorityClassName: /spec/entityOperator/template/pod/priorityClassName
      schedulerName: /spec/entityOperator/template/pod/schedulerName
    addedContainers:
    - {name: user-operator, when: [/spec/entityOperator/userOperator], resources: /spec/entityOperator/userOperator/resources}
  - name: cruise-control
    when: [/spec/cruiseControl]
    like: Deployment
    labels: {strimzi.io/name: "{/metadata/name}-cruise-control"}
    otherLabels: *strimzi
    container: cruise-control
    fields:
      resources: /spec/cruiseControl/resources
      metadata: /spec/cruiseControl/template/pod/metadata
      topologySpreadConstraints: /spec/cruiseControl/template/pod/topologySpreadConstraints
      affinity: /spec/cruiseControl/template/pod/affinity
      tolerations: /spec/cruiseControl/template/pod/tolerations
      priorityClassName: /spec/cruiseControl/template/pod/priorityClassName
      schedulerName: /spec/cruiseControl/template/pod/schedulerName
  - name: kafka-exporter
    when: [/spec/kafkaExporter]
    like: Deployment
    labels: {strimzi.io/name: "{/metadata/name}-kafka-exporter"}
    otherLabels: *strimzi
    container: "{/metadata/name}-kafka-exporter"
    fields:
      resources: /spec/kafkaExporter/resources
      metadata: /spec/kafkaExporter/template/pod/metadata
      topologySpreadConstraints: /spec/kafkaExporter/template/pod/topologySpreadConstraints
      affinity: /spec/kafkaExporter/template/pod/affinity
      tolerations: /spec/kafkaExporter/template/pod/tolerations
      priorityClassName: /spec/kafkaExporter/template/pod/priorityClassName
      schedulerName: /spec/kafkaExporter/template/pod/schedulerName

- apiVersion: kafka.strimzi.io/v1
  olderVersions: [kafka.strimzi.io/v1beta2]
  kind: KafkaNodePool
  resource: kafkanodepools
  shortNames: [knp]
  notJudgedWithout: /metadata/labels/strimzi.io~1cluster
  parts:
  - replicas: /spec/replicas
    podName: "{/metadata/labels/strimzi.io~1cluster}-{/metadata/name}-{replica}"
    ownedDirectly: true
    inherits: {kind: Kafka, name: "{/metadata/labels/strimzi.io~1cluster}", part: kafka, unless: /spec/template/pod}
    labels: {strimzi.io/cluster: "{/metadata/labels/strimzi.io~1cluster}", strimzi.io/pool-name: "{/metadata/name}"}
    otherLabels:
      strimzi.io/name: "{/metadata/labels/strimzi.io~1cluster}-kafka"
      strimzi.io/controller-name: "{/metadata/labels/strimzi.io~1cluster}-{/metadata/name}"
      strimzi.io/kind: Kafka
      strimzi.io/component-type: kafka
      app.kubernetes.io/name: kafka
      app.kubernetes.io/instance: "{/metadata/labels/strimzi.io~1cluster}"
      app.kubernetes.io/managed-by: strimzi-cluster-operator
    container: kafka
    fields: &strimzi-pod
      resources: /spec/resources
      requiredNodeLabel: /spec/rack/topologyKey
      metadata: /spec/template/pod/metadata
      affinity: /spec/template/pod/affinity
      tolerations: /spec/template/pod/tolerations
      topologySpreadConstraints: /spec/template/pod/topologySpreadConstraints
      priorityClassName: /spec/template/pod/priorityClassName
      schedulerName: /spec/template/pod/schedulerName
      volumes: /spec/template/pod/volumes
    volumes:
    - {when: [/spec/storage/type=persistent-claim], name: data, size: /spec/storage/size, storageClass: /spec/storage/class}
    - {each: /spec/storage/volumes, when: [type=persistent-claim], name: "data-{id}", size: size, storageClass: class}

- apiVersion: kafka.strimzi.io/v1
  olderVersions: [kafka.strimzi.io/v1beta2]
  kind: KafkaConnect
  resource: kafkaconnects
  shortNames: [kc]
  parts:
  - replicas: /spec/replicas
    defaultReplicas: 3
    podName: "{/metadata/name}-connect-{replica}"
    ownedDirectly: true
    labels: {strimzi.io/name: "{/metadata/name}-connect", strimzi.io/kind: KafkaConnect}
    otherLabels: {strimzi.io/cluster: "{/metadata/name}", app.kubernetes.io/name: kafka-connect, app.kubernetes.io/instance: "{/metadata/name}"}
    container: "{/metadata/name}-connect"
    fields: *strimzi-pod

- apiVersion: elasticsearch.k8s.elastic.co/v1
  kind: Elasticsearch
  resource: elasticsearches
  shortNames: [es]
  notJudgedWhen: [/spec/nodeSets/*/zoneAwareness]
  parts:
  - each: /spec/nodeSets
    name: "{name}"
    replicas: count
    defaultReplicas: 0
    podName: "{/metadata/name}-es-{name}-{replica}"
    labels: {elasticsearch.k8s.elastic.co/statefulset-name: "{/metadata/name}-es-{name}"}
    otherLabels: {elasticsearch.k8s.elastic.co/cluster-name: "{/metadata/name}", common.k8s.elastic.co/type: elasticsearch}
    template: podTemplate
    container: elasticsearch
    fields: {resources: resources, image: /spec/version}
    defaultResources: &elastic {requests: {memory: 2Gi}, limits: {memory: 2Gi}}
    addedContainers:
    - &elastic-init
      name: elastic-internal-init-filesystem
      init: true
      defaultResources: {requests: {cpu: 100m, memory: 50Mi}, limits: {cpu: 100m, memory: 50Mi}}
    - name: elastic-internal-init-keystore
      init: true
      when: [/spec/secureSettings]
      defaultResources: {requests: {cpu: 500m, memory: 196Mi}, limits: {cpu: 500m, memory: 196Mi}}
    addedAntiAffinity:
      unless: [podTemplate/spec/affinity]
      labels: {elasticsearch.k8s.elastic.co/cluster-name: "{/metadata/name}"}
    volumes:
    - each: volumeClaimTemplates
    - {unless: [volumeClaimTemplates, podTemplate/spec/volumes/*/name=elasticsearch-data], name: elasticsearch-data, defaultSize: 1Gi}

- apiVersion: kibana.k8s.elastic.co/v1
  kind: Kibana
  resource: kibanas
  shortNames: [kb]
  parts:
  - like: Deployment
    replicas: /spec/count
    defaultReplicas: 0
    labels: {kibana.k8s.elastic.co/name: "{/metadata/name}"}
    otherLabels: {common.k8s.elastic.co/type: kibana}
    template: /spec/podTemplate
    container: kibana
    fields: {resources: /spec/resources, image: /spec/version}
    defaultResources: *elastic
    addedContainers:
    - {<<: *elastic-init, name: elastic-internal-init}

- apiVersion: serving.knative.dev/v1
  kind: Service
  resource: services
  shortNames: [kservice, ksvc]
  notJudgedWhen:
  - /spec/template/metadata/annotations/queue.sidecar.serving.knative.dev~1cpu-resource-request
  - /spec/template/metadata/annotations/queue.sidecar.serving.knative.dev~1memory-resource-request
  - /spec/template/metadata/annotations/queue.sidecar.serving.knative.dev~1ephemeral-storage-resource-request
  - /spec/template/metadata/annotations/queue.sidecar.serving.knative.dev~1resource-percentage
  - /spec/template/metadata/annotations/queue.sidecar.serving.knative.dev~1resourcePercentage
  parts:
  - like: Deployment
    update: BlueGreen
    replicas:
    - /spec/template/metadata/annotations/autoscaling.knative.dev~1initial-scale
    - /spec/template/metadata/annotations/autoscaling.knative.dev~1initialScale
    - /spec/template/metadata/annotations/autoscaling.knative.dev~1min-scale
    - /spec/template/metadata/annotations/autoscaling.knative.dev~1minScale
    defaultReplicas: 1
    labels: {serving.knative.dev/service: "{/metadata/name}"}
    otherLabels: {serving.knative.dev/configuration: "{/metadata/name}"}
    template: /spec/template
    templateHasOwnFields: true
    container: user-container
    addedContainers:
    - {name: queue-proxy, defaultResources: {requests: {cpu: 25m}}}
    addedAntiAffinity:
      unless: [/spec/template/spec/affinity]
