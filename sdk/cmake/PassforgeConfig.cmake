# find_package(Passforge) gives:
#
#   Passforge::sdk         the headers, which are all that a plugin needs
#   Passforge::passforge   the library, for a program that embeds Passforge
#   Passforge::command     the `passforge` executable
#   passforge_add_plugin   described below
include("${CMAKE_CURRENT_LIST_DIR}/PassforgeTargets.cmake")

# passforge_add_plugin(NAME [SOURCE...])
# Makes the current binary folder a plugin, for --plugin-path: builds the target NAME there as libNAME.so, beside
# copies of the manifest and the other data files. A plugin that is only data has no sources, and no target.
function(passforge_add_plugin name)
    if(NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/plugin.json")
        message(FATAL_ERROR "The plugin ${name} has no plugin.json in ${CMAKE_CURRENT_SOURCE_DIR}")
    endif()
    if(NOT CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_CURRENT_BINARY_DIR)
        file(GLOB data RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS *.json *.pfir *.rules)
        list(FILTER data EXCLUDE REGEX "^(compile_commands|CMake.*Presets)\\.json$")
        foreach(file IN LISTS data)
            configure_file("${file}" "${file}" COPYONLY)
        endforeach()
    endif()
    if(ARGN)
        add_library(${name} MODULE ${ARGN})
        target_link_libraries(${name} PRIVATE Passforge::sdk)
        # The generator expression keeps a multi-configuration build from adding a folder.
        set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}>"
                              C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden
                              VISIBILITY_INLINES_HIDDEN ON)
    endif()
endfunction()
