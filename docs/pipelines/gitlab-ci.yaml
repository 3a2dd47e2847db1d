# Copy to .gitlab-ci.yml. It expects the template in deploy/, a pipeline schedule for the drift check, and three
# variables: KUBEPLAN_GIT (where to install kubeplan from), KUBECONFIG (of type File) and GITLAB_TOKEN (scope api).
default:
  image: rust:1.95
  before_script:
    - apt-get update -qq && apt-get install -qq jq
    - cargo install --locked --git "$KUBEPLAN_GIT"

variables:
  API: $CI_API_V4_URL/projects/$CI_PROJECT_ID

plan:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - kubeplan diff -f deploy -e prod --save-plan plan.json -o markdown > plan.md
  after_script:
    - |
      curl -fsS -H "PRIVATE-TOKEN: $GITLAB_TOKEN" --data-urlencode body@plan.md "$API/merge_requests/$CI_MERGE_REQUEST_IID/notes"
  artifacts:
    paths: [plan.json]

execute:
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - |
      api() { curl -fsSL -H "PRIVATE-TOKEN: $GITLAB_TOKEN" "$API/$1"; }
      request=$(api "repository/commits/$CI_COMMIT_SHA/merge_requests" | jq -e '.[0].iid')
      pipeline=$(api "merge_requests/$request" | jq -e '.head_pipeline.id')
      job=$(api "pipelines/$pipeline/jobs" | jq -e 'map(select(.name == "plan"))[0].id')
      api "jobs/$job/artifacts/plan.json" > plan.json
    - kubeplan sync -f deploy -e prod --plan plan.json --wait

drift:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - kubeplan diff -f deploy -e prod --exit-code --recheck --reclaim
