name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - name: Install BoolNet, an independent reader of .bnet files
        run: sudo apt-get update -qq && sudo apt-get install -y -qq --no-install-recommends r-cran-boolnet
      - run: .ci/run
