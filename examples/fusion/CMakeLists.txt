cmake_minimum_required(VERSION 3.20)
project(fuse_gate C)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Passforge REQUIRED)
passforge_add_plugin(fuse_gate fuse_gate.c)
target_link_libraries(fuse_gate PRIVATE Passforge::kit)
