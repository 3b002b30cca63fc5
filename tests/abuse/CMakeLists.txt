# The C API under bad arguments, failing drivers, failing allocations, forks, exits and long mixed work.
add_library(gpucore_api_calls STATIC calls/api_call.cpp calls/call_sequence.cpp calls/choices.cpp calls/stage.cpp)
target_include_directories(gpucore_api_calls PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(gpucore_api_calls PRIVATE -O0)
target_link_libraries(gpucore_api_calls PUBLIC gpucore)

gpucore_add_test(test_abuse ${CMAKE_CURRENT_SOURCE_DIR} gpucore_api_calls gpucore_test_fixture)
# The library must use the program's operator new, which fails on request.
set_target_properties(test_abuse PROPERTIES ENABLE_EXPORTS ON)
if(GPUCORE_SANITIZE STREQUAL thread)
  set_target_properties(test_abuse PROPERTIES LINKER_LANGUAGE C) # For C++, Clang would link an operator new of its own.
endif()
set_tests_properties(test_abuse PROPERTIES COST 1000) # It is the longest, so CTest should start it first.
