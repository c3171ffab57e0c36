# promtool test rules rules-test.yaml
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
- name: a standby and another scheduler add nothing to the backlog
  interval: 1m
  input_series:
  - {series: 'scheduler_pending_pods{job="berth", instance="a", queue="unschedulable"}', values: 7x5}
  - {series: 'scheduler_pending_pods{job="berth", instance="a", queue="gated"}', values: 2x5}
  - {series: 'scheduler_queue_depth{job="berth", instance="a"}', values: 7x5}
  - {series: 'scheduler_pending_pods{job="berth", instance="b", queue="active"}', values: 7x5}
  - {series: 'scheduler_queue_depth{job="berth", instance="b"}', values: 7x5}
  - {series: 'scheduler_pending_pods{job="kube-scheduler", instance="c", queue="active"}', values: 50x5}
  promql_expr_test:
  - expr: scheduler_pending_tasks_total
    eval_time: 2m
    exp_samples: [{labels: 'scheduler_pending_tasks_total{job="berth"}', value: 9}]
  - expr: pending_scheduling_queue_length
    eval_time: 2m
    exp_samples: [{labels: 'pending_scheduling_queue_length{job="berth"}', value: 7}]

- name: latency, where every pod takes up to 1 s, up to 4 s, or none comes
  interval: 1m
  input_series:
  - {series: 'scheduler_latency_seconds_bucket{job="fast", le="1"}', values: 0+60x20}
  - {series: 'scheduler_latency_seconds_bucket{job="fast", le="+Inf"}', values: 0+60x20}
  - {series: 'scheduler_latency_seconds_bucket{job="slow", le="4"}', values: 0+60x20}
  - {series: 'scheduler_latency_seconds_bucket{job="slow", le="+Inf"}', values: 0+60x20}
  - {series: 'scheduler_latency_seconds_bucket{job="idle", le="1"}', values: 9x20}
  - {series: 'scheduler_latency_seconds_bucket{job="idle", le="+Inf"}', values: 9x20}
  promql_expr_test:
  - expr: scheduler_schedule_latency_seconds{job!="slow"}
    eval_time: 10m
    exp_samples:
    - {labels: 'scheduler_schedule_latency_seconds{job="fast", quantile="0.5"}', value: 0.5}
    - {labels: 'scheduler_schedule_latency_seconds{job="fast", quantile="0.95"}', value: 0.95}
    - {labels: 'scheduler_schedule_latency_seconds{job="fast", quantile="0.99"}', value: 0.99}
  - expr: controller_manager_scheduler_latency_seconds_bucket{le="4"}
    eval_time: 10m
    exp_samples: [{labels: 'controller_manager_scheduler_latency_seconds_bucket{job="slow", le="4"}', value: 600}]
  alert_rule_test:
  - {alertname: SchedulingLatencyHigh, eval_time: 5m}
  - alertname: SchedulingLatencyHigh
    eval_time: 6m
    exp_alerts:
    - exp_labels: {job: slow, quantile: "0.5", severity: warning}
      exp_annotations: {summary: The median time to schedule a pod is 2s.}

- name: after six hours of under 1 s, one job slows to 3 s and one to 1.5 s
  interval: 1m
  input_series:
  - {series: 'scheduler_latency_seconds_bucket{job="much", le="1"}', values: 0+60x360 21600x30}
  - {series: 'scheduler_latency_seconds_bucket{job="much", le="3"}', values: 0+60x391}
  - {series: 'scheduler_latency_seconds_bucket{job="much", le="+Inf"}', values: 0+60x391}
  - {series: 'scheduler_latency_seconds_bucket{job="little", le="1"}', values: 0+60x360 21600x30}
  - {series: 'scheduler_latency_seconds_bucket{job="little", le="1.5"}', values: 0+60x391}
  - {series: 'scheduler_latency_seconds_bucket{job="little", le="+Inf"}', values: 0+60x391}
  promql_expr_test:
  - expr: job:scheduler_latency_seconds:p95_6h{job="much"}
    eval_time: 390m
    exp_samples: [{labels: 'job:scheduler_latency_seconds:p95_6h{job="much"}', value: 0.95}]
  alert_rule_test:
  - {alertname: SchedulingLatencyAboveBaseline, eval_time: 362m}
  - alertname: SchedulingLatencyAboveBaseline
    eval_time: 363m
    exp_alerts: &above
    - exp_labels: {job: much, severity: warning}
      exp_annotations: {summary: The P95 of the time to schedule a pod is more than 1.8 times its level over six hours.}
  - {alertname: SchedulingLatencyAboveBaseline, eval_time: 390m, exp_alerts: *above}

