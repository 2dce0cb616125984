# A .deb depends on the system's libraries. A tarball carries them.
if(CPACK_GENERATOR STREQUAL TGZ)
    list(APPEND CPACK_COMPONENTS_ALL libraries)
endif()
