# shellcheck shell=bash
# What the scripts in this folder share. Sourcing it moves to the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 3
cache=${DNNFUZZ_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dnnfuzz}
export cache
# Its headers name all that dnnfuzz uses.
export newest_cudnn=9.29

die() {
  echo "${0##*/}: $*" >&2
  exit 3
}

# Installs those of the named distribution packages that are missing.
install_packages() {
  command -v dpkg-query >/dev/null || die "this script knows Debian and Ubuntu; elsewhere install: $*"
  local missing=() package
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  local as_root=()
  if (($(id -u) != 0)); then
    sudo -n true 2>/dev/null || die "packages are missing. Install them, then run this again:
  sudo apt-get update && sudo apt-get install -y --no-install-recommends ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Unpacks wheels into a folder of the cache, once. A download that is cut short leaves nothing.
install_wheels() {
  local folder=$1
  shift
  [[ -d $folder ]] && return 0
  python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip
  echo "Fetching $* into $folder" >&2
  mkdir -p "$cache"
  local draft
  draft=$(mktemp -d "$cache/draft.XXXXXX")
  if ! python3 -m pip install --quiet --only-binary :all: --target "$draft" "$@" >&2; then
    rm -rf "$draft"
    die "could not fetch $*"
  fi
  chmod 755 "$draft"
  mv -T "$draft" "$folder"
}

has_conda() { command -v micromamba >/dev/null || command -v conda >/dev/null; }

# The same for packages from conda-forge. The folder is moved, so they must not depend on its name.
install_conda_packages() {
  local folder=$1 installer draft
  shift
  [[ -d $folder ]] && return 0
  installer=$(command -v micromamba || command -v conda) || die "it takes micromamba or conda to fetch ${*: -1}"
  echo "Fetching ${*: -1} into $folder" >&2
  mkdir -p "$cache"
  draft=$(mktemp -d "$cache/draft.XXXXXX")
  if "$installer" create --yes --quiet --prefix "$draft/new" --override-channels --channel conda-forge "$@" >&2; then
    mv -T "$draft/new" "$folder"
  fi
  rm -rf "$draft"
  [[ -d $folder ]] || die "could not fetch ${*: -1}"
}

# Configures another build folder, with the NVIDIA files that ci/build found.
configure_beside() {
  local folder=$1 found
  shift
  [[ -e build/CMakeCache.txt ]] || ci/build reference
  mapfile -t found < <(sed -nE 's/^(CUDNN_INCLUDE_DIR|CUDNN_LIBRARY|CUDA_INCLUDE_DIR):[A-Z]+=/-D\1=/p' build/CMakeCache.txt)
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING "${found[@]}" "$@" >&2
}

build_sanitized() {
  install_packages clang-19 libclang-rt-19-dev
  # The build with GCC checks the warnings. libstdc++'s assertions catch what stays inside an allocation.
  local flags="-w -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
  # The tested library's own headers are older than the main build's, which shows that those still do.
  local older
  older=$(sed -nE 's|^CUDNN_LIBRARY:[A-Z]+=(.*)/lib(64)?/libcudnn.*|\1/include|p' build/CMakeCache.txt 2>/dev/null) || true
  [[ -e $older/cudnn_graph.h ]] || older=
  configure_beside build/sanitized ${older:+"-DCUDNN_INCLUDE_DIR=$older"} -DDNNFUZZ_FUZZER=ON -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_FLAGS="$flags"
  cmake --build build/sanitized --parallel "$(nproc)" --target "$@" >&2
}

run_unit_tests() {
  ctest --test-dir "$1" --label-regex '^unit$' --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}"
}
