# Runs the tests that need a kubelet, on a kind cluster that lasts as long as the job.
name: real-pods

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: helm/kind-action@v1
        with:
          cluster_name: real-pods
      - name: Prepare the cluster
        run: |
          docker exec real-pods-control-plane crictl pull busybox:1
          # The tests log in with a token.
          kubectl create serviceaccount tests
          kubectl create clusterrolebinding tests --clusterrole cluster-admin --serviceaccount default:tests
          token=$(kubectl create token tests --duration 2h)
          kubectl config view --minify --flatten --output json |
            jq --arg token "$token" '.users[0].user = {token: $token}' > "$RUNNER_TEMP/kubeconfig"
      - name: Test
        run: |
          rustup toolchain install 1.95 --profile minimal
          KUBEPLAN_TEST_CLUSTER=$RUNNER_TEMP/kubeconfig cargo +1.95 test --locked --test cli -- --ignored real_pods::
