# A campaign over self-hosted runners that have cuDNN and the dnnfuzz package. Copy it into
# .github/workflows/, and add your GPU runners' label to `runs-on`.
name: dnnfuzz shards

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  shard:
    runs-on: [self-hosted, linux]
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        index: [0, 1, 2, 3]
    steps:
      # The merge gives the verdict on findings.
      - name: Fuzz
        env:
          SHARD: ${{ matrix.index }}/${{ strategy.job-total }}
        run: >-
          dnnfuzz run --tier execute --time 1h --seed "$GITHUB_RUN_ID" --shard "$SHARD"
          --sizes practical --fail-on never --out "$RUNNER_TEMP/shard"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.index }}
          path: ${{ runner.temp }}/shard
          overwrite: true

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: ${{ runner.temp }}/shards
      - name: Merge
        run: dnnfuzz merge "$RUNNER_TEMP"/shards/shard-* --fail-on practical --out "$RUNNER_TEMP/merged"
      - name: Summarize
        if: always()
        run: dnnfuzz report "$RUNNER_TEMP/merged" --format markdown >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: merged
          path: ${{ runner.temp }}/merged
          overwrite: true
