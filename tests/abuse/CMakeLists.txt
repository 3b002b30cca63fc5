# The C API under bad arguments, failing drivers, failing allocations, forks, exits and long mixed work.
if(NOT TARGET gpucore)
  return()
endif()

# The list of calls comes from the headers, so a new function is abused from the day it is declared.
set(calls "")
foreach(header IN LISTS public_headers)
  file(READ ${header} text)
  string(REGEX REPLACE "[ \n]+" " " text "${text}")
  string(REGEX MATCHALL "GPUCORE_API gpucore_error\\* [^)]+" declarations "${text}")
  foreach(declaration IN LISTS declarations)
    string(REGEX REPLACE ".* (gpucore_[a-z_]+)\\( ?(.*)" "API_CALL(\\1, \"\\2\")\n" line "${declaration}")
    string(APPEND calls "${line}")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT api_calls.inc CONTENT "${calls}")

add_library(gpucore_api_calls STATIC calls/api_call.cpp calls/call_sequence.cpp calls/choices.cpp calls/stage.cpp)
target_include_directories(gpucore_api_calls PUBLIC ${PROJECT_SOURCE_DIR} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(gpucore_api_calls PRIVATE -O0)
target_link_libraries(gpucore_api_calls PUBLIC gpucore)

gpucore_add_test(test_abuse ${CMAKE_CURRENT_SOURCE_DIR} gpucore_api_calls gpucore_test_fixture)
# The library must use the program's operator new, which fails on request.
set_target_properties(test_abuse PROPERTIES ENABLE_EXPORTS ON)
