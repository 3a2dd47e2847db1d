# Copy to .github/workflows/deploy.yaml. It expects the template in deploy/, and ci/install-tools.sh.
# Put the secret KUBECONFIG (the content of a kubeconfig) in an environment named prod that only the branch main may use:
# a repository secret is open to any branch that edits this file.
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

jobs:
  preview:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    concurrency: preview-${{ github.event.number }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install the tools
        run: sh ci/install-tools.sh "$RUNNER_TEMP/bin" && echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - name: Preview
        run: kubeplan diff -f deploy --base origin/main --all-envs -o markdown > preview.md
      - name: Show it, also if it is refused
        if: ${{ !cancelled() }}
        run: cat preview.md >> "$GITHUB_STEP_SUMMARY"
      # A fork's token may not comment, so a fork has only the summary.
      - name: Keep one comment up to date
        if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.number }}
        run: |
          { echo '<!-- kubeplan -->'; cat preview.md; } > comment.md
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- kubeplan -->"))) | .id'
          id=$(gh api --paginate "$ISSUES/$NUMBER/comments" --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$ISSUES/comments/$id" --field body=@comment.md
          else
            gh api --silent "$ISSUES/$NUMBER/comments" --field body=@comment.md
          fi

  deploy:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    environment: prod
    concurrency: prod
    steps:
      - uses: actions/checkout@v4
      - name: Install the tools
        run: sh ci/install-tools.sh "$RUNNER_TEMP/bin" && echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - name: Write the kubeconfig
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: printenv CONTENT > "$KUBECONFIG"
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
      - name: Install the tools
        run: sh ci/install-tools.sh "$RUNNER_TEMP/bin" && echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - name: Write the kubeconfig
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: printenv CONTENT > "$KUBECONFIG"
      - name: Fail on drift
        run: kubeplan diff -f deploy -e prod --exit-code --recheck --reclaim
