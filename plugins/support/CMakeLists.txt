# Code that several plugins share. It is no plugin itself, and uses only the SDK and the kernels.
file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(FILTER sources EXCLUDE REGEX "/support/gpu/[^/]*$") # pf_gpu_plugin adds those
add_library(pf_support STATIC ${sources})
target_include_directories(pf_support PUBLIC ..)
target_link_libraries(pf_support PUBLIC pf_sdk pf_kernels_reference m)
