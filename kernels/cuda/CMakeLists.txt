# The same sources make two libraries: pf_kernels_cuda for GPUs, and pf_kernels_stand_in for the tests' emulator.
file(GLOB kernels CONFIGURE_DEPENDS *.cu)
# These must round as the reference kernels do, since that decides ties and which pixel or box is taken.
set(unfused boxes.cu map.cu nms.cu proposals.cu quantize.cu resample.cu)

# The calls to cuBLASLt and cuDNN, which have no device code.
function(pf_library_calls target)
    add_library(${target} OBJECT cublaslt.cpp cudnn.cpp)
    target_link_libraries(${target} PRIVATE pf_kernels_reference)
    target_compile_options(${target} PRIVATE -fno-exceptions)
    foreach(library IN LISTS PF_NVIDIA_LIBRARIES)
        target_compile_definitions(${target} PRIVATE PFG_HAS_${library})
        target_include_directories(${target} SYSTEM PRIVATE ${${library}_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
    endforeach()
endfunction()

if(PF_STAND_IN)
    pf_library_calls(pf_stand_in_library_calls)
    target_compile_definitions(pf_stand_in_library_calls PRIVATE PFG_MOCK_LIBRARY="libstand_in_driver.so")
    pf_emulated_library(pf_kernels_stand_in ${kernels})
    target_sources(pf_kernels_stand_in PRIVATE $<TARGET_OBJECTS:pf_stand_in_library_calls>)
endif()

if(NOT PF_HAS_CUDA)
    return()
endif()
pf_library_calls(pf_library_calls)
add_library(pf_kernels_cuda STATIC ${kernels} $<TARGET_OBJECTS:pf_library_calls>)
target_compile_options(pf_kernels_cuda PRIVATE --extended-lambda --expt-relaxed-constexpr $<$<BOOL:${PF_WERROR}>:-Werror=all-warnings>)
target_link_libraries(pf_kernels_cuda PUBLIC pf_kernels_reference CUDA::cudart_static stdc++ ${CMAKE_DL_LIBS})
set_target_properties(pf_kernels_cuda PROPERTIES OUTPUT_NAME passforge_kernels_cuda)
set_source_files_properties(${unfused} PROPERTIES COMPILE_OPTIONS -fmad=false)
pf_export(pf_kernels_cuda kernels_cuda EXPORT Cuda ARCHIVE DESTINATION lib COMPONENT cuda)
install(EXPORT PassforgeCuda NAMESPACE Passforge:: FILE PassforgeCudaTargets.cmake DESTINATION lib/cmake/Passforge
        COMPONENT cuda)
