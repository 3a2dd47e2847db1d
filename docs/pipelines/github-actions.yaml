# Copy to .github/workflows/deploy.yaml. It expects the template in deploy/, and the repository variable KUBEPLAN_GIT
# (where to install kubeplan from). Put the secret KUBECONFIG (the content of a kubeconfig) in an environment named prod
# that only the branch main may use: a repository secret is open to any branch that edits this file.
name: deploy

on:
  pull_request:
    branches: [main]
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

env:
  KUBECONFIG: ${{ github.workspace }}/../kubeconfig
  KUBEPLAN_GIT: ${{ vars.KUBEPLAN_GIT }}

jobs:
  preview:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Set up
        run: cargo install --locked --git "$KUBEPLAN_GIT"
      - name: Preview
        run: kubeplan diff -f deploy --base origin/main --all-envs -o markdown > preview.md
      - name: Show it, also if it is refused
        if: ${{ !cancelled() }}
        run: cat preview.md >> "$GITHUB_STEP_SUMMARY"

  deploy:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    environment: prod
    concurrency: prod
    steps:
      - uses: actions/checkout@v4
      - name: Set up
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: cargo install --locked --git "$KUBEPLAN_GIT" && printenv CONTENT > "$KUBECONFIG"
      - name: Plan
        run: kubeplan diff -f deploy -e prod --save-plan plan.json -o markdown > plan.md
      - name: Show it, also if it is refused
        if: ${{ !cancelled() }}
        run: cat plan.md >> "$GITHUB_STEP_SUMMARY"
      - name: Execute that plan, or refuse
        run: kubeplan sync -f deploy -e prod --plan plan.json --wait

  drift:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    environment: prod
    steps:
      - uses: actions/checkout@v4
      - name: Set up
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: cargo install --locked --git "$KUBEPLAN_GIT" && printenv CONTENT > "$KUBECONFIG"
      - name: Fail on drift
        run: kubeplan diff -f deploy -e prod --exit-code --recheck --reclaim
