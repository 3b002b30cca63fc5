# Native contenders, which the groups load as lib/libbench_<name>.so.
function(gpucore_add_contender source)
  get_filename_component(name ${source} NAME_WE)
  add_library(bench_${name} MODULE ${source})
  target_link_libraries(bench_${name} PRIVATE ${ARGN})
  set_target_properties(bench_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

gpucore_add_contender(native/api.cpp gpucore::gpucore Threads::Threads)

find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cuda_driver)
  gpucore_add_contender(native/driver.cpp CUDA::cuda_driver)
  # The toolkit's stub is only for linking: the driver that runs must be the system's.
  set_target_properties(bench_driver PROPERTIES SKIP_BUILD_RPATH ON)
endif()
if(TARGET CUDA::nvrtc)
  gpucore_add_contender(native/nvrtc.cpp ${CUDA_nvrtc_LIBRARY})
  target_include_directories(bench_nvrtc SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()

# Plain scalar loops, to hold the CPU device against.
file(GLOB loops CONFIGURE_DEPENDS native/*.c)
foreach(loop IN LISTS loops)
  gpucore_add_contender(${loop})
  set_source_files_properties(${loop} PROPERTIES COMPILE_OPTIONS "-O2;-fno-tree-vectorize")
endforeach()
