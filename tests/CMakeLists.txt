find_package(GTest REQUIRED)

# As in a layer of the core, the files of one program must then give different names to what they define.
set(CMAKE_UNITY_BUILD ${GPUCORE_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Most of a test file's compile time would go into these headers. Only a program's flags suit other programs.
file(CONFIGURE OUTPUT no_tests.cpp CONTENT "")
add_executable(test_headers ${CMAKE_CURRENT_BINARY_DIR}/no_tests.cpp)
target_compile_options(test_headers PRIVATE -O0)
target_link_libraries(test_headers PRIVATE GTest::gtest_main Threads::Threads)
target_precompile_headers(test_headers PRIVATE <gtest/gtest.h> <algorithm> <chrono> <cmath> <filesystem> <fstream>
                                               <functional> <mutex> <random> <span> <thread>)

# gpucore_add_test(<name> <folder> <libraries>...): one GoogleTest program from a folder's sources.
function(gpucore_add_test name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${name} ${sources})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${name} PRIVATE GPUCORE_TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")
  target_compile_options(${name} PRIVATE -O0) # Optimising test bodies only slows the build.
  target_precompile_headers(${name} REUSE_FROM test_headers)
  target_link_libraries(${name} PRIVATE ${ARGN} GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

# tests/core/<layer> tests one layer from inside. Every other suite brings its own CMakeLists.txt.
foreach(layer IN LISTS GPUCORE_LAYERS)
  gpucore_add_test(test_${layer} core/${layer} gpucore_${layer})
endforeach()
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
