# Copy to .gitlab-ci.yml. It expects the template in deploy/, ci/install-tools.sh, a pipeline schedule for the drift
# check, and two variables:
# - KUBECONFIG, of type File, and protected.
# - COMMENT_TOKEN, masked and not protected: a project access token with the Reporter role and the api scope.
default:
  image: debian:13-slim
  before_script:
    - apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl git jq
    - sh ci/install-tools.sh /usr/local/bin

preview:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0
  script:
    # A merged-results pipeline has merged the target branch already, so that is its base.
    - kubeplan diff -f deploy --base "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}" --all-envs -o markdown > preview.md
  # It keeps one comment up to date, also if the plan is refused. A fork has no token, and only the artifact.
  after_script:
    - |
      [ -n "$COMMENT_TOKEN" ] || exit 0
      notes="$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      api() { curl --fail --silent --show-error --header "PRIVATE-TOKEN: $COMMENT_TOKEN" "$@"; }
      { echo '<!-- kubeplan -->'; cat preview.md; } > comment.md
      id=$(api "$notes?sort=asc&per_page=100" | jq 'map(select(.body | startswith("<!-- kubeplan -->")))[0].id // empty')
      if [ -n "$id" ]; then
        api --request PUT --data-urlencode body@comment.md --output /dev/null "$notes/$id"
      else
        api --data-urlencode body@comment.md --output /dev/null "$notes"
      fi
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
