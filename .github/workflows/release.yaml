# Pushing a tag vX.Y.Z builds the binaries, and publishes them with their checksums.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        # The oldest Ubuntu, since a binary needs the glibc that it was built with, or a later one.
        include:
          - {platform: linux-amd64, runner: ubuntu-22.04}
          - {platform: linux-arm64, runner: ubuntu-22.04-arm}
          - {platform: darwin-amd64, runner: macos-15-intel}
          - {platform: darwin-arm64, runner: macos-15}
    runs-on: ${{ matrix.runner }}
    env:
      BINARY: kubeplan-${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup toolchain install 1.95 --profile minimal
          cargo +1.95 build --locked --release
          cp target/release/kubeplan "$BINARY"
      - name: Check that it runs, and has the tag's version
        run: |
          test "$("./$BINARY" --version)" = "kubeplan ${GITHUB_REF_NAME#v}"
          "./$BINARY" validate -f templates/quickstart
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.BINARY }}
          path: ${{ env.BINARY }}

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum kubeplan-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes kubeplan-* SHA256SUMS
