name: Audit the whole book

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-latest
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        audit:
          [seeds, mistakes, mutants, parameters, exercises, workers, blas, wheel, git, conda, latest]
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - if: matrix.audit == 'conda'
        uses: mamba-org/setup-micromamba@v3
      - run: python3 run.py audit ${{ matrix.audit }}
