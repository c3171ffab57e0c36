apiVersion: berth.dev/v1alpha1
kind: NodePools
choose: price
pools:
- name: small
  zones: [a, b]
  allocatable: {cpu: "4", memory: 16Gi}
  pricePerHour: 0.2
- name: large
  zones: [a, b]
  allocatable: {cpu: "10", memory: 40Gi}
  pricePerHour: 0.5
  maxNodes: 10
