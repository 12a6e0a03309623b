#!/usr/bin/env bash
# Usage: action_test.sh DNNFUZZ
# Runs the GitHub action's script in a repository whose pin goes back to a release with a known crash.
set -euo pipefail
script=$(realpath "$(dirname "$0")/../../ci/action/qualify-pin")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
# Shrinking is tested elsewhere.
program=$1
dnnfuzz() { if [[ $1 == qualify ]]; then "$program" "$@" --triage-time 1s; else "$program" "$@"; fi; }
export program && export -f dnnfuzz
export PIN_FILE=requirements.txt GPUS=h100 WORKLOADS=$'my model.txt\r\n' GITHUB_STEP_SUMMARY=$work/summary.md BASE=HEAD

expect() {
  local code=0
  "$script" "$work/out" || code=$?
  ((code == $1)) || { echo "exit $code, where $1 is expected" >&2 && exit 1; }
}

git init --quiet
printf '# nvidia-cudnn-cu13==9.1\nNVIDIA_cudnn-cu13 == 9.20 ; sys_platform == "linux"\r\n' >requirements.txt
git add . && git -c user.name=test -c user.email=test@example.invalid commit --quiet --message pin
echo 'conv.wgrad type=bf16 layout=nhwc align=8 c=32768 k=65536 groups=1024 in=256x256 filter=7 pad=40 stride=2 dilation=2 # wide' >'my model.txt'
expect 0
grep -q 'has not changed' summary.md
echo torch >requirements.txt
expect 2
echo nvidia-cudnn-cu13==9.18 >requirements.txt
expect 1
grep -F '| my model | hold |' summary.md
