pf_plugin(${CMAKE_DL_LIBS} Threads::Threads)
# The interpreter outlives any one host, and keeps pointers into this library.
target_link_options(python_language PRIVATE LINKER:-z,nodelete)
