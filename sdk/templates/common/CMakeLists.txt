cmake_minimum_required(VERSION 3.20)
project(my_plugin LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

# The hint is where `passforge new-plugin` ran from. -DCMAKE_PREFIX_PATH=FOLDER chooses another Passforge.
find_package(Passforge REQUIRED HINTS [==[@PREFIX@]==])
passforge_add_plugin(my_plugin my_plugin.c)

enable_testing()
add_test(NAME cases COMMAND Passforge::command test "${PROJECT_SOURCE_DIR}" --plugin-path "${PROJECT_BINARY_DIR}")
