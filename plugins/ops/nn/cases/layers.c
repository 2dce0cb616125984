/* Layers, and the arithmetic and losses round them: the operands that they refuse, and the forms that Paddle
 * cannot run on a CPU. */
#include "support/support.h"

#define INPUT(name, type) "%" name " = input {name = \"" name "\"} : " type "\n"
#define X(type) INPUT("x", type)
#define W(type) INPUT("w", type)
#define IMAGE X("f32[2,6,4,5]")
#define PATCHES "kernel_sizes = [2, 2], strides = [1, 1], paddings = [0, 0, 0, 0], dilations = [1, 1]"
#define UNPOOLING "{ksize = [2, 2], strides = [2, 2], paddings = [0, 0]}"

// clang-format off
static const struct {
    const char *graph, *message;
} REFUSED[] = {
    {IMAGE "%y = bitwise_not(%x)", "it needs integers, not f32"},
    {IMAGE "%y = any(%x) {axis = [4]}", "axis 4 is out of range for rank 4"},
    {IMAGE "%y = cumprod(%x) {axis = -5}", "axis -5 is out of range"},
    {IMAGE W("f32[2]") "%y = isclose(%x, %x, %w, %w)", "operand 2 is f32[2], not one number"},
    {X("f32[3]") W("f32[4]") "%y = dot(%x, %w)", "its operands differ in shape: f32[3] and f32[4]"},
    {X("f32[3,3]") W("f32[2,3,3]") "%y = addmm(%w, %x, %x)", "its product and its sum differ in shape"},
    {IMAGE W("f32[20,3]") "%y = fc(%x, %w, _)", "do not match: 120 and 20"},
    {IMAGE "%y = einsum(%x) {equation = \"abc->a\"}", "does not fit its operands' ranks"},
    {IMAGE "%y = einsum(%x) {equation = \"abcd->e\"}", "that no operand has"},
    {IMAGE "%y = einsum(%x, %x) {equation = \"abcd->a\"}", "needs a term for each operand"},
    {IMAGE "%y = einsum(%x, %x) {equation = \"abcd,abdc->a\"}", "cannot be broadcast"},

    {IMAGE "%y = conv3d(%x, %x)", "its input is f32[2,6,4,5], not of rank 5"},
    {X("f32[1,1,2,2,2]") "%y = pool3d(%x) {kernel_size = [2, 2], pooling_type = \"max\"}", "has 2 elements, not 3"},
    {X("f32[1,1,2,2,2]") "%y = trilinear_interp(%x, _, _, _) {out_h = 2, out_w = 2}", "each size of its result must be from 1"},
    {X("f32[1,1,1,1]") "%i = constant [4] : i32[1,1,1,1] %s = constant [2, 2] : i64[2] %y = unpool(%x, %i, %s) " UNPOOLING,
     "an index lies outside its result, f32[1,1,2,2]"},
    {X("f32[1,4,5]") "%y = fold(%x) {output_sizes = [3, 3], " PATCHES "}", "the patches that it has and needs do not match"},
    {IMAGE "%y = pixel_shuffle(%x) {upscale_factor = 2}", "the number of channels cannot be divided by 2"},
    {IMAGE "%y = pixel_unshuffle(%x) {downscale_factor = 0}", "cannot be divided by 0"},
    {IMAGE "%y = temporal_shift(%x) {seg_num = 2, shift_ratio = 0.75}", "shift_ratio is 0.75"},
    {IMAGE "%p = constant [4, 0, 0, 0] : i32[4] %y = pad2d(%x, %p) {mode = \"reflect\"}", "too small to pad from"},
    {IMAGE "%y = group_norm(%x, _, _) {groups = 4}", "the number of channels cannot be divided by 4"},
    {IMAGE W("f32[5]") "%y = instance_norm(%x, %w, _)", "do not match: 6 and 5"},
    {IMAGE "%y = swiglu(%x, _)", "cannot be divided by 2"},

    {IMAGE W("f32[5]") "%y = bce_loss(%x, %w)", "its input and its label differ in shape"},
    {X("f32[2,3]") "%k = constant [0, 3] : i64[2] %y, %t = nll_loss(%x, %k, _)", "a label is not one of the 3 classes"},
    {X("f32[2,3]") "%k = constant [0, -1] : i64[2,1] %s, %y = cross_entropy_with_softmax(%x, %k)", "a label is not one of"},
    {X("f32[2,3]") "%k = constant [0, 1, 2] : i64[3] %y = cross_entropy(%x, %k)", "its loss and its label differ in shape"},
};
// clang-format on

START_TEST(bad_operands_and_attributes_are_refused)
{
    write_text("a.pfir", text_of("pfir 1\n%s\noutput(%%y) {name = \"y\"}", REFUSED[_i].graph));
    ASSERT_EXIT(PASSFORGE("run", "a.pfir"), 1, REFUSED[_i].message);
}
END_TEST

static pf_tensor reference_result(const char *ops)
{
    load_text(text_of("%s\noutput(%%y) {name = \"y\"}", ops));
    pf_tensor y = {0};
    pf_session_run(host, pf_session_open(host, &(pf_run_options){.reference = true}), NULL, 0, &y, 1);
    ASSERT_NO_ERROR();
    return y;
}

/* The rows' mean squares are 25 and 5, and so 36 and 16 with epsilon. */
START_TEST(rms_norm_divides_by_the_root_mean_square)
{
    pf_tensor y =
        reference_result("%x = constant [1, 7, -3, 1] : f32[2,2] %scale = constant [6, 12] : f32[2]\n"
                         "%y = rms_norm(%x, %scale) {normalized_shape = [2], epsilon = 11}");
    ASSERT_FLOATS(y, 1, 14, -4.5F, 3);
}
END_TEST

/* Each channel has two pixels, which lie one deviation either side of their mean. */
START_TEST(instance_norm_finds_channels_that_come_last)
{
    pf_tensor y = reference_result("%x = constant [1, 8, 3, 5, 2, 7] : f32[1,2,3]\n"
                                   "%y = instance_norm(%x, _, _) {data_format = \"NLC\", epsilon = 0}");
    ASSERT_FLOATS(y, -1, 1, -1, 1, -1, 1);
}
END_TEST

START_TEST(a_convolution_of_no_channels_is_zero_however_wide)
{
    ASSERT_FLOATS(reference_result("%x = constant [] : f32[1,0,1000000,1000000] %y = conv2d(%x, %x)"), 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, bad_operands_and_attributes_are_refused, 0, PF_COUNT(REFUSED));
    tcase_add_test(tests, rms_norm_divides_by_the_root_mean_square);
    tcase_add_test(tests, instance_norm_finds_channels_that_come_last);
    tcase_add_test(tests, a_convolution_of_no_channels_is_zero_however_wide);
}
