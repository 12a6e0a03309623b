# The conformance suite, and the tests of every op.
embed_files(conformance.inc corpus/conformance/*.txt)
add_library(named_cases STATIC conformance/named_case.cpp)
target_link_libraries(named_cases PUBLIC reference)
target_precompile_headers(named_cases REUSE_FROM standard_headers)

# It takes the program's own options, so it is linked with the objects that read them.
add_executable(dnnfuzz-conformance conformance/main.cpp conformance/case_runner.cpp
  "$<FILTER:$<TARGET_OBJECTS:dnnfuzz>,INCLUDE,/cli/(command_line|guarded|options|parser)\\.cpp>")
add_dependencies(dnnfuzz-conformance dnnfuzz)
target_link_libraries(dnnfuzz-conformance PRIVATE suites named_cases GTest::gtest)
target_precompile_headers(dnnfuzz-conformance REUSE_FROM test_headers)
target_link_options(dnnfuzz-conformance PRIVATE -Wl,--disable-new-dtags)
set_target_properties(dnnfuzz-conformance PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ${search_path})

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

add_program_test(ops_test ops conformance/named_case_test.cpp conformance/suite_test.cpp
  conformance/support_table_test.cpp standin/ops_test.cpp)
target_link_libraries(ops_test PRIVATE named_cases)
target_compile_definitions(ops_test PRIVATE DNNFUZZ_CONFORMANCE="$<TARGET_FILE:dnnfuzz-conformance>")


add_executable(evaluate_oracle conformance/onnx/evaluate_oracle.cpp)
target_link_libraries(evaluate_oracle PRIVATE reference)
target_precompile_headers(evaluate_oracle REUSE_FROM standard_headers)
add_test(NAME Oracles.AgreeWithOnnx COMMAND ${PROJECT_SOURCE_DIR}/ci/check-oracles $<TARGET_FILE:evaluate_oracle>)
set_tests_properties(Oracles.AgreeWithOnnx PROPERTIES LABELS ops)
