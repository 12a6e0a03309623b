# Qualifies a changed cuDNN pin on a hosted runner. Copy it into .github/workflows/, copy dnnfuzz's
# folder ci/action to .github/actions/dnnfuzz, and name your wheel and your workloads.
name: cuDNN pin

on:
  pull_request:
    paths: [requirements.txt]

permissions:
  contents: read

jobs:
  qualify:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/dnnfuzz
        with:
          wheel: wheels/dnnfuzz-0.2.0-py3-none-manylinux_2_28_x86_64.whl
          workloads: |
            llama-8b
            workloads/my_model.txt
