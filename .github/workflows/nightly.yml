# Settings (docs/large-runs.md): the variables GPU_RUNNER_LABELS, NIGHTLY_MODELS and RUNNER_HF_HOME,
# and the secret HF_TOKEN.
name: nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
  actions: read
concurrency: nightly
jobs:
  claims:
    if: vars.GPU_RUNNER_LABELS != ''
    strategy:
      fail-fast: false
      matrix:
        model: ${{ fromJSON(vars.NIGHTLY_MODELS || '["HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-360M", "HuggingFaceTB/SmolLM2-1.7B", "HuggingFaceTB/SmolLM3-3B", "openai-community/gpt2", "EleutherAI/pythia-410m"]') }}
    runs-on: ${{ fromJSON(vars.GPU_RUNNER_LABELS) }}
    timeout-minutes: 720
    env:
      MODEL: ${{ matrix.model }}
      # Of the default models, the ledger has no beliefs for the two largest.
      SELECTION: ${{ !vars.NIGHTLY_MODELS && contains(fromJSON('["HuggingFaceTB/SmolLM2-1.7B", "HuggingFaceTB/SmolLM3-3B"]'), matrix.model) && 'not beliefs' || '' }}
      HF_TOKEN: ${{ secrets.HF_TOKEN }}
      # Outside the workspace, so that a runner keeps its weights from night to night.
      HF_HOME: ${{ vars.RUNNER_HF_HOME || '~/.cache/huggingface' }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: pip install -c constraints.txt tox
      # The runner's temporary folder starts empty, so all states are captured afresh.
      - run: >-
          tox -e claims -- --model="$MODEL" -k "$SELECTION" --device=cuda --fragility
          --activation-cache="$RUNNER_TEMP/states" --report-dir=reports/latest
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: results-${{ strategy.job-index }}
          path: reports/latest/results.json

  report:
    needs: claims
    if: always() && needs.claims.result != 'skipped'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: pip install -c constraints.txt tox
      - uses: actions/download-artifact@v7
        with:
          pattern: results-*
          path: tonight
      - name: Merge
        run: |
          mapfile -t results < <(find tonight -name results.json)
          tox -e refute -- report "${results[@]}" -o merged
          cat merged/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        with:
          name: report
          path: merged
      - name: Compare with the last night that left a report
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          nights=$(gh run list --workflow nightly.yml --branch "$GITHUB_REF_NAME" --status completed --limit 30 --json databaseId --jq '.[].databaseId')
          for night in $nights; do
            if gh run download "$night" --name report --dir before; then
              echo "Compared with run $night." >> "$GITHUB_STEP_SUMMARY"
              .tox/shared/bin/refute diff --check before merged >> "$GITHUB_STEP_SUMMARY"
              exit
            fi
          done
          echo "::warning::No earlier night has a report to compare with."
          echo "No earlier night has a report to compare with." >> "$GITHUB_STEP_SUMMARY"
