# A host finds the bundled plugins beside its own code, and they may be half built. So the tool has a copy of the
# host, where there are none.
add_executable(complete_manifest complete_manifest.c)
target_include_directories(complete_manifest PRIVATE ..)
target_link_libraries(complete_manifest PRIVATE pf_host_objects)
set_target_properties(complete_manifest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/passforge)
pf_set_runpath(complete_manifest $ORIGIN/../../lib/passforge/.libs)
pf_export(complete_manifest complete_manifest RUNTIME DESTINATION libexec/passforge)
