pf_plugin(Passforge::kernels_tuned_shared)
