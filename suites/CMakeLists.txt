embed_files(profiles.inc cudnn/profiles/*.json)
list_enumerators(cudnn_enumerators.inc
  ${CUDNN_INCLUDE_DIR}/cudnn_graph.h ${CUDNN_INCLUDE_DIR}/cudnn_ops.h ${CUDNN_INCLUDE_DIR}/cudnn_cnn.h)

add_layer(suites cudnn execute harness nightly qualify)
embed_files(timings.inc corpus/timings.txt)
target_link_libraries(suites PUBLIC reference generators reports nvidia_headers nlohmann_json::nlohmann_json)
target_include_directories(suites SYSTEM PRIVATE ${CEREAL_INCLUDE_DIR})
set_property(SOURCE cudnn/locate.cpp PROPERTY COMPILE_DEFINITIONS
  DNNFUZZ_CUDNN_LIBRARY="${CUDNN_LIBRARY}"
  DNNFUZZ_CUDNN_HEADERS="${CUDNN_INCLUDE_DIR}"
  DNNFUZZ_CUDA_HEADERS="${CUDA_INCLUDE_DIR}")
set_property(SOURCE harness/repro.cpp PROPERTY COMPILE_DEFINITIONS
  DNNFUZZ_ONEDNN_HEADERS="${DNNL_INCLUDE_DIR}")

file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER commands EXCLUDE REGEX "_test\\.cpp$")
add_executable(dnnfuzz ${commands} perf/timing.cpp perf/timing_table.cpp)
target_link_libraries(dnnfuzz PRIVATE suites CLI11::CLI11 benchmark::benchmark)
target_compile_definitions(dnnfuzz PRIVATE DNNFUZZ_VERSION="${PROJECT_VERSION}")
set_target_properties(dnnfuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_precompile_headers(dnnfuzz REUSE_FROM standard_headers)

# The bundle keeps its libraries in ../lib. The older kind of search path also covers theirs.
target_link_options(dnnfuzz PRIVATE -Wl,--disable-new-dtags)
# One path for the build and the installation: CMake pads any other with an empty entry, which
# makes the loader search the current folder.
set(search_path BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON INSTALL_RPATH "$ORIGIN/../lib")
set_target_properties(dnnfuzz PROPERTIES ${search_path})

add_executable(harness_benchmark perf/harness_benchmark.cpp)
target_link_libraries(harness_benchmark PRIVATE suites onednn benchmark::benchmark)
target_compile_definitions(harness_benchmark PRIVATE
  DNNFUZZ_PROGRAM="$<TARGET_FILE:dnnfuzz>" DNNFUZZ_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus")
target_precompile_headers(harness_benchmark REUSE_FROM standard_headers)
add_dependencies(harness_benchmark dnnfuzz)

add_subdirectory(standin)
add_subdirectory(regressed)

# Tests that run the built program, on the real cuDNN and on the stand-in.
function(add_program_test name label)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE suites GTest::gmock GTest::gtest_main)
  target_precompile_headers(${name} REUSE_FROM test_headers)
  target_compile_definitions(${name} PRIVATE
    DNNFUZZ_PROGRAM="$<TARGET_FILE:dnnfuzz>" DNNFUZZ_STANDIN="$<TARGET_FILE:dnnfuzz_standin>"
    DNNFUZZ_REGRESSED="$<TARGET_FILE:dnnfuzz_regressed>"
    DNNFUZZ_CUDNN_LIBRARY="${CUDNN_LIBRARY}" DNNFUZZ_SOURCE="${PROJECT_SOURCE_DIR}")
  add_dependencies(${name} dnnfuzz dnnfuzz-conformance dnnfuzz_standin dnnfuzz_regressed)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES LABELS ${label})
endfunction()

add_program_test(program_test program cli/campaign_test.cpp cli/usage_test.cpp)
add_program_test(fleet_test fleet cli/fleet_test.cpp cli/nightly_test.cpp cli/resume_test.cpp)
add_program_test(planted_test planted standin/planted_test.cpp)
add_program_test(qualify_test qualify cli/qualify_test.cpp cli/known_test.cpp cli/report_test.cpp)
add_program_test(verdict_test verdicts cli/verdict_table_test.cpp cli/evidence_test.cpp cli/known_triage_test.cpp
  cli/night_evidence_test.cpp)

include(diagnose/diagnose.cmake)
include(conformance/conformance.cmake)
