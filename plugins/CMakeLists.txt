# Builds the folder's sources into lib/passforge/FOLDER, beside copies of its JSON files.
# Arguments are further libraries to link.
function(pf_plugin)
    get_filename_component(name ${CMAKE_CURRENT_SOURCE_DIR} NAME)
    set(home ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/passforge/${name})
    file(GLOB data CONFIGURE_DEPENDS *.json)
    foreach(file IN LISTS data)
        get_filename_component(file_name ${file} NAME)
        configure_file(${file} ${home}/${file_name} COPYONLY)
    endforeach()
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    if(sources)
        add_library(${name} MODULE ${sources})
        target_link_libraries(${name} PRIVATE pf_support ${ARGN})
        target_link_options(${name} PRIVATE $<$<NOT:$<BOOL:${PF_SANITIZE}>>:LINKER:--no-undefined>)
        set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${home})
    endif()
endfunction()

add_subdirectory(support)

# Every folder with a manifest is a plugin, so adding or removing one needs no edit here.
file(GLOB manifests CONFIGURE_DEPENDS */plugin.json)
foreach(manifest IN LISTS manifests)
    get_filename_component(folder ${manifest} DIRECTORY)
    add_subdirectory(${folder})
endforeach()
