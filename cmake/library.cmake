# libgpucore.so: the C API over the layers of core/, and how it is installed.

file(GLOB capi_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/capi/*.cpp)
include(GNUInstallDirs)

# Hidden visibility is not enough: templates from the standard library would still be exported.
set(version_script ${PROJECT_BINARY_DIR}/gpucore.map)
configure_file(${CMAKE_CURRENT_LIST_DIR}/gpucore.map.in ${version_script} @ONLY)

add_library(gpucore SHARED ${capi_sources})
add_library(gpucore::gpucore ALIAS gpucore)
target_include_directories(gpucore
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/capi/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gpucore PRIVATE ${layers_below})
# nodelete keeps the code mapped after dlclose, as the library's threads and the driver's callbacks outlive it.
target_link_options(gpucore PRIVATE LINKER:--version-script=${version_script} LINKER:-z,nodelete)
set_target_properties(gpucore PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${version_script})

option(GPUCORE_UNITY "Compile each layer and each test program as one unit, which is quicker on few cores" OFF)
if(GPUCORE_UNITY)
  set_target_properties(gpucore ${layers_below} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()

# A wheel carries the library inside the Python package, and nothing else of this.
if(SKBUILD)
  return()
endif()

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gpucore)
install(TARGETS gpucore EXPORT gpucore LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/capi/include/gpucore DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT gpucore NAMESPACE gpucore:: FILE gpucoreConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/gpucoreConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/gpucoreConfigVersion.cmake DESTINATION ${package_dir})

# The pkg-config file finds the rest from its own place, so the installed tree can be moved.
file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/gpucore.pc.in ${PROJECT_BINARY_DIR}/gpucore.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gpucore.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
