# Helpers that every layer's CMakeLists.txt uses.

include(GoogleTest)

# Compiles the sources of each folder as one unit, since most of a file's time goes to its headers
# and their templates. So the private names of a folder's files must differ.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
  endforeach()
endfunction()

# A program of GoogleTest's. Its own code takes longer to optimize than to run. But the linker takes
# its copy of every inline function, so a test that runs the product's code needs -O1.
function(add_test_program name label optimization)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES UNITY_BUILD_BATCH_SIZE 18)
  target_compile_options(${name} PRIVATE ${optimization})
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES LABELS ${label})
endfunction()

# One library for the sources in the given folders, and one test program for the *_test.cpp there.
function(add_layer name)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(tests ${sources})
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
  list(FILTER tests INCLUDE REGEX "_test\\.cpp$")
  add_library(${name} STATIC ${sources})
  compile_by_folder(${name})
  if(BUILD_TESTING)
    add_test_program(${name}_test unit -O1 ${tests})
    target_link_libraries(${name}_test PRIVATE ${name})
  endif()
endfunction()

# Writes generated/OUTPUT: a {"name", "text"} row for each file, so the program needs no data folder.
function(embed_files output pattern)
  file(GLOB paths CONFIGURE_DEPENDS ${pattern})
  set(rows "")
  foreach(path ${paths})
    get_filename_component(name ${path} NAME_WE)
    file(READ ${path} text)
    string(APPEND rows "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${output} CONTENT "@rows@" @ONLY)
endfunction()

# Writes generated/OUTPUT: an ENUMERATOR(name) row for each enumerator in the headers, so that
# repros spell out names which we never retype.
function(list_enumerators output)
  set(rows "")
  foreach(header ${ARGN})
    file(STRINGS ${header} lines REGEX "CUDNN_[A-Za-z0-9_]+( +CUDNN_DEPRECATED_ENUM)? += [0-9]")
    string(REGEX MATCHALL "CUDNN_[A-Za-z0-9_]+( +CUDNN_DEPRECATED_ENUM)? += [0-9]" items "${lines}")
    foreach(item ${items})
      string(REGEX MATCH "^[A-Za-z0-9_]+" name "${item}")
      string(APPEND rows "ENUMERATOR(${name})\n")
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${output} CONTENT "@rows@" @ONLY)
endfunction()
