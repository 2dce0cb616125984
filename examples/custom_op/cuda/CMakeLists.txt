set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "The GPUs to build for; later ones compile the PTX")
enable_language(CUDA)
passforge_add_plugin(gap_cuda gap.cu)
# The CUDA runtime inside it is not to be unloaded and started again.
target_link_options(gap_cuda PRIVATE LINKER:-z,nodelete)
