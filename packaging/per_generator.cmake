# A .deb depends on the system's libraries. A tarball carries them, and unpacks into one folder.
if(CPACK_GENERATOR STREQUAL TGZ)
    list(APPEND CPACK_COMPONENTS_ALL libraries)
    set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
endif()
