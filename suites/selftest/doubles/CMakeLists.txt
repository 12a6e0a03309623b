set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin)

# What it does not define, the loader finds in the real cuDNN that it is linked with.
file(GLOB sources CONFIGURE_DEPENDS standin/*.cpp)
add_library(dnnfuzz_standin SHARED ${sources})
target_link_libraries(dnnfuzz_standin PRIVATE reference onednn nvidia_headers ${CUDNN_LIBRARY})
compile_by_folder(dnnfuzz_standin)
# It defines what CUDA's headers define in the other files.
set_property(SOURCE standin/modules.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
target_link_options(dnnfuzz_standin PRIVATE -Wl,--as-needed -Wl,--exclude-libs,ALL)

add_library(dnnfuzz_regressed SHARED regressed.cpp)
target_link_libraries(dnnfuzz_regressed PRIVATE nvidia_headers dnnfuzz_standin)
target_link_options(dnnfuzz_regressed PRIVATE -Wl,--no-as-needed)

add_library(nvml_double SHARED nvml.cpp)
set_target_properties(nvml_double PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin/nvml)

add_executable(logged_calls logged_calls.cpp)
target_link_libraries(logged_calls PRIVATE suites)
