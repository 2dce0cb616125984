pf_plugin(PkgConfig::YAML)
