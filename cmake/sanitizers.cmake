# Applies PF_SANITIZE. Clang's AddressSanitizer build also guides libFuzzer, and sets PF_FUZZ.
if(NOT PF_SANITIZE)
    return()
endif()
string(REPLACE address address,undefined sanitizers ${PF_SANITIZE})
add_compile_options(-fsanitize=${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer)
add_link_options(-fsanitize=${sanitizers})

if(PF_SANITIZE MATCHES address)
    add_compile_definitions(PF_ADDRESS_SANITIZER)
    if(CMAKE_C_COMPILER_ID STREQUAL Clang)
        set(PF_FUZZ ON)
        # Edges alone guide it: a call at each comparison would make the kernels' loops crawl.
        add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp,indirect-calls,stack-depth)
        # These need a C++ runtime, which the C programs that load the mock GPU lack.
        add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fno-sanitize=function,vptr>")
    endif()
endif()
