# Finds the compiler, the distribution's libraries and NVIDIA's headers. ci/build installs each
# package that is named here.

set(missing "")

# Asks for a package of Debian and Ubuntu, unless the variable says that it was found.
macro(need package found)
  if(NOT CMAKE_CXX_COMPILER OR NOT ${found})
    list(APPEND missing ${package})
  endif()
endmacro()

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
    message(FATAL_ERROR "dnnfuzz needs GCC 12 or later. Install g++-12, and set CXX=g++-12.")
  endif()
  find_package(Threads REQUIRED)
  foreach(name benchmark CLI11 Eigen3 fmt GTest nlohmann_json rapidcheck SQLite3 tomlplusplus ZLIB)
    find_package(${name} QUIET)
  endforeach()
  find_path(CEREAL_INCLUDE_DIR cereal/cereal.hpp)
  find_path(RAPIDJSON_INCLUDE_DIR rapidjson/encodedstream.h)
  # Debian's RE2 has no package file, and its oneDNN's demands OpenCL, which we do not use.
  find_library(RE2_LIBRARY re2)
  find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.h)
  find_library(DNNL_LIBRARY dnnl)
endif()

need(g++ CMAKE_CXX_COMPILER)
need(libbenchmark-dev benchmark_FOUND)
need(libcereal-dev CEREAL_INCLUDE_DIR)
need(libcli11-dev CLI11_FOUND)
need(libdnnl-dev DNNL_LIBRARY)
need(libeigen3-dev Eigen3_FOUND)
need(libfmt-dev fmt_FOUND)
need(libgmock-dev GTest_FOUND)
need(librapidcheck-dev rapidcheck_FOUND)
need(libre2-dev RE2_LIBRARY)
need(libsqlite3-dev SQLite3_FOUND)
need(libtomlplusplus-dev tomlplusplus_FOUND)
need(nlohmann-json3-dev nlohmann_json_FOUND)
need(rapidjson-dev RAPIDJSON_INCLUDE_DIR)
need(zlib1g-dev ZLIB_FOUND)
if(missing)
  list(JOIN missing " " missing)
  # Otherwise the next try would remember that there was none.
  unset(CMAKE_CXX_COMPILER CACHE)
  message(FATAL_ERROR "Packages are missing. On Debian or Ubuntu, install them with:\n"
    "  sudo apt-get install --no-install-recommends ${missing}\n")
endif()

add_library(onednn INTERFACE)
target_include_directories(onednn SYSTEM INTERFACE ${DNNL_INCLUDE_DIR})
target_link_libraries(onednn INTERFACE ${DNNL_LIBRARY})

# pip puts NVIDIA's wheels on CMAKE_PREFIX_PATH, which is searched before the hints.
set(nvidia_hints HINTS ENV CUDA_HOME /usr/local/cuda)
find_path(CUDNN_INCLUDE_DIR cudnn_graph.h ${nvidia_hints} PATH_SUFFIXES nvidia/cudnn/include include REQUIRED)
find_path(CUDA_INCLUDE_DIR cuda_runtime_api.h ${nvidia_hints} PATH_SUFFIXES nvidia/cu13/include include REQUIRED)
find_library(CUDNN_LIBRARY NAMES libcudnn.so.9 ${nvidia_hints} PATH_SUFFIXES nvidia/cudnn/lib lib lib64)
add_library(nvidia_headers INTERFACE)
target_include_directories(nvidia_headers SYSTEM INTERFACE ${CUDNN_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})
