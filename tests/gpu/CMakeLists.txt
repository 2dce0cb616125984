# Each test runs on the mock GPU, and again on a GPU if there is one.
function(pf_gpu_test name program)
    set(repeatable PASSFORGE_CUDA_TUNE=0)
    add_test(NAME stand_in.${name} COMMAND ${program} ${ARGN})
    set_tests_properties(stand_in.${name} PROPERTIES ENVIRONMENT
                         "PASSFORGE_TEST_DEVICE=stand_in;PASSFORGE_PLUGIN_PATH=${STAND_IN_FOLDER};${repeatable}")
    if(PF_HAS_CUDA)
        add_test(NAME gpu.${name} COMMAND ${program} ${ARGN})
        set_tests_properties(gpu.${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
                             "PASSFORGE_TEST_DEVICE=cuda;${repeatable}")
    endif()
endfunction()

if(NOT PF_STAND_IN)
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS stand_in/*.c)
add_library(stand_in_driver SHARED ${sources})
target_include_directories(stand_in_driver PUBLIC ${PROJECT_SOURCE_DIR}/host)
target_link_libraries(stand_in_driver PUBLIC pf_sdk)
set_target_properties(stand_in_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${STAND_IN_FOLDER})

add_executable(test_refusals refusals.c)
target_link_libraries(test_refusals PRIVATE test_support stand_in_driver)
add_test(NAME stand_in.refusals COMMAND test_refusals)

add_library(test_on_device STATIC on_device.c ../tuned/random_graph.c)
target_compile_definitions(test_on_device PUBLIC STAND_IN_FOLDER="${STAND_IN_FOLDER}" HAS_CUDA=$<BOOL:${PF_HAS_CUDA}>)
target_link_libraries(test_on_device PUBLIC test_support ${CMAKE_DL_LIBS})
foreach(name kernels runtime cases)
    add_executable(test_gpu_${name} ${name}.c)
    target_link_libraries(test_gpu_${name} PRIVATE test_on_device)
    pf_gpu_test(${name} test_gpu_${name})
endforeach()
pf_gpu_test(random_graphs test_tuned_path)

if(PF_HAS_CUDA)
    add_executable(test_toolkit toolkit.c)
    target_include_directories(test_toolkit PRIVATE ${PROJECT_SOURCE_DIR}/host)
    target_link_libraries(test_toolkit PRIVATE test_support pf_kernels_cuda)
    add_test(NAME toolkit COMMAND test_toolkit)
    set_tests_properties(toolkit PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT LD_LIBRARY_PATH=${CUDAToolkit_LIBRARY_DIR})
endif()
