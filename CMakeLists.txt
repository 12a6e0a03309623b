cmake_minimum_required(VERSION 3.22)
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)
project(dnnfuzz VERSION ${version} LANGUAGES NONE)

option(BUILD_TESTING "Build the tests, the test doubles and the benchmarks" ON)
option(CMAKE_UNITY_BUILD "Compile each folder as one unit" ON)
option(DNNFUZZ_PORTABLE "Build programs that leave this machine, and so name none of its folders" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(ci/cmake/dependencies.cmake)
include(ci/cmake/layers.cmake)

add_compile_options(-Wall -Wextra -Wconversion)
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/generated)
enable_testing()

add_subdirectory(reference)
add_subdirectory(generators)
add_subdirectory(reports)
add_subdirectory(suites)
include(ci/cmake/install.cmake)
