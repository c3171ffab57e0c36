# Publishes a release for a tag such as v0.1.0. See docs/releasing.md.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

jobs:
  build:
    runs-on: ubuntu-24.04
    container: debian:12
    permissions:
      contents: read
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build
        shell: bash
        run: make dist REPOSITORY_URL="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" IMAGE="ghcr.io/${GITHUB_REPOSITORY,,}"
      - name: Check that the tag is the version of the program and of the chart
        shell: bash
        run: |
          test "$(build/berth-static --version)" = "berth ${GITHUB_REF_NAME#v}"
          grep -qx "version: ${GITHUB_REF_NAME#v}" deploy/chart/Chart.yaml
          grep -qx "appVersion: ${GITHUB_REF_NAME#v}" deploy/chart/Chart.yaml
      - name: Plan the example in an empty root
        run: |
          mkdir root && tar -xf build/dist/berth-*-linux-amd64.tar.gz -C root --strip-components=1
          chroot root /bin/berth plan -f /share/doc/berth/examples/cluster.yaml
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: build/dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - name: Push the image
        run: |
          skopeo login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          skopeo copy oci-archive:"berth-${GITHUB_REF_NAME#v}-image.tar" "docker://ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
      - name: Make the release
        run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ./*
