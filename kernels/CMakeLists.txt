if(PF_FUZZ) # a call at each comparison would make their loops crawl
    add_compile_options(-fno-sanitize-coverage=trace-cmp,indirect-calls,stack-depth)
endif()
add_subdirectory(cpu/reference)
add_subdirectory(cpu/tuned)
add_subdirectory(cuda)
