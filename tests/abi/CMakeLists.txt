gpucore_add_test(test_abi . gpucore::gpucore)

file(GLOB clients CONFIGURE_DEPENDS v*/client.c)
foreach(client IN LISTS clients)
  get_filename_component(folder ${client} DIRECTORY)
  get_filename_component(version ${folder} NAME)
  add_executable(client_${version} ${client})
  target_link_libraries(client_${version} PRIVATE gpucore::gpucore)
  set_target_properties(client_${version} PROPERTIES LINKER_LANGUAGE CXX) # For the sanitizers' C++ parts.
  add_test(NAME client_${version} COMMAND client_${version} ${folder})
endforeach()
