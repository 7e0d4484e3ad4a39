name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tox:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", environments: "py311" }
          - { python: "3.12", environments: "py312" }
          - { python: "3.13", environments: "py313" }
          - { python: "3.11", environments: "oldest" }
          - { python: "3.11", environments: "lint,type,regression,example" }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: pip install tox tox-uv
      - run: tox -e ${{ matrix.environments }}
