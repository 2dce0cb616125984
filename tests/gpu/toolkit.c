/* What can be held against NVIDIA's headers and libraries without a GPU. */
#include "cuda/conv_matmul.h"
#include "cuda/driver.h"
#include "support/support.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

/* If the host declared a call otherwise than cuda.h does, this would not compile. */
#define SAME_TYPE(name, ...) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), cu_result(__VA_ARGS__)), #name);
DRIVER_CALLS(SAME_TYPE)

#define SAME_VALUE(ours, theirs, value) _Static_assert((int)(ours) == (int)(theirs), #theirs);
DRIVER_CONSTANTS(SAME_VALUE)

static pfg_libraries *libraries;

/* Sizes by Paddle's formulas. A transposed convolution is the same one, with its sides swapped. */
static pfk_slide axis_of(int64_t wide, int64_t kernel, int64_t stride, int64_t dilation, int64_t before,
                         int64_t after, bool transposed)
{
    int64_t narrow = (wide + before + after - dilation * (kernel - 1) - 1) / stride + 1;
    return (pfk_slide){
        transposed ? narrow : wide, transposed ? wide : narrow, kernel, stride, dilation, before};
}

START_TEST(cudnn_finds_the_same_shapes)
{
    bool transposed = _i & 1, channels_last = _i & 2, deep = _i & 4;
    pfk_slide flat = axis_of(1, 1, 1, 1, 0, 0, false);
    pfg_conv conv = {{channels_last,
                      2,
                      6,
                      4,
                      {deep ? axis_of(5, 2, 1, 1, 1, 1, transposed) : flat,
                       axis_of(17, 3, 2, 2, 1, 1, transposed), axis_of(12, 5, 3, 1, 2, 2, transposed)}},
                     2,
                     transposed};
    static const pfk_dtype ROUNDED_TO[] = {0, PFK_F16, PFK_BF16};
    for (size_t i = 0; i < PF_COUNT(ROUNDED_TO); i++)
        ck_assert_int_eq(pfg_cudnn_takes_shape(libraries, &conv, ROUNDED_TO[i]), PFG_YES);
    conv.window.axes[2] = axis_of(12, 3, 1, 1, 0, 2, transposed); /* it cannot pad one end alone */
    ck_assert_int_eq(pfg_cudnn_takes_shape(libraries, &conv, 0), PFG_NO);
}
END_TEST

void add_tests(TCase *tests)
{
    enum { SKIPPED = 77 };
    pfk_slide flat = axis_of(1, 1, 1, 1, 0, 0, false);
    libraries = pfg_libraries_new();
    if (!libraries || pfg_cudnn_takes_shape(libraries, &(pfg_conv){{true, 1, 1, 1, {flat, flat, flat}}, 1},
                                            0) == PFG_CANNOT_ASK) {
        puts("cuDNN was not found.");
        exit(SKIPPED);
    }
    tcase_add_loop_test(tests, cudnn_finds_the_same_shapes, 0, 8);
}
