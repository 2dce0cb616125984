pf_plugin(PkgConfig::JANSSON Threads::Threads)
