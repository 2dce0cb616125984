pf_plugin(pf_kernels_tuned)
