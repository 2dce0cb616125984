/* What the kernel tests share: processors, guarded buffers, seeded numbers and comparison. */
#ifndef TESTS_KERNELS_HARNESS_H
#define TESTS_KERNELS_HARNESS_H

#include <check.h>

#include "common/epilogue.h"
#include "cpu/tuned/cpu.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

extern const pfk_isa *isa_under_test;

/* The instruction set under test, with one worker for an even `round` and three threads for an odd one. */
pfk_cpu test_cpu(int round);

/* How many times a kernel has handed tasks to the threads. */
size_t dispatch_count(void);

/* Seeds the random numbers and restarts the count of dispatches. */
void begin_case(int seed);

/* Until the next case, random floats are eighths. bfloat16 holds those exactly, and the product of any two.
 */
void use_eighths(void);

size_t random_between(size_t low, size_t high); /* both included */
bool random_flag(void);
pfk_epilogue random_epilogue(void);

/* A size from 1 to 65 that is at or beside the edge of some vector or tile. */
size_t random_edge_size(void);

/* Buffers lie between guards, and last until release_buffers() checks those. Guards and unset values are NaN,
 * so reading one spoils the result; AddressSanitizer also sees the read itself. */
float *unset_floats(size_t count);
float *random_floats(size_t count); /* between -1 and 1 */
void *unset_bytes(size_t size);
const void *perhaps_unaligned(const float *values, size_t count); /* a copy, as in a mapped file */
void release_buffers(void);

double plain_epilogue(const pfk_epilogue *epilogue, double x);

/* Fails unless value `index` of an output is within `bound` of what is expected. */
void expect_near(const float *output, size_t index, double expected, double bound);

/* The same for epilogue(sum), where `magnitude` sums the terms' absolute values. */
void expect_sum(const float *output, size_t index, const pfk_epilogue *epilogue, double sum,
                double magnitude);

void add_attention_tests(TCase *tests);
void add_bf16_tests(TCase *tests);
void add_chain_tests(TCase *tests);
void add_conv_tests(TCase *tests);
void add_cpu_tests(TCase *tests);
void add_decoder_tests(TCase *tests);
void add_elementwise_tests(TCase *tests);
void add_int8_tests(TCase *tests);
void add_interpreter_tests(TCase *tests);
void add_matmul_tests(TCase *tests);
void add_move_tests(TCase *tests);
void add_normalize_tests(TCase *tests);
void add_pool_tests(TCase *tests);
void add_resize_tests(TCase *tests);

#endif
