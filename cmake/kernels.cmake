# Embeds kernels/: the headers and the built-in kernels as source, and the kernels as a fatbin where there is an nvcc.
set(GPUCORE_CUDA_ARCHITECTURES "80;90" CACHE STRING
    "GPUs for the embedded fatbin, such as 80;90. The last also goes in as PTX. Empty or OFF: no fatbin")

file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*.cu kernels/*.cuh kernels/*.hpp)
file(GLOB_RECURSE embedded_files CONFIGURE_DEPENDS kernels/*)
file(GLOB_RECURSE embedders core/embedded.cpp)

# A compiler cache does not see what .incbin reads, so the files' hash goes on the command line.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${embedded_files})
set(kernels_hash "${GPUCORE_CUDA_ARCHITECTURES}")
foreach(source IN LISTS embedded_files)
  file(SHA256 ${source} source_hash)
  string(SHA256 kernels_hash "${kernels_hash}${source_hash}")
endforeach()
set_source_files_properties(${embedders} PROPERTIES OBJECT_DEPENDS "${embedded_files}" COMPILE_OPTIONS -fno-lto
                                                    COMPILE_DEFINITIONS GPUCORE_KERNELS_HASH=${kernels_hash})

if(GPUCORE_CUDA_ARCHITECTURES)
  find_program(GPUCORE_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(GPUCORE_CUDA_ARCHITECTURES AND GPUCORE_NVCC)
  set(nvcc_options -std=c++17 -fatbin)
  foreach(architecture IN LISTS GPUCORE_CUDA_ARCHITECTURES)
    list(APPEND nvcc_options -gencode=arch=compute_${architecture},code=sm_${architecture})
  endforeach()
  list(GET GPUCORE_CUDA_ARCHITECTURES -1 newest)
  list(APPEND nvcc_options -gencode=arch=compute_${newest},code=compute_${newest})

  # An nvcc that is too old, or that rejects the host's compiler, must not stop the build.
  if(NOT GPUCORE_NVCC_TRIED STREQUAL "${GPUCORE_NVCC};${nvcc_options}")
    file(WRITE ${PROJECT_BINARY_DIR}/nvcc_probe.cu "__global__ void probe() {}\n")
    execute_process(COMMAND ${GPUCORE_NVCC} ${nvcc_options} nvcc_probe.cu WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
                    RESULT_VARIABLE status ERROR_VARIABLE complaint OUTPUT_QUIET)
    set(GPUCORE_NVCC_TRIED "${GPUCORE_NVCC};${nvcc_options}" CACHE INTERNAL "")
    set(GPUCORE_NVCC_STATUS "${status}" CACHE INTERNAL "")
    if(NOT status EQUAL 0)
      message(WARNING "${GPUCORE_NVCC} does not work here, so copies of strided arrays will need NVRTC:\n${complaint}")
    endif()
  endif()
  if(GPUCORE_NVCC_STATUS EQUAL 0)
    set(fatbin ${PROJECT_BINARY_DIR}/kernels.fatbin)
    add_custom_command(OUTPUT ${fatbin} DEPENDS ${kernel_sources} VERBATIM
                       COMMAND ${GPUCORE_NVCC} ${nvcc_options} ${PROJECT_SOURCE_DIR}/kernels/entries.cu -o ${fatbin}
                       COMMENT "Building the kernels' fatbin")
    set_property(SOURCE core/copy/strided/embedded.cpp APPEND PROPERTY OBJECT_DEPENDS ${fatbin})
    set_property(SOURCE core/copy/strided/embedded.cpp APPEND PROPERTY COMPILE_DEFINITIONS GPUCORE_FATBIN="${fatbin}")
  endif()
endif()
