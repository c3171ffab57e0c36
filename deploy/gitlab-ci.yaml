# Include this file, and extend .berth-check in a job whose image has berth on the PATH. See docs/ci.md.
.berth-check:
  variables:
    BERTH_CLUSTER: cluster.json  # From berth snapshot. Leave it empty, and put --live in BERTH_FLAGS, to read the cluster.
    BERTH_MANIFESTS: rendered.yaml
    BERTH_FLAGS: ""
  script:
    - |
      set -f
      check() { berth check ${BERTH_CLUSTER:+-f "$BERTH_CLUSTER"} -f "$BERTH_MANIFESTS" $BERTH_FLAGS "$@"; }
      check -o html >berth.html || [ $? -eq 1 ] || exit 2
      check
  artifacts:
    when: always
    expose_as: berth check
    paths: [berth.html]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
