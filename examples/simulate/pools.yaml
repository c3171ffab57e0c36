apiVersion: berth.dev/v1alpha1
kind: NodePools
pools:
- name: general
  zones: [a, b, c]
  allocatable: {cpu: "8", memory: 32Gi}
  pricePerHour: 0.4
  provisioningDelay: 3m
