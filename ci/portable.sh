# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh comes first
# Builds the programs for glibc 2.28, in build/portable.
#
# Such systems have a libstdc++ too old for C++20, so the programs link their own statically. cuDNN
# and oneDNN use the system's. Two runtimes may share a process only across C interfaces, so every
# library with a C++ interface is linked statically too.

toolchain=$cache/portable-toolchain-3
libraries=$cache/portable-libraries-3
# Intel's build is the newest that asks nothing new of the system's libstdc++.
onednn=$cache/onednn-2023.2

is_complete() { [[ -e $1/.complete ]]; }

# `pip install --target` would leave out the folder lib.
unpack_onednn() {
  local wheel
  python3 -m pip download --quiet --disable-pip-version-check --no-deps --dest "$1/scratch" onednn-{,devel-}cpu-gomp==2023.2.0 >&2 &&
    mkdir "$1/new" || return
  for wheel in "$1"/scratch/*.whl; do python3 -m zipfile -e "$wheel" "$1/scratch" || return; done
  cp -r "$1"/scratch/*.data/data/* "$1/new/" && touch "$1/new/.complete"
}

# conda-forge has these only as shared libraries, so they come from the distribution's sources.
build_static_libraries() {
  local draft=$1 file name
  mkdir -p "$draft"/{apt/lists/partial,apt/parts,new/licenses}
  for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
    [[ ! -e $file ]] || sed -E 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$file" >"$draft/apt/parts/${file##*/}"
  done
  local apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$draft/apt/parts" -o APT::Sandbox::User="$(id -un)"
    -o Dir::State::Lists="$draft/apt/lists" -o Dir::Cache="$draft/apt")
  # A third party's repository may have no sources, and is not needed.
  "${apt[@]}" update 2>/dev/null || true
  for name in benchmark fmtlib googletest rapidcheck; do
    mkdir "$draft/$name" && cd "$draft/$name" && "${apt[@]}" source --download-only "$name" >/dev/null &&
      dpkg-source -q --no-check --skip-patches -x ./*.dsc source >/dev/null && cd source || return
    # The sources are older than the compiler, whose headers no longer bring in <cstdint>.
    cmake -S . -B ../build -G Ninja -Wno-dev "${portable_compiler[@]}" -DCMAKE_BUILD_TYPE=Release \
      -DCMAKE_CXX_FLAGS_RELEASE='-O1 -DNDEBUG -w -include cstdint' -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DBUILD_SHARED_LIBS=OFF \
      -DCMAKE_INSTALL_PREFIX="$draft/new" -DCMAKE_INSTALL_LIBDIR=lib --no-warn-unused-cli \
      -D{BENCHMARK_ENABLE_TESTING,FMT_TEST,FMT_DOC}=OFF >../log || return
    cmake --build ../build --parallel "$(nproc)" --target install >../log || { tail -n 30 ../log && return 1; }
    mkdir "$draft/new/licenses/$name"
    find . -maxdepth 1 \( -name 'LICENSE*' -o -name 'NOTICE*' -o -name AUTHORS \) -exec cp -t "$draft/new/licenses/$name" {} +
  done
  # RE2's source package lacks its generated tables, and its own archive asks nothing new of glibc.
  cp /usr/lib/x86_64-linux-gnu/libre2.a "$draft/new/lib/" && cp -r /usr/include/re2 "$draft/new/include/" &&
    install -D -m 644 /usr/share/doc/libre2-dev/copyright "$draft/new/licenses/re2/copyright" || return
  gather_notices "$draft/new/licenses" && touch "$draft/new/.complete"
}

gather_notices() {
  local name package
  for name in cereal cli11 eigen nlohmann_json rapidjson tomlplusplus; do
    package=$(grep -ohP '"extracted_package_dir": *"\K[^"]+' "$toolchain/conda-meta/$name"-[0-9]*.json)
    cp -r "$package/info/licenses" "$1/$name" || return
  done
  mkdir "$1"/{onednn,sqlite,libgomp}
  cp "$onednn"/share/doc/onednn/{LICENSE,THIRD-PARTY-PROGRAMS} "$1/onednn/" || return
  echo "SQLite is in the public domain: https://sqlite.org/copyright.html" >"$1/sqlite/NOTICE"
  cp /usr/share/common-licenses/GPL-3 "$toolchain"/share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION "$1/libgomp/" || return
  cat >"$1/libgomp/NOTICE" <<NOTICE
Copyright Free Software Foundation, Inc. This is a part of GCC, under version 3 of the GNU GPL with the
GCC Runtime Library Exception. Its sources are at https://gcc.gnu.org/releases.html. conda-forge built it as:
$(cd "$toolchain/conda-meta" && basename -a -s .json libgomp-* libstdcxx-devel*)
NOTICE
  cp -r "$1/libgomp" "$1/libstdc++"
}

portable_compiler=(-DCMAKE_C_COMPILER="$toolchain/bin/x86_64-conda-linux-gnu-gcc" -DCMAKE_CXX_COMPILER="$toolchain/bin/x86_64-conda-linux-gnu-g++")

install_wheel_tools() {
  PYTHONPATH=$cache/wheel-tools-2-python$(python3 -c 'import sys; print(sys.version_info.minor)')
  install_wheels "$PYTHONPATH" 'auditwheel==6.*' 'patchelf==0.*' 'scikit-build-core==1.*'
  export PYTHONPATH PATH=$PYTHONPATH/bin:$PATH
}

# Leaves a wheel that still needs auditwheel in the folder.
build_portable() {
  install_packages ca-certificates cmake ninja-build dpkg-dev libre2-dev python3-pip
  install_conda_environment "$toolchain" gxx_linux-64=13 sysroot_linux-64=2.28 tomlplusplus cli11=2.3 cereal rapidjson \
    libsqlite nlohmann_json eigen=3.4 zlib
  fill_folder "$onednn" "Intel's oneDNN" is_complete unpack_onednn || die "could not fetch oneDNN"
  fill_folder "$libraries" "the sources of four libraries, to build them," is_complete build_static_libraries >&2 ||
    die "the static libraries could not be built. Debian 12 is known to have sources that do."
  local nvidia
  nvidia=$(realpath "$(ci/get-cudnn "$newest_cudnn" 13)/../..")
  install_wheel_tools
  local defines=("${portable_compiler[@]}" -DDNNFUZZ_NOTICES="$libraries/licenses" -DCMAKE_CXX_FLAGS=-w
    -DCMAKE_EXE_LINKER_FLAGS='-static-libstdc++ -Wl,--exclude-libs,ALL -Wl,--allow-shlib-undefined')
  CMAKE_PREFIX_PATH=$libraries:$onednn:$toolchain:$nvidia CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) python3 -m pip wheel . --quiet \
    --disable-pip-version-check --no-deps --no-build-isolation --wheel-dir "$1" --config-settings=build-dir=build/portable \
    "${defines[@]/#-D/--config-settings=cmake.define.}" >&2
}
