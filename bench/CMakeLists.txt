# Benchmarks, built with -DPF_BENCH=ON. They need libdnnl-dev and libopenblas-dev; the product does not.

find_package(PkgConfig REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)
find_library(DNNL_LIBRARY dnnl REQUIRED)

add_executable(kernel_libraries kernel_libraries.c)
target_link_libraries(kernel_libraries PRIVATE
    pf_kernels_tuned PkgConfig::OPENBLAS ${DNNL_LIBRARY} OpenMP::OpenMP_C ${CMAKE_DL_LIBS})
