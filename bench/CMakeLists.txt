add_executable(stream stream.c)
target_link_libraries(stream PRIVATE passforge)

if(PF_HAS_CUDA)
    add_executable(gpu_bandwidth gpu_bandwidth.c)
    target_link_libraries(gpu_bandwidth PRIVATE pf_kernels_cuda)
endif()

# The others are built with -DPF_BENCH=ON.
if(NOT PF_BENCH)
    return()
endif()

add_executable(long_graph long_graph.c)
target_link_libraries(long_graph PRIVATE passforge pf_sdk)

# This one needs libdnnl-dev and libopenblas-dev; the product does not.
find_package(PkgConfig REQUIRED)
find_package(OpenMP COMPONENTS C)
pkg_check_modules(OPENBLAS IMPORTED_TARGET openblas)
find_library(DNNL_LIBRARY dnnl)
if(DNNL_LIBRARY)
    include(CheckLibraryExists)
    check_library_exists(${DNNL_LIBRARY} dnnl_convolution_forward_desc_init "" HAS_ONEDNN_2)
endif()
if(OpenMP_FOUND AND OPENBLAS_FOUND AND HAS_ONEDNN_2)
    add_executable(kernel_libraries kernel_libraries.c fma_peak.c)
    set_source_files_properties(fma_peak.c PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast")
    target_link_libraries(kernel_libraries PRIVATE
        pf_kernels_tuned PkgConfig::OPENBLAS ${DNNL_LIBRARY} OpenMP::OpenMP_C ${CMAKE_DL_LIBS})
else()
    message(STATUS "kernel_libraries is left out: it needs OpenMP, OpenBLAS and oneDNN 2")
endif()
