name: berth check
description: Fails a pull request for what its Kubernetes manifests would make worse. berth must be on the PATH.
inputs:
  cluster:
    description: A file from berth snapshot. Leave it empty, and put --live in flags, to read the cluster itself.
    default: cluster.json
  manifests:
    description: The rendered manifests of the change, as a file or a folder.
    required: true
  flags:
    description: More flags for berth check, with spaces between them, such as "-n shop --survive zone".
    default: ""
  comment:
    description: Whether to put the report in a comment too. That needs the permission pull-requests write.
    default: "false"
runs:
  using: composite
  steps:
    - shell: bash
      env:
        BERTH_CLUSTER: ${{ inputs.cluster }}
        BERTH_MANIFESTS: ${{ inputs.manifests }}
        BERTH_FLAGS: ${{ inputs.flags }}
        BERTH_COMMENT: ${{ inputs.comment }}
        GH_TOKEN: ${{ github.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
      run: |
        read -r -d '' -a flags <<<"$BERTH_FLAGS" || true
        check=(berth check ${BERTH_CLUSTER:+-f "$BERTH_CLUSTER"} -f "$BERTH_MANIFESTS" "${flags[@]}")
        status=0
        "${check[@]}" -o markdown >berth.md || status=$?
        ((status <= 1)) || exit "$status"
        "${check[@]}" -o sarif >berth.sarif || (($? == 1))
        cat berth.md >>"$GITHUB_STEP_SUMMARY"
        if [[ $BERTH_COMMENT == true && -n $PULL_REQUEST ]]; then
          gh pr comment "$PULL_REQUEST" --body-file berth.md --edit-last --create-if-none ||
            echo "::warning::berth could not comment. Its report is in the summary of this run."
        fi
        exit "$status"
