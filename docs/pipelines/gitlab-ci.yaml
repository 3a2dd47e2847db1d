# Copy to .gitlab-ci.yml. It expects the template in deploy/, a pipeline schedule for the drift check, and two variables:
# KUBEPLAN_GIT (where to install kubeplan from) and KUBECONFIG (of type File). Protect KUBECONFIG, so that only pipelines
# of protected branches get it.
default:
  image: rust:1.95
  before_script:
    - cargo install --locked --git "$KUBEPLAN_GIT"

preview:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0
  script:
    - kubeplan diff -f deploy --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --all-envs -o markdown > preview.md
  artifacts:
    when: always
    expose_as: preview
    paths: [preview.md]

plan:
  rules: &merged
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - kubeplan diff -f deploy -e prod --save-plan plan.json -o markdown > plan.md
  artifacts:
    when: always
    paths: [plan.json, plan.md]

execute:
  rules: *merged
  needs: [plan]
  resource_group: prod
  script:
    - kubeplan sync -f deploy -e prod --plan plan.json --wait

drift:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - kubeplan diff -f deploy -e prod --exit-code --recheck --reclaim
