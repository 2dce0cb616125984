pf_gpu_plugin()
