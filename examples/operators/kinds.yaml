apiVersion: berth.dev/v1alpha1
kind: WorkloadKinds
kinds:
- apiVersion: example.com/v1
  kind: Cache
  resource: caches
  parts:
  - replicas: /spec/size
    labels: {example.com/cache: "{/metadata/name}"}
    container: cache
    fields:
      resources: /spec/resources
      nodeSelector: /spec/placement/nodeSelector
      tolerations: /spec/placement/tolerations
