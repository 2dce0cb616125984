add_subdirectory(cpu/reference)
add_subdirectory(cpu/tuned)
add_subdirectory(cuda)
