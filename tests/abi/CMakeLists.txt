gpucore_add_test(test_abi . gpucore::gpucore)

file(GLOB versions v1_*)
foreach(folder IN LISTS versions)
  get_filename_component(version ${folder} NAME)
  add_executable(client_${version} ${folder}/client.c)
  target_link_libraries(client_${version} PRIVATE gpucore::gpucore)
  set_target_properties(client_${version} PROPERTIES LINKER_LANGUAGE CXX) # For the sanitizers' C++ parts.
  add_test(NAME client_${version} COMMAND client_${version} ${folder})
endforeach()
