cmake_minimum_required(VERSION 3.20)
project(Passforge VERSION 0.1.0 LANGUAGES C DESCRIPTION "Cleans, converts, checks and runs PaddlePaddle models")

option(PF_TESTS "Build the tests" ON)
option(PF_BENCH "Build the benchmarks that need oneDNN and OpenBLAS" OFF)
option(PF_CUDA "Build the GPU plugins, if the CUDA Toolkit is found" ON)
set(PF_SANITIZE "" CACHE STRING "A sanitizer to build with: address, which brings UBSan too, or thread")
option(PF_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)

include(cmake/cuda.cmake)

add_compile_definitions(_GNU_SOURCE)
set(warnings -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${PF_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${warnings}>" $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>)

include(cmake/sanitizers.cmake)
include(cmake/dependencies.cmake)

# An installed binary has one RUNPATH, in the build folder too. To change it on installing, CMake would pad it with
# empty entries, and each of those loads libraries from the current folder.
function(pf_set_runpath target path)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH ${path} BUILD_WITH_INSTALL_RPATH ON
                                               INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

add_subdirectory(sdk)
add_subdirectory(host)
add_subdirectory(kernels)
add_subdirectory(plugins)
add_subdirectory(python)
if(PF_TESTS)
    pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)
    enable_testing()
    add_subdirectory(tests)
endif()
add_subdirectory(bench)
add_subdirectory(packaging)
