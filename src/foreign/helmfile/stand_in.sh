#!/bin/sh
# helmfile runs this in place of helm and of kustomize. It renders and downloads nothing, and notes what it is given.
# Each call leaves a folder in $KUBEPLAN_CALLS.

set -e
note() {
    call=$(mktemp -d "$KUBEPLAN_CALLS/call.XXXXXX")
    printf '%s\0' "$PWD" "$@" >"$call/arguments"
    echo "$call" >>"$KUBEPLAN_CALLS/order"
}
own_helm() {
    if [ -n "$KUBEPLAN_HELM_PLUGINS" ]; then HELM_PLUGINS=$KUBEPLAN_HELM_PLUGINS; else unset HELM_PLUGINS; fi
    helm "$@"
}
object='{apiVersion: v1, kind: ConfigMap, metadata: {name: none}}'

# helmfile puts this before the command.
if [ "$1" = --kube-context ]; then shift 2; fi

previous= output=
for word; do
    case $previous in --destination | -d | --untardir | --output-dir | --output | -o) output=$word ;; esac
    case $word in --output-dir=*) output=${word#*=} ;; esac
    previous=$word
done

case "${0##*/} $*" in
"helm version"*)
    own_helm "$@"
    ;;
"helm secrets"*)
    note "$@"
    if own_helm plugin list | grep -q '^secrets\b'; then own_helm "$@"; else sops --decrypt "$previous"; fi >"$call/plain"
    cat "$call/plain"
    ;;
"helm pull"* | "helm fetch"*)
    mkdir -p "$output/chart/templates"
    echo '{apiVersion: v2, name: chart, version: 0.0.0}' >"$output/chart/Chart.yaml"
    ;;
"helm template"*)
    if [ "${output%/context-*}" = "$KUBEPLAN_CALLS" ]; then
        note "$@"
    else
        # helmfile makes a chart of its own, to patch it or from a folder of manifests.
        mkdir -p "$output/chart/templates"
        echo "$object" >"$output/chart/templates/none.yaml"
        echo "wrote $output/chart/templates/none.yaml"
    fi
    ;;
"kustomize version"*)
    echo v5.0.0
    ;;
"kustomize build"*)
    note "$@"
    cp -R "$2" "$call/patches"
    echo "$object" >"$output"
    ;;
kustomize*)
    [ -z "$output" ] || echo "$object" >"$output"
    ;;
esac
