# These replace parts of the C library, which ThreadSanitizer does not allow.
if(PF_SANITIZE MATCHES thread)
    return()
endif()
foreach(name memory writes)
    add_executable(test_faults_${name} ${name}.c)
    target_link_libraries(test_faults_${name} PRIVATE test_support ${CMAKE_DL_LIBS})
    set_target_properties(test_faults_${name} PROPERTIES ENABLE_EXPORTS ON C_VISIBILITY_PRESET default)
    add_test(NAME faults.${name} COMMAND test_faults_${name})
endforeach()
# Only under AddressSanitizer is each piece of an arena an allocation, and are leaks seen.
set_tests_properties(faults.memory PROPERTIES COST 90 ENVIRONMENT
                     "ASAN_OPTIONS=malloc_context_size=8;LSAN_OPTIONS=print_suppressions=0;UBSAN_OPTIONS=print_stacktrace=1")
