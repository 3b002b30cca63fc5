# The Python package alone, for another interpreter, on a library that is already built.
cmake_minimum_required(VERSION 3.22)
project(gpucore_extension LANGUAGES CXX)

cmake_path(SET gpucore_SOURCE_DIR NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)
include(${gpucore_SOURCE_DIR}/cmake/flags.cmake)

add_library(gpucore SHARED IMPORTED)
set_target_properties(gpucore PROPERTIES IMPORTED_LOCATION ${GPUCORE_LIBRARY}
                                         INTERFACE_INCLUDE_DIRECTORIES ${gpucore_SOURCE_DIR}/capi/include)
add_subdirectory(${gpucore_SOURCE_DIR}/bindings/python bindings)
