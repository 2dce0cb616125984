file(GLOB sources CONFIGURE_DEPENDS *.c ../../common/*.c)
add_library(pf_kernels_reference STATIC ${sources})
target_include_directories(pf_kernels_reference PUBLIC ${kernel_headers})
# These define each op's meaning, so they must round alike on every CPU.
target_compile_options(pf_kernels_reference PRIVATE -ffp-contract=off)
target_link_libraries(pf_kernels_reference PUBLIC m)
set_target_properties(pf_kernels_reference PROPERTIES OUTPUT_NAME passforge_kernels_reference)
pf_export(pf_kernels_reference kernels_reference ARCHIVE DESTINATION lib)
