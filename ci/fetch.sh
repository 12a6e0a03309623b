# shellcheck shell=bash
# Fetches packages into the cache. It travels with the programs, so it installs nothing elsewhere.

cache=$(realpath -m "${DNNFUZZ_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dnnfuzz}")
export cache
# The wheel names its own.
python=${DNNFUZZ_PYTHON:-python3}

die() {
  echo "${0##*/}: $*" >&2
  exit 3
}

has_pip() { "$python" -m pip --version >/dev/null 2>&1; }

# Two jobs that ask for one folder must not fill it twice, over each other.
lock() {
  mkdir -p "$cache" || die "the cache cannot be made; name another folder in DNNFUZZ_CACHE"
  exec 9>"$1.lock"
  flock --nonblock 9 || { echo "Waiting for another process that fetches $1" >&2 && flock 9; }
}

# Unpacks wheels into a folder of the cache, once. A download that is cut short is not taken for
# whole. Fails where pip does.
try_wheels() (
  local folder=$1
  shift
  [[ -d $folder ]] && return 0
  lock "$folder"
  [[ -d $folder ]] && return 0
  echo "Fetching $* into $folder" >&2
  has_pip || { echo "$python has no pip." >&2 && return 1; }
  # A build takes gigabytes, and /tmp is often small.
  rm -rf "$folder.draft" && mkdir -p "$folder.draft/scratch"
  trap 'rm -rf "$folder.draft"' EXIT
  TMPDIR=$folder.draft/scratch PIP_ROOT_USER_ACTION=ignore "$python" -m pip install --retries 2 --disable-pip-version-check \
    --no-warn-conflicts --no-compile --only-binary :all: --target "$folder.draft/new" "$@" >&2 || return 1
  mv -T "$folder.draft/new" "$folder"
)

has_conda() { command -v micromamba >/dev/null || command -v conda >/dev/null; }

# The same for packages from conda-forge. The folder is moved, so they must not depend on its name.
install_conda_packages() (
  local folder=$1 installer
  shift
  [[ -d $folder ]] && return 0
  installer=$(command -v micromamba || command -v conda) || die "it takes micromamba or conda to fetch ${*: -1}"
  lock "$folder"
  [[ -d $folder ]] && return 0
  echo "Fetching ${*: -1} into $folder" >&2
  rm -rf "$folder.draft"
  trap 'rm -rf "$folder.draft"' EXIT
  "$installer" create --yes --quiet --prefix "$folder.draft" --override-channels --channel conda-forge "$@" >&2 ||
    die "could not fetch ${*: -1}"
  mv -T "$folder.draft" "$folder"
)

# For an environment that holds its own path, and so is made in place.
install_conda_environment() (
  local folder=$1 installer
  shift
  [[ -e $folder/.complete ]] && return 0
  installer=$(command -v micromamba || command -v conda) || die "it takes micromamba or conda to fetch $*"
  lock "$folder"
  [[ -e $folder/.complete ]] && return 0
  echo "Fetching $* into $folder" >&2
  rm -rf "$folder"
  "$installer" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2 ||
    die "could not fetch $*"
  touch "$folder/.complete"
)
