# Gates each merge request that changes the agent, and tries Hermes's main branch on a schedule.
# Set HERMES_TRIALS_PACKAGE, HERMES_TRIALS_SERVER and (masked) HERMES_TRIALS_TOKEN as variables.
.trials:
  image: python:3.12
  interruptible: true
  timeout: 1h
  before_script:
    - pip install "$HERMES_TRIALS_PACKAGE"
  artifacts:
    when: always
    paths: [trials.json, trials.md, trials.html]
    reports:
      junit: trials.xml

gate:
  extends: .trials
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      changes: ["agent/**/*"]
  variables:
    GIT_DEPTH: 0
  script:
    # The suite comes from the target branch too, so that a change cannot loosen its own gate.
    - git fetch origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - base=$(mktemp -d) && git archive FETCH_HEAD agent | tar -x -C "$base"
    # Test what would land, or a branch would be blamed for lacking the target's later fixes.
    - git -c user.name=CI -c user.email=ci@localhost merge --no-edit FETCH_HEAD
    - >-
      hermes-trials submit "$base/agent/suite.yaml"
      --baseline "$base/agent/version.yaml" --candidate agent/version.yaml
      --label "commit=$CI_COMMIT_SHA" --wait --timeout 3300
      --json trials.json --junit trials.xml --markdown trials.md --html trials.html

# Add a weekly pipeline schedule for this one. The workers need --allow-build.
hermes-main:
  extends: .trials
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - >-
      hermes-trials submit agent/suite.yaml --baseline agent/version.yaml
      --change 'hermes={git: "https://github.com/NousResearch/hermes-agent", ref: main}'
      --level release --keep-going --label schedule=weekly --wait --timeout 3300
      --json trials.json --junit trials.xml --markdown trials.md --html trials.html
