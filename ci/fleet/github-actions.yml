# A night on a self-hosted runner that has a GPU, cuDNN and dnnfuzz. Copy it into .github/workflows/.
# Give `runs-on` a label that only one machine has, since NIGHTS keeps that machine's history, and
# name your own workloads.
name: dnnfuzz

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions: {}

concurrency: dnnfuzz-nightly

jobs:
  nightly:
    runs-on: [self-hosted, linux]
    timeout-minutes: 300
    steps:
      # The runner empties its own folders between jobs.
      - name: Choose the folder
        run: echo "NIGHTS=$HOME/dnnfuzz-nightly" >>"$GITHUB_ENV"
      - name: Test
        run: dnnfuzz nightly --out "$NIGHTS" --time 1h --workload resnet50 --workload llama-8b
      - name: Summarize
        if: always()
        run: dnnfuzz report "$NIGHTS" --format markdown >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: night
          path: ${{ env.NIGHTS }}/latest/
          overwrite: true
