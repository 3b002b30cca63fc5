# One suite for every kind of device, written against the public header alone.
add_library(gpucore_test_fixture STATIC fixture/child.cpp fixture/main.cpp fixture/mixed_work.cpp fixture/rig.cpp)
target_include_directories(gpucore_test_fixture PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(gpucore_test_fixture PUBLIC GPUCORE_SANITIZE="${GPUCORE_SANITIZE}")
target_compile_options(gpucore_test_fixture PRIVATE -O1)
target_link_libraries(gpucore_test_fixture PUBLIC gpucore GTest::gtest Threads::Threads ${CMAKE_DL_LIBS})

gpucore_add_test(test_api ${CMAKE_CURRENT_SOURCE_DIR} gpucore_test_fixture)

add_executable(unloading_client unloading_client.c)
target_include_directories(unloading_client PRIVATE ${PROJECT_SOURCE_DIR}/capi/include)
target_link_libraries(unloading_client PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(unloading_client PROPERTIES LINKER_LANGUAGE CXX) # For a sanitizer's C++ runtime.
add_dependencies(test_api unloading_client)
