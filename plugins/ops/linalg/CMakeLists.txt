pf_plugin(${CMAKE_DL_LIBS})
target_include_directories(ops_linalg PRIVATE .)
