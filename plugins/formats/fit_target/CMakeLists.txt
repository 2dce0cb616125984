pf_plugin(PkgConfig::JANSSON)
target_include_directories(fit_target PRIVATE . rewrites traits)
