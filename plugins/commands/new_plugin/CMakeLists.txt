pf_plugin(PkgConfig::JANSSON ${CMAKE_DL_LIBS})
