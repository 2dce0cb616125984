# Only g++ reports every load and store, and its reports cannot be had beside a sanitizer's.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT PF_SANITIZE)
    set(EMULATOR_INSTRUMENTED 1)
else()
    set(EMULATOR_INSTRUMENTED 0)
endif()

# A static library of CUDA sources, compiled as C++ for the emulator.
function(pf_emulated_library target)
    # A source has one language, so the C++ compiler is given files that only include these.
    foreach(source IN LISTS ARGN)
        get_filename_component(name ${source} NAME_WE)
        file(CONFIGURE OUTPUT ${name}.cpp CONTENT "#include <cuda_runtime.h>\n#include \"${source}\"\n")
        list(APPEND wrappers ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    endforeach()
    add_library(${target} STATIC ${wrappers} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/shared_memory.cpp)
    target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/include)
    target_compile_definitions(${target} PRIVATE EMULATOR_INSTRUMENTED=${EMULATOR_INSTRUMENTED})
    target_compile_options(${target} PRIVATE -O1 -Wno-unknown-pragmas -fno-strict-aliasing -fno-exceptions
                           -fno-threadsafe-statics -ffp-contract=off)
    # Clang obeys #pragma unroll, and then takes minutes to instrument the tiles.
    target_compile_options(${target} PRIVATE
                           "$<$<CXX_COMPILER_ID:Clang>:SHELL:-mllvm -pragma-unroll-threshold=0 -Wno-pass-failed>")
    if(EMULATOR_INSTRUMENTED)
        target_compile_options(${target} PRIVATE -fsanitize=thread,alignment,bounds -fno-extern-tls-init
                               --param=tsan-instrument-func-entry-exit=0)
    endif()
    target_link_libraries(${target} PUBLIC pf_kernels_reference stand_in_driver)
endfunction()
