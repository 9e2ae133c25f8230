name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    container:
      image: debian:12
      # weir exec turns address randomisation off, and the tests need a process that reaps orphans.
      options: --init --security-opt seccomp=unconfined
    env:
      CCACHE_DIR: /tmp/ccache
    steps:
      - name: Install what ./dev takes for granted
        run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates g++ git zstd
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: /tmp/ccache
          key: ccache-${{ github.sha }}
          restore-keys: ccache-
      - name: .ci/run
        run: |
          git config --global --add safe.directory "$PWD"
          .ci/run
