cmake_minimum_required(VERSION 3.20)
project(opencl C)

find_package(Passforge REQUIRED)
find_package(OpenCL REQUIRED)

passforge_add_plugin(opencl device.c lowerings.c)
# A driver's threads outlive a session, so the plugin, and with it the driver, is never unloaded.
target_link_libraries(opencl PRIVATE Passforge::kit OpenCL::OpenCL -Wl,-z,nodelete)
