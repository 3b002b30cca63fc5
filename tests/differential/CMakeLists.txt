# Holds the CPU device against a GPU, or against what a GPU once gave.
gpucore_add_test(test_differential ${CMAKE_CURRENT_SOURCE_DIR} gpucore_test_fixture)
