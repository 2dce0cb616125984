# The tuned CPU kernels: drivers compiled once, and the inner loops in simd/ once for each instruction set.

function(pf_configure_tuned target)
    get_filename_component(root "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../.." ABSOLUTE)
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${root}>)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
    if(PF_SANITIZE) # instrumenting optimised register tiles takes minutes
        target_compile_options(${target} PRIVATE -Og -DPFK_ROLLED)
        # A prefetch may be given any address, null included.
        target_compile_options(${target} PRIVATE -fno-sanitize=pointer-overflow)
    else()
        target_compile_options(${target} PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O3>)
    endif()
    # For Arm, GCC moves loads early and into pairs, for which a tile that fills the registers has no room.
    if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
        target_compile_options(${target} PRIVATE "$<$<C_COMPILER_ID:GNU>:-fno-schedule-insns;-fno-schedule-fusion>")
    endif()
endfunction()

# The object library pf_simd_NAME, which defines pfk_isa_NAME. Further arguments are compiler flags.
function(pf_add_simd_variant name lanes)
    set(sources attention.c depthwise.c elementwise.c gemm_microkernel.c move.c normalize.c sample.c search.c stem.c variant.c
                winograd.c)
    list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/simd/")
    add_library(pf_simd_${name} OBJECT ${sources})
    pf_configure_tuned(pf_simd_${name})
    target_compile_definitions(pf_simd_${name} PRIVATE PFK_VARIANT=${name} PFK_LANES=${lanes})
    target_compile_options(pf_simd_${name} PRIVATE -ffp-contract=fast ${ARGN})
    set_source_files_properties("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/simd/search.c" PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
endfunction()

# The object library pf_simd_NAME_bf16, which adds bfloat16 loops to that variant. Further arguments are compiler flags.
function(pf_add_bf16_loops name)
    set(folder "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/simd")
    add_library(pf_simd_${name}_bf16 OBJECT "${folder}/attention.c" "${folder}/bf16.c" "${folder}/gemm_microkernel.c")
    pf_configure_tuned(pf_simd_${name}_bf16)
    target_compile_definitions(pf_simd_${name}_bf16 PRIVATE PFK_VARIANT=${name} PFK_LANES=16 PFK_BF16)
    target_compile_options(pf_simd_${name}_bf16 PRIVATE -ffp-contract=fast ${ARGN})
    target_compile_definitions(pf_simd_${name} PRIVATE PFK_HAS_BF16)
endfunction()

add_library(pf_tuned_drivers OBJECT
    attention.c boxes.c chain.c compare.c conv.c convert.c copy.c cpu.c elementwise.c interpreter.c matmul.c move.c normalize.c
    planar_depthwise.c pool.c reduce.c resize.c viterbi.c
    internal/conv_depthwise.c internal/conv_direct.c internal/conv_gemm.c internal/conv_stem.c internal/conv_transposed.c
    internal/conv_transposed_depthwise.c
    internal/conv_winograd.c internal/gemm.c internal/pack.c internal/parallel.c internal/walk.c
    internal/winograd_filter.c)
pf_configure_tuned(pf_tuned_drivers)
set_target_properties(pf_tuned_drivers PROPERTIES C_VISIBILITY_PRESET default)
target_compile_options(pf_tuned_drivers PRIVATE -fno-semantic-interposition)
# Sample positions must round as they do in Paddle.
set_source_files_properties(resize.c PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

pf_add_simd_variant(baseline 4)
set(parts pf_tuned_drivers pf_simd_baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    pf_add_simd_variant(avx2 8 -mavx2 -mfma)
    pf_add_simd_variant(avx512 16 -mavx512f -mfma)
    pf_add_bf16_loops(avx512 -mavx512bf16 -mavx512bw -mfma)
    list(APPEND parts pf_simd_avx2 pf_simd_avx512 pf_simd_avx512_bf16)
    target_compile_definitions(pf_tuned_drivers PRIVATE PFK_X86_64)
endif()
include(int8.cmake)

# The bundled plugins share one copy. The kernels have no stable ABI, so a plugin that must outlive an upgrade of
# Passforge links the static library.
list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
add_library(pf_kernels_tuned STATIC ${parts})
add_library(pf_kernels_tuned_shared SHARED ${parts})
foreach(target pf_kernels_tuned pf_kernels_tuned_shared)
    target_include_directories(${target} INTERFACE ${kernel_headers})
    target_link_libraries(${target} PUBLIC m)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME passforge_kernels_tuned)
endforeach()
target_link_options(pf_kernels_tuned INTERFACE LINKER:--exclude-libs,libpassforge_kernels_tuned.a)
target_link_options(pf_kernels_tuned_shared PRIVATE LINKER:-Bsymbolic,-z,noseparate-code)
set_target_properties(pf_kernels_tuned_shared PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/passforge/.libs)
pf_set_runpath(pf_kernels_tuned_shared $ORIGIN)
pf_export(pf_kernels_tuned kernels_tuned ARCHIVE DESTINATION lib)
pf_export(pf_kernels_tuned_shared kernels_tuned_shared LIBRARY DESTINATION lib/passforge/.libs)
