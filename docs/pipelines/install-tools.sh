#!/bin/sh
# Installs pinned binaries of kubeplan, Helm and kustomize into the folder $1, on Linux for amd64.
# Copy it to ci/install-tools.sh, and fill in the first two values from a release and its SHA256SUMS.
set -eu

: "${KUBEPLAN_RELEASE:=https://github.com/OWNER/kubeplan/releases/download/v0.2.0}"
: "${KUBEPLAN_SHA256:=THE_CHECKSUM_OF_kubeplan-linux-amd64}"
: "${HELM_RELEASE:=https://get.helm.sh}"
: "${KUSTOMIZE_RELEASE:=https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv5.8.1}"
helm='helm-v4.2.0-linux-amd64.tar.gz'
kustomize='kustomize_v5.8.1_linux_amd64.tar.gz'

mkdir -p "$1"
bin=$(cd "$1" && pwd)
downloads=$(mktemp -d)
trap 'rm -rf "$downloads"' EXIT
cd "$downloads"

download() {
    curl --fail --silent --show-error --location --retry 3 --remote-name "$1"
}

download "$KUBEPLAN_RELEASE/kubeplan-linux-amd64"
echo "$KUBEPLAN_SHA256  kubeplan-linux-amd64" | sha256sum --check
install kubeplan-linux-amd64 "$bin/kubeplan"

download "$HELM_RELEASE/$helm"
download "$HELM_RELEASE/$helm.sha256sum"
sha256sum --check "$helm.sha256sum"
tar -xzf "$helm" -C "$bin" --strip-components 1 linux-amd64/helm

download "$KUSTOMIZE_RELEASE/$kustomize"
download "$KUSTOMIZE_RELEASE/checksums.txt"
sha256sum --check --ignore-missing checksums.txt
tar -xzf "$kustomize" -C "$bin" kustomize