- name: success of 99.4% and of 99.6%
  interval: 1m
  input_series:
  - {series: 'scheduler_operations_total{job="under", result="success"}', values: 0+994x20}
  - {series: 'scheduler_operations_total{job="under", result="failure"}', values: 0+6x20}
  - {series: 'scheduler_operations_total{job="over", result="success"}', values: 0+996x20}
  - {series: 'scheduler_operations_total{job="over", result="failure"}', values: 0+4x20}
  promql_expr_test:
  - expr: round(1000 * job:scheduler_operations:success_ratio)
    eval_time: 10m
    exp_samples: [{labels: '{job="under"}', value: 994}, {labels: '{job="over"}', value: 996}]
  alert_rule_test:
  - {alertname: SchedulingSuccessLow, eval_time: 10m}
  - alertname: SchedulingSuccessLow
    eval_time: 11m
    exp_alerts:
    - exp_labels: {job: under, severity: warning}
      exp_annotations: {summary: Only 99.4% of attempts end in a binding. Run berth explain --live.}

- name: a backlog that grows, one that stands, and a burst
  interval: 1m
  input_series:
  - {series: 'scheduler_queue_depth{job="grows"}', values: 20+5x20}
  - {series: 'scheduler_queue_depth{job="stands"}', values: 500x20}
  - {series: 'scheduler_queue_depth{job="burst"}', values: 0x4 900-10x15}
  alert_rule_test:
  - {alertname: SchedulingBacklogGrowing, eval_time: 14m}
  - alertname: SchedulingBacklogGrowing
    eval_time: 15m
    exp_alerts:
    - exp_labels: {job: grows, severity: warning}
      exp_annotations: {summary: "95 pods wait for a node, and their number keeps growing."}

- name: a node that goes down, and one that flaps
  interval: 1m
  input_series:
  - {series: 'berth_node_ready{job="berth", instance="a", node="down"}', values: 1 0 0 0 0 1}
  - {series: 'berth_node_ready{job="berth", instance="b", node="down"}', values: 1 0 0 0 0 1}
  - {series: 'berth_node_ready{job="berth", instance="a", node="flaps"}', values: 0 0 1 0 0 1}
  alert_rule_test:
  - {alertname: NodeNotReady, eval_time: 3m}
  - alertname: NodeNotReady
    eval_time: 4m
    exp_alerts:
    - exp_labels: {job: berth, node: down, severity: critical}
      exp_annotations: {summary: down has not been Ready for three minutes.}
  - {alertname: NodeNotReady, eval_time: 5m}

- name: refusals
  interval: 1m
  input_series:
  - {series: 'berth_healing_actions_total{job="berth", action="refused"}', values: 0 0 0 3}
  - {series: 'berth_healing_actions_total{job="berth", action="isolated"}', values: 0 1 1 1}
  - {series: 'berth_config_reloads_total{job="berth", result="refused"}', values: 0 0 0 1}
  - {series: 'berth_config_reloads_total{job="berth", result="taken"}', values: 0 1 1 1}
  alert_rule_test:
  - {alertname: NodeIsolationRefused, eval_time: 2m}
  - alertname: NodeIsolationRefused
    eval_time: 3m
    exp_alerts:
    - exp_labels: {job: berth, severity: critical}
      exp_annotations:
        summary: Too many nodes are not Ready for berth to isolate them. Look at the network and the control plane.
  - {alertname: SchedulerConfigurationRefused, eval_time: 2m}
  - alertname: SchedulerConfigurationRefused
    eval_time: 3m
    exp_alerts:
    - exp_labels: {job: berth, severity: warning}
      exp_annotations: {summary: "berth has refused a changed configuration, and would not start with it. Its log says why."}
