# Tries the agent on Hermes's main branch, to hear of a regression before it is released.
# Copy it to .github/workflows/. The workers need --allow-build.
name: Hermes main

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the release that the server runs
        run: pip install "$PACKAGE"
        env:
          PACKAGE: ${{ vars.HERMES_TRIALS_PACKAGE }}
      - name: Compare Hermes's main branch with the release in use
        run: >-
          exec hermes-trials submit agent/suite.yaml --baseline agent/version.yaml
          --change 'hermes={git: "https://github.com/NousResearch/hermes-agent", ref: main}'
          --level release --keep-going --label schedule=weekly --wait --timeout 6900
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
