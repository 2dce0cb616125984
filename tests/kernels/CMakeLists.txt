# The tuned kernels against plain loops, once for each instruction set.

# AVX-512's tiles and tails in portable code, so that their logic is tested on every processor.
pf_add_simd_variant(portable16 16 -Og -DPFK_ROLLED -Wno-psabi)
pf_add_bf16_loops(portable16 -Og -DPFK_ROLLED -Wno-psabi)
pf_add_int8_variant(portable16 portable16 16 4 -Og -DPFK_ROLLED -Wno-psabi)

find_package(Threads REQUIRED)
add_executable(test_tuned_kernels
    main.c harness.c test_chain.c test_conv.c test_cpu.c test_elementwise.c test_interpreter.c test_matmul.c test_move.c test_normalize.c
    test_pool.c test_resize.c test_attention.c test_bf16.c test_int8.c test_decoders.c)
target_link_libraries(test_tuned_kernels PRIVATE
    pf_kernels_reference pf_kernels_tuned pf_simd_portable16 pf_simd_portable16_bf16 pf_int8_portable16 PkgConfig::CHECK Threads::Threads)
target_compile_definitions(test_tuned_kernels PRIVATE IS_EMULATED=$<BOOL:${CMAKE_CROSSCOMPILING}>)

foreach(isa baseline avx2 avx512 portable16)
    add_test(NAME kernels.${isa} COMMAND test_tuned_kernels ${isa})
    set_tests_properties(kernels.${isa} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
