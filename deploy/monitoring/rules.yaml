# Prometheus rules for berth. See docs/monitoring.md; rules-test.yaml has their tests.
groups:
- name: berth
  interval: 1m
  rules:
  # Every replica follows the cluster, so gauges are taken from the one that shows the most.
  - record: scheduler_pending_tasks_total
    expr: max by (job) (sum by (job, instance) (scheduler_pending_pods) and on (job, instance) scheduler_queue_depth)
  - record: pending_scheduling_queue_length
    expr: max by (job) (scheduler_queue_depth)
  - record: controller_manager_scheduler_latency_seconds_bucket
    expr: scheduler_latency_seconds_bucket
  # While nothing is scheduled a quantile is NaN, which ">= 0" keeps out of the baseline.
  - record: scheduler_schedule_latency_seconds
    labels: {quantile: "0.5"}
    expr: histogram_quantile(0.5, sum by (job, le) (rate(scheduler_latency_seconds_bucket[5m]))) >= 0
  - record: scheduler_schedule_latency_seconds
    labels: {quantile: "0.95"}
    expr: histogram_quantile(0.95, sum by (job, le) (rate(scheduler_latency_seconds_bucket[5m]))) >= 0
  - record: scheduler_schedule_latency_seconds
    labels: {quantile: "0.99"}
    expr: histogram_quantile(0.99, sum by (job, le) (rate(scheduler_latency_seconds_bucket[5m]))) >= 0
  # The median, so that a slow spell does not raise the level that it is held against.
  - record: job:scheduler_latency_seconds:p95_6h
    expr: max by (job) (quantile_over_time(0.5, scheduler_schedule_latency_seconds{quantile="0.95"}[6h]))
  - record: job:scheduler_operations:success_ratio
    expr: |
      sum by (job) (rate(scheduler_operations_total{result="success"}[5m]))
        / sum by (job) (rate(scheduler_operations_total[5m])) >= 0

  - alert: SchedulingSuccessLow
    expr: job:scheduler_operations:success_ratio < 0.995
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Only {{ $value | humanizePercentage }} of attempts end in a binding. Run berth explain --live.
  - alert: SchedulingLatencyHigh
    expr: scheduler_schedule_latency_seconds{quantile="0.5"} > 1.2
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The median time to schedule a pod is {{ $value | humanizeDuration }}.
  - alert: SchedulingLatencyAboveBaseline
    expr: scheduler_schedule_latency_seconds{quantile="0.95"} > on (job) 1.8 * job:scheduler_latency_seconds:p95_6h
    for: 2m  # Three evaluations.
    labels: {severity: warning}
    annotations:
      summary: The P95 of the time to schedule a pod is more than 1.8 times its level over six hours.
  - alert: SchedulingBacklogGrowing
    expr: pending_scheduling_queue_length > 10 and pending_scheduling_queue_length > pending_scheduling_queue_length offset 5m
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} pods wait for a node, and their number keeps growing."
  # berth serve --heal acts on this one, by its name and its node label.
  - alert: NodeNotReady
    expr: max by (job, node) (berth_node_ready) == 0
    for: 3m
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.node }} has not been Ready for three minutes."
  - alert: NodeIsolationRefused
    expr: sum by (job) (increase(berth_healing_actions_total{action="refused"}[15m])) > 0
    labels: {severity: critical}
    annotations:
      summary: Too many nodes are not Ready for berth to isolate them. Look at the network and the control plane.
  - alert: SchedulerConfigurationRefused
    expr: sum by (job) (increase(berth_config_reloads_total{result="refused"}[15m])) > 0
    labels: {severity: warning}
    annotations:
      summary: berth has refused a changed configuration, and would not start with it. Its log says why.
