embed_files(profiles.inc cudnn/profiles/*.json)
embed_files(kernels.inc cudnn/kernels.cu)
embed_files(kernel_task.inc ${PROJECT_SOURCE_DIR}/reference/core/kernel_task.h)
embed_files(nvrtc_audit.inc harness/triage/nvrtc_audit.c)
embed_files(messages.inc tools/diagnose/messages.toml)
embed_files(timings.inc corpus/timings.txt)
embed_files(conformance.inc corpus/conformance/*.txt)
list_enumerators(cudnn_enumerators.inc
  ${CUDNN_INCLUDE_DIR}/cudnn_graph.h ${CUDNN_INCLUDE_DIR}/cudnn_ops.h ${CUDNN_INCLUDE_DIR}/cudnn_cnn.h
  ${CUDNN_INCLUDE_DIR}/cudnn_adv.h)

add_layer(suites cudnn harness)
target_link_libraries(suites PUBLIC reference generators reports nvidia_headers nlohmann_json::nlohmann_json
  PRIVATE ZLIB::ZLIB)
target_include_directories(suites SYSTEM PRIVATE ${CEREAL_INCLUDE_DIR})
set(local $<NOT:$<BOOL:${DNNFUZZ_PORTABLE}>>)
target_compile_definitions(suites PRIVATE
  DNNFUZZ_CUDNN_LIBRARY="$<${local}:${CUDNN_LIBRARY}>"
  DNNFUZZ_CUDNN_HEADERS="$<${local}:${CUDNN_INCLUDE_DIR}>"
  DNNFUZZ_CUDA_HEADERS="$<${local}:${CUDA_INCLUDE_DIR}>"
  DNNFUZZ_ONEDNN_HEADERS="$<${local}:${DNNL_INCLUDE_DIR}>")

set(generated ${PROJECT_BINARY_DIR}/generated)
add_custom_target(version BYPRODUCTS ${generated}/version.inc ${generated}/version.txt
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION} -DOUTPUT=${generated}
  -P ${PROJECT_SOURCE_DIR}/ci/cmake/version.cmake)
add_dependencies(suites version)

file(GLOB_RECURSE tool_sources CONFIGURE_DEPENDS tools/*.cpp)
list(FILTER tool_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(tools STATIC ${tool_sources} perf/steps.cpp perf/timing.cpp perf/timing_table.cpp)
target_link_libraries(tools PUBLIC suites PRIVATE CLI11::CLI11 benchmark::benchmark tomlplusplus::tomlplusplus)
compile_by_folder(tools)

add_library(named_cases STATIC conformance/named_case.cpp)
target_link_libraries(named_cases PUBLIC reports)

function(add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE tools)
  # The bundle keeps its libraries in ../lib. The older kind of search path also covers theirs.
  target_link_options(${name} PRIVATE -Wl,--disable-new-dtags -Wl,--as-needed)
  # One path for the build and the installation: CMake pads any other with an empty entry, which
  # makes the loader search the current folder.
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON INSTALL_RPATH "$ORIGIN/../lib")
endfunction()

add_program(dnnfuzz tools/cli/main.cpp)
add_program(dnnfuzz-conformance conformance/main.cpp conformance/case_runner.cpp)
target_link_libraries(dnnfuzz-conformance PRIVATE named_cases GTest::gtest)
add_dependencies(dnnfuzz-conformance dnnfuzz)

if(NOT BUILD_TESTING)
  return()
endif()

add_executable(harness_benchmark perf/harness_benchmark.cpp)
target_link_libraries(harness_benchmark PRIVATE suites onednn benchmark::benchmark)
target_compile_definitions(harness_benchmark PRIVATE
  DNNFUZZ_PROGRAM="$<TARGET_FILE:dnnfuzz>" DNNFUZZ_STANDIN="$<TARGET_FILE:dnnfuzz_standin>"
  DNNFUZZ_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus")
add_dependencies(harness_benchmark dnnfuzz dnnfuzz_standin)

# A test for each suite and not for each case, since a process takes a second to load cuDNN.
file(GLOB conformance_suites CONFIGURE_DEPENDS corpus/conformance/*.txt)
foreach(path ${conformance_suites})
  get_filename_component(suite ${path} NAME_WE)
  add_test(NAME conformance.${suite} COMMAND sh -c "exec \"$0\" --gtest_brief=1 '--gtest_filter=${suite}.*' $DNNFUZZ_CONFORMANCE"
    $<TARGET_FILE:dnnfuzz-conformance>)
  set_tests_properties(conformance.${suite} PROPERTIES LABELS conformance)
endforeach()
# Without a GPU, compiling their hundreds of convolutions would take ten minutes and run nothing.
set_tests_properties(conformance.resnet50 conformance.mobilenetv2 conformance.unet
  PROPERTIES ENVIRONMENT DNNFUZZ_DRIVER_LIBRARY=none)

add_subdirectory(selftest)
