apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: split}, status: &size {allocatable: {cpu: 32, memory: 128Gi, pods: 110}}}
- {apiVersion: v1, kind: Node, metadata: {name: paired}, status: *size}
- {apiVersion: v1, kind: Node, metadata: {name: plain}, status: *size}
- apiVersion: resource.k8s.io/v1
  kind: DeviceClass
  metadata: {name: gpu}
  spec: {selectors: [{cel: {expression: "device.driver == 'gpu.example.com'"}}]}
- apiVersion: resource.k8s.io/v1
  kind: DeviceClass
  metadata: {name: nic}
  spec: {selectors: [{cel: {expression: "device.driver == 'nic.example.com'"}}]}
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata: {name: split-gpus}
  spec:
    driver: gpu.example.com
    nodeName: split
    pool: {name: split, resourceSliceCount: 1}
    devices:
    - &gpu {name: gpu-0, capacity: {memory: {value: 80Gi}}, attributes: &near {resource.kubernetes.io/pcieRoot: {string: "pci0000:30"}}}
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata: {name: split-nics}
  spec:
    driver: nic.example.com
    nodeName: split
    pool: {name: split, resourceSliceCount: 1}
    devices:
    - {name: nic-0, attributes: {resource.kubernetes.io/pcieRoot: {string: "pci0000:80"}}}
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata: {name: paired-gpus}
  spec: {driver: gpu.example.com, nodeName: paired, pool: {name: paired, resourceSliceCount: 1}, devices: [*gpu]}
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata: {name: paired-nics}
  spec: {driver: nic.example.com, nodeName: paired, pool: {name: paired, resourceSliceCount: 1}, devices: [{name: nic-0, attributes: *near}]}
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata: {name: pair}
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: gpu
          selectors:
          - cel: {expression: "device.capacity['gpu.example.com'].memory.compareTo(quantity('40Gi')) >= 0"}
      - {name: nic, exactly: {deviceClassName: nic}}
      constraints: [{matchAttribute: resource.kubernetes.io/pcieRoot}]
- apiVersion: v1
  kind: Pod
  metadata: {name: trainer}
  spec:
    resourceClaims: [{name: pair, resourceClaimName: pair}]
    containers: [{name: main, image: registry.example/trainer:1, resources: {claims: [{name: pair}]}}]
