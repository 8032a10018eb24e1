# Gates each pull request that changes the agent. Copy it to .github/workflows/.
name: Hermes trials

on:
  pull_request:
    paths: ["agent/**"]

# A new push stops the job, and `submit` then cancels its run.
concurrency:
  group: trials-${{ github.ref }}
  cancel-in-progress: true

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      # The suite comes from the base branch too, so that a change cannot loosen its own gate.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          path: change
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the release that the server runs
        run: pip install "$PACKAGE"
        env:
          PACKAGE: ${{ vars.HERMES_TRIALS_PACKAGE }}
      - name: Compare the change with its base
        # With `exec`, the signal that stops the job reaches the command and not a shell.
        run: >-
          exec hermes-trials submit base/agent/suite.yaml
          --baseline base/agent/version.yaml --candidate change/agent/version.yaml
          --label "commit=$GITHUB_SHA" --wait --timeout 3300
          --json trials.json --junit trials.xml --markdown trials.md --html trials.html
        env:
          HERMES_TRIALS_SERVER: ${{ vars.HERMES_TRIALS_SERVER }}
          HERMES_TRIALS_TOKEN: ${{ secrets.HERMES_TRIALS_TOKEN }}
      - name: Show the verdict
        if: ${{ !cancelled() && hashFiles('trials.md') != '' }}
        run: cat trials.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: trials
          path: trials.*
