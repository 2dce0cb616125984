cmake_minimum_required(VERSION 3.20)
project(xnnpack C)

find_package(Passforge REQUIRED)
find_library(XNNPACK_LIBRARY XNNPACK REQUIRED)
find_library(PTHREADPOOL_LIBRARY pthreadpool REQUIRED)

passforge_add_plugin(xnnpack device.c ops.c)
target_compile_options(xnnpack PRIVATE -O2)
target_link_libraries(xnnpack PRIVATE Passforge::kit ${XNNPACK_LIBRARY} ${PTHREADPOOL_LIBRARY})
