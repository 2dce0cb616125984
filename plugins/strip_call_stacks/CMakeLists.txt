pf_plugin()
