name: Tests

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
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      # Stored samples are known by their bytes, which Git would change on Windows.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      # PyPI's build for Linux brings gigabytes of CUDA.
      - if: runner.os == 'Linux'
        run: python -m pip install -c constraints.txt torch --index-url https://download.pytorch.org/whl/cpu --no-deps
      - run: python -m pip install -c constraints.txt -e ".[dev]"
      # mypy reads the package through a symbolic link, which Windows does not check out.
      - if: runner.os == 'Linux'
        run: ruff check . && ruff format --check . && mypy
      - run: python -m pytest -q -n 2 --dist worksteal
