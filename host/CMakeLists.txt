file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(FILTER sources EXCLUDE REGEX "cli/main\\.c$")

# Objects apart from the library, so that unit tests can reach what it does not export.
add_library(pf_host_objects OBJECT ${sources})
target_include_directories(pf_host_objects PUBLIC .)
target_compile_definitions(pf_host_objects PRIVATE PF_VERSION="${PROJECT_VERSION}")
target_link_libraries(pf_host_objects PUBLIC pf_sdk PkgConfig::JANSSON Threads::Threads ${CMAKE_DL_LIBS} m)

add_library(passforge SHARED)
target_link_libraries(passforge PRIVATE pf_host_objects PUBLIC pf_sdk)
set_target_properties(passforge PROPERTIES SOVERSION 1)
pf_set_runpath(passforge $ORIGIN/passforge/.libs)

add_executable(passforge_command cli/main.c)
target_link_libraries(passforge_command PRIVATE passforge)
set_target_properties(passforge_command PROPERTIES OUTPUT_NAME passforge)
pf_set_runpath(passforge_command $ORIGIN/../lib)

pf_export(passforge passforge LIBRARY DESTINATION lib)
pf_export(passforge_command command RUNTIME DESTINATION bin)
