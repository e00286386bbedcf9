# A tag such as v0.1.0 builds the installers and the npm package, tries them, and drafts a release.
name: Release
on:
  push:
    tags: ['v*']
permissions:
  contents: read
defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-latest
            app: dist/linux-unpacked/intraweight
            flags: --linux AppImage deb -c.extraMetadata.homepage=${{ github.server_url }}/${{ github.repository }}
            display: xvfb-run -a
          - os: macos-latest
            app: dist/mac-arm64/Intraweight.app/Contents/MacOS/Intraweight
          - os: windows-latest
            app: dist/win-unpacked/Intraweight.exe
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      # This is also the version that the app bundles.
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Check that the tag names the package's version
        run: test "$GITHUB_REF_NAME" = "v$(node -p "require('./package.json').version")"
      - run: npm run dist -- ${{ matrix.flags }}
      - name: Try the app's window and the npm package
        run: ${{ matrix.display }} npx vitest run test/desktop/window test/package.test
        env:
          INTRAWEIGHT_TEST_APP: ${{ matrix.app }}
      - if: runner.os == 'Linux'
        run: npm pack --pack-destination dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          if-no-files-found: error
          path: |
            dist/*.AppImage
            dist/*.deb
            dist/*.dmg
            dist/*.exe
            dist/*.tgz

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum intraweight-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" intraweight-* SHA256SUMS --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
