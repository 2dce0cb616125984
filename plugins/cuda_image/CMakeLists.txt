pf_gpu_plugin(KERNELS)
