cmake_minimum_required(VERSION 3.20)
project(gap C)

find_package(Passforge REQUIRED)
passforge_add_plugin(gap gap.c)

# A plugin of its own, so that the op works without CUDA.
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
    add_subdirectory(cuda)
else()
    message(NOTICE "nvcc was not found, so gap will run only on the CPU.")
endif()
