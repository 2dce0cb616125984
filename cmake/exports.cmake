# What other projects see of this one.

# Installs a target as Passforge::NAME, and gives it that name here too, so that the bundled plugins build alike in
# this tree and against an installed package. Further arguments go to install(TARGETS).
function(pf_export target name)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL EXECUTABLE)
        add_executable(Passforge::${name} ALIAS ${target})
    else()
        add_library(Passforge::${name} ALIAS ${target})
    endif()
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
    cmake_parse_arguments(PARSE_ARGV 2 arg "" EXPORT "")
    install(TARGETS ${target} EXPORT Passforge${arg_EXPORT} ${arg_UNPARSED_ARGUMENTS})
endfunction()

# An installed binary has one RUNPATH, in the build folder too. To change it on installing, CMake would pad it with
# empty entries, and each of those loads libraries from the current folder.
function(pf_set_runpath target path)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH ${path} BUILD_WITH_INSTALL_RPATH ON
                                               INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()
