pf_plugin(PkgConfig::JANSSON)
file(GLOB sources CONFIGURE_DEPENDS rewrites/*.c traits/*.c)
target_sources(fit_target PRIVATE ${sources})
target_include_directories(fit_target PRIVATE . rewrites traits)
