# Each push runs the quick tests and the real window on all three systems. `.ci/run` has the slow tests, for Linux.
name: Test
on:
  push:
    branches: ['**']
permissions:
  contents: read
concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true
defaults:
  run:
    shell: bash

jobs:
  quick:
    strategy:
      fail-fast: false
      matrix:
        # Linux has the oldest Node that is supported, and the others have the one that the app bundles.
        include:
          - { os: ubuntu-24.04, node: 20 }
          - { os: windows-latest, node: 24 }
          - { os: macos-latest, node: 24 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface/hub
          key: models-${{ runner.os }}-${{ hashFiles('test/support/models.ts') }}
      # With CI set, a test that compares with Python's packages would fail for want of them, instead of being skipped.
      - run: env -u CI npm test

  window:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, display: xvfb-run -a }
          - { os: windows-latest }
          - { os: macos-latest }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
          cache: npm
      - run: node scripts/prepare.js
      - name: Fetch Electron's binary
        run: node node_modules/electron/install.js
      - name: Set up Chromium's sandbox, as the launcher tells users to
        if: runner.os == 'Linux'
        run: sudo chown root node_modules/electron/dist/chrome-sandbox && sudo chmod 4755 node_modules/electron/dist/chrome-sandbox
      - run: ${{ matrix.display }} npx vitest run test/desktop/window
        env:
          INTRAWEIGHT_TEST_WINDOW: '1'
