include(../common/gpu_plugin.cmake)
pf_gpu_plugin(KERNELS)
