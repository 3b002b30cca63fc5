# A user's project, which knows gpucore only as an installed package.
cmake_minimum_required(VERSION 3.22)
project(client C)

find_package(gpucore 1.0 REQUIRED)
add_executable(client client.c)
target_link_libraries(client PRIVATE gpucore::gpucore)
