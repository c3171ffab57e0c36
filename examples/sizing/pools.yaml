apiVersion: berth.dev/v1alpha1
kind: NodePools
choose: price
pools:
- name: small
  zones: [a, b]
  allocatable: {cpu: "5", memory: 16Gi}
  pricePerHour: 0.2
- name: large
  zones: [a, b]
  allocatable: {cpu: "16", memory: 64Gi}
  pricePerHour: 0.6
  maxNodes: 10
