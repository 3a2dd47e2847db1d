# Copy to .github/workflows/deploy.yaml. It expects the template in deploy/, the repository variable KUBEPLAN_GIT
# (where to install kubeplan from) and the secret KUBECONFIG (the content of a kubeconfig).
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
  GH_TOKEN: ${{ github.token }}

jobs:
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - name: Set up
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: cargo install --locked --git "$KUBEPLAN_GIT" && printenv CONTENT > "$KUBECONFIG"
      - name: Plan
        run: kubeplan diff -f deploy -e prod --save-plan plan.json -o markdown > plan.md
      - name: Comment, also on a plan that is refused
        if: ${{ !cancelled() }}
        run: gh pr comment "${{ github.event.number }}" --body-file plan.md
      - uses: actions/upload-artifact@v4
        with:
          name: plan-${{ github.event.pull_request.head.sha }}
          path: plan.json

  execute:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      pull-requests: read
    steps:
      - uses: actions/checkout@v4
      - name: Set up
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: cargo install --locked --git "$KUBEPLAN_GIT" && printenv CONTENT > "$KUBECONFIG"
      - name: Fetch the plan of the merged pull request
        run: |
          head=$(gh api "repos/$GITHUB_REPOSITORY/commits/$GITHUB_SHA/pulls" --jq '.[0].head.sha')
          run=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=plan-$head" --jq '.artifacts[0].workflow_run.id')
          gh run download "$run" --name "plan-$head"
      - name: Execute that plan, or refuse
        run: kubeplan sync -f deploy -e prod --plan plan.json --wait

  drift:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Set up
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: cargo install --locked --git "$KUBEPLAN_GIT" && printenv CONTENT > "$KUBECONFIG"
      - name: Fail on drift
        run: kubeplan diff -f deploy -e prod --exit-code --recheck --reclaim
