pf_plugin(${CMAKE_DL_LIBS})
