name: kb

on:
  pull_request:
    paths: ["kb/**", "policies/**"]

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      # In a repository of your own, install SDO here from wherever you keep it.
      - run: pip install .
      - run: sdo kb lint
