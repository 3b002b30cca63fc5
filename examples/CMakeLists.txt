function(gpucore_add_example name)
  add_executable(example_${name} c/${name}.c)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_compile_definitions(example_${name} PRIVATE EXAMPLES_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(example_${name} PRIVATE gpucore::gpucore ${ARGN})
endfunction()

gpucore_add_example(entropy m)

find_package(CUDAToolkit QUIET)
if(NOT CUDAToolkit_FOUND)
  return()
endif()

# Either library may come with the toolkit, from the system, or from NVIDIA's pip packages.
find_package(Python QUIET COMPONENTS Interpreter)
set(roots ${CUDAToolkit_TARGET_DIR} ${Python_SITEARCH}/nvidia/cu${CUDAToolkit_VERSION_MAJOR}
          ${Python_SITEARCH}/nvidia/cublas ${Python_SITEARCH}/nvidia/nccl)

function(gpucore_add_library_example name header soname)
  find_path(${name}_include_dir ${header} HINTS ${roots} PATH_SUFFIXES include)
  find_library(${name}_library NAMES ${name} ${soname} HINTS ${roots} PATH_SUFFIXES lib64 lib)
  if(${name}_include_dir AND ${name}_library)
    gpucore_add_example(${name} ${${name}_library})
    target_include_directories(example_${name} SYSTEM PRIVATE ${${name}_include_dir} ${CUDAToolkit_INCLUDE_DIRS})
  endif()
endfunction()

gpucore_add_library_example(cublas cublas_v2.h libcublas.so.${CUDAToolkit_VERSION_MAJOR})
gpucore_add_library_example(nccl nccl.h libnccl.so.2)
