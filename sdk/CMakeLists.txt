# The headers, and the files by which other projects find them.
add_library(pf_sdk INTERFACE)
target_include_directories(pf_sdk INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                            $<INSTALL_INTERFACE:include>)
pf_export(pf_sdk sdk)
install(DIRECTORY include DESTINATION .)
install(DIRECTORY schemas DESTINATION share/passforge)

# The build folder has the package too, so that a plugin can be built against it.
include(CMakePackageConfigHelpers)
set(package lib/cmake/Passforge)
set(config ${PROJECT_BINARY_DIR}/${package}/PassforgeConfig.cmake)
set(version ${PROJECT_BINARY_DIR}/${package}/PassforgeConfigVersion.cmake)
configure_file(cmake/PassforgeConfig.cmake ${config} COPYONLY)
configure_file(cmake/PassforgePlugin.cmake ${PROJECT_BINARY_DIR}/${package} COPYONLY)
write_basic_package_version_file(${version} COMPATIBILITY AnyNewerVersion)
export(EXPORT Passforge NAMESPACE Passforge:: FILE ${PROJECT_BINARY_DIR}/${package}/PassforgeTargets.cmake)
install(EXPORT Passforge NAMESPACE Passforge:: FILE PassforgeTargets.cmake DESTINATION ${package})
install(FILES ${config} ${version} cmake/PassforgePlugin.cmake DESTINATION ${package})

configure_file(passforge.pc.in passforge.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/passforge.pc DESTINATION lib/pkgconfig)

# `new-plugin` finds its templates relative to itself, in the build folder as in an installed tree.
file(GLOB_RECURSE templates RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS templates/*)
foreach(file IN LISTS templates)
    configure_file(${file} ${PROJECT_BINARY_DIR}/share/passforge/${file} COPYONLY)
endforeach()
install(DIRECTORY templates DESTINATION share/passforge)

# Holds the templates to the project's warnings, and gives the linter their flags.
if(PF_TESTS)
    list(FILTER templates INCLUDE REGEX "\\.c$")
    add_library(pf_templates OBJECT ${templates})
    target_link_libraries(pf_templates PRIVATE pf_sdk)
endif()
