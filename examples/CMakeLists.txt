add_executable(entropy c/entropy.c)
target_compile_definitions(entropy PRIVATE EXAMPLES_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(entropy PRIVATE gpucore::gpucore m)
