cmake_minimum_required(VERSION 3.20)
project(onednn C CXX)

find_package(Passforge REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_library(DNNL_LIBRARY dnnl REQUIRED)
find_path(DNNL_INCLUDE_DIR dnnl.hpp REQUIRED)

passforge_add_plugin(onednn device.c claim.c conv.cpp)
target_compile_features(onednn PRIVATE cxx_std_17)
target_include_directories(onednn SYSTEM PRIVATE ${DNNL_INCLUDE_DIR})
# OpenMP's threads outlive a session, so their code is not to be unloaded.
target_link_libraries(onednn PRIVATE ${DNNL_LIBRARY} OpenMP::OpenMP_CXX -Wl,-z,nodelete)
