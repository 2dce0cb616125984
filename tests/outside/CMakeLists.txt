# What a stranger does, with nothing but the installed files.
if(PF_SANITIZE)
    return()
endif()
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/installed)
add_test(NAME outside.install COMMAND sh -c "rm -rf '${prefix}' && '${CMAKE_COMMAND}' --install '${PROJECT_BINARY_DIR}' --prefix '${prefix}'")
set_tests_properties(outside.install PROPERTIES FIXTURES_SETUP outside)

function(pf_outside_test name)
    add_test(NAME outside.${name} COMMAND ${ARGN})
    set_tests_properties(outside.${name} PROPERTIES FIXTURES_REQUIRED outside SKIP_RETURN_CODE 77 COST 20)
endfunction()

foreach(example rule_file c_pass cxx_pass fusion custom_op onednn xnnpack)
    pf_outside_test(${example} ${CMAKE_CURRENT_SOURCE_DIR}/example ${prefix} ${example})
endforeach()
foreach(guide onnx rules write_a_pass fuse_ops configure_a_pipeline add_a_device)
    pf_outside_test(${guide} ${CMAKE_CURRENT_SOURCE_DIR}/guide ${prefix} ${PROJECT_SOURCE_DIR}/docs/${guide}.md)
endforeach()
foreach(kind pass lowering device subgraph)
    pf_outside_test(new_${kind} ${CMAKE_CURRENT_SOURCE_DIR}/new_plugin ${prefix} ${kind})
endforeach()
pf_outside_test(bundled ${CMAKE_CURRENT_SOURCE_DIR}/bundled ${prefix})
pf_outside_test(opencl ${CMAKE_CURRENT_SOURCE_DIR}/example ${prefix} opencl)
pf_outside_test(tree ${CMAKE_CURRENT_SOURCE_DIR}/tree ${prefix})
pf_outside_test(runpaths ${CMAKE_CURRENT_SOURCE_DIR}/runpaths ${PROJECT_BINARY_DIR}) # the installed tree is inside
pf_outside_test(packages ${CMAKE_CURRENT_SOURCE_DIR}/packages ${PROJECT_BINARY_DIR})

set(with_python ${CMAKE_CURRENT_SOURCE_DIR}/with-python ${prefix})
pf_outside_test(embed ${with_python} ${CMAKE_CURRENT_SOURCE_DIR}/guide ${prefix} ${PROJECT_SOURCE_DIR}/docs/embed.md)
pf_outside_test(surgery_guide ${with_python} ${CMAKE_CURRENT_SOURCE_DIR}/guide ${prefix} ${PROJECT_SOURCE_DIR}/docs/surgery.md)
pf_outside_test(python_guide ${with_python} ${CMAKE_CURRENT_SOURCE_DIR}/guide ${prefix}
                ${PROJECT_SOURCE_DIR}/docs/python_passes.md)
pf_outside_test(python_pass ${with_python} ${CMAKE_CURRENT_SOURCE_DIR}/example ${prefix} python_pass)
foreach(suite dlpack links module python_passes schemas surgery)
    pf_outside_test(${suite} ${with_python} python3 -m pytest -q -p no:cacheprovider
                    ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py)
endforeach()
set_tests_properties(outside.embed outside.python_guide outside.python_pass outside.module outside.python_passes
                     outside.surgery_guide outside.surgery outside.links outside.schemas outside.dlpack PROPERTIES LABELS python)
set_tests_properties(outside.dlpack PROPERTIES ENVIRONMENT STAND_IN=${STAND_IN_FOLDER})

set(with_ocr ${PROJECT_SOURCE_DIR}/tests/deploy/run ${prefix})
pf_outside_test(deploy ${with_ocr} python3 -m pytest -q -rs -p no:cacheprovider ${PROJECT_SOURCE_DIR}/tests/deploy)
pf_outside_test(deploy_guide ${with_ocr} ${CMAKE_CURRENT_SOURCE_DIR}/guide ${prefix} ${PROJECT_SOURCE_DIR}/docs/deploy.md)
set_tests_properties(outside.deploy outside.deploy_guide PROPERTIES LABELS python)
