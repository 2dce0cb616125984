set(kernel_headers $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:include/passforge/kernels>)
install(DIRECTORY . DESTINATION include/passforge/kernels FILES_MATCHING PATTERN *.h PATTERN simd EXCLUDE
        REGEX /cuda/internal EXCLUDE)

add_subdirectory(cpu/reference)
add_subdirectory(cpu/tuned)
add_subdirectory(cuda)
