# Holds gpucore's own declarations of CUDA's ABI, and its behaviour, against NVIDIA's headers and runtime.
find_package(CUDAToolkit 12.5 QUIET)
if(NOT CUDAToolkit_FOUND)
  message(STATUS "Leaving out test_toolkit, which needs the CUDA Toolkit 12.5 or later")
  return()
endif()
gpucore_add_test(test_toolkit ${CMAKE_CURRENT_SOURCE_DIR} gpucore_test_fixture CUDA::cudart_static)
