# Each folder here holds the headers of one release of the ABI. They are never edited.
file(GLOB releases RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS [0-9]*)
foreach(release IN LISTS releases)
    if(NOT PF_SANITIZE)
        add_test(NAME abi.${release} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${PROJECT_BINARY_DIR} ${release})
        set_tests_properties(abi.${release} PROPERTIES SKIP_RETURN_CODE 77)
    endif()
endforeach()
