pf_plugin()
target_include_directories(ops_loss PRIVATE .)
