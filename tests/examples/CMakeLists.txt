# The C examples that check their own results. Each is skipped without its library, or without a GPU.
foreach(name cublas nccl)
  if(TARGET example_${name})
    add_test(NAME example_${name} COMMAND example_${name})
  else()
    add_test(NAME example_${name} COMMAND sh -c "echo This example was not built.; exit 77")
  endif()
  set_tests_properties(example_${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
