/* Each method of convolution and matmul against the reference, and the autotuner that chooses among them. */
#include "gpu/on_device.h"

#include <stdlib.h>

// clang-format off
#define CONV(x, filter, attrs) "%x: f32" x "\n%w: f32" filter "\n%c = conv2d(%x, %w) {" attrs "}\n"
#define WITH_BIAS(channels) "%wb: f32[" #channels ",1,1]\n%b = add(%c, %wb)\n"
static const char RESIDUAL_CONV[] = CONV("[2,20,9,8]", "[132,20,3,3]", "paddings = [1, 1]") WITH_BIAS(132) "%r: f32[2,132,9,8]\n%s = add(%b, %r)\n%y = relu(%s)";
static const char ODD_CONV[] = CONV("[1,7,19,17]", "[9,7,5,3]", "strides = [2, 1], dilations = [1, 2], paddings = [2, 1]") WITH_BIAS(9) "%y = hardswish(%b)";
static const char PATCHES[] = "%x: f32[2,8,5,3]\n%w: f32[8,4,2,3]\n" LIST("n", 0, ) "%c = conv2d_transpose(%x, %w, %n) {strides = [2, 3]}\n" WITH_BIAS(4) "%y = sigmoid(%b)";
static const char OVERLAPS[] = "%x: f32[1,6,4,5]\n%w: f32[6,4,3,3]\n" LIST("n", 0, ) "%c = conv2d_transpose(%x, %w, %n) {strides = [2, 2]}\n" WITH_BIAS(4) "%y = relu(%b)";
static const char VOLUME[] = "%x: f32[1,4,3,4,5]\n%w: f32[6,2,2,3,1]\n%y = conv3d(%x, %w) {groups = 2, paddings = [1, 0, 1]}";
static const char DEPTHWISE[] = CONV("[2,8,7,9]", "[8,1,3,3]", "groups = 8, paddings = [1, 1]") WITH_BIAS(8) "%y = relu6(%b)\n"
    "%w2: f32[8,1,5,5]\n%y2 = conv2d(%x, %w2) {groups = 8, paddings = [2, 2], strides = [1, 2]}\n"
    "%y3 = conv2d(%x, %w) {groups = 8, strides = [2, 2]}\n%y4 = conv2d(%x, %w2) {groups = 8, strides = [2, 1]}";
#define LINEAR(rows, depth, activation) "%x: f32[" #rows "," #depth "]\n%w: f32[" #depth ",37]\n%wb: f32[37]\n%r: f32[" #rows ",37]\n" \
    "%m = matmul(%x, %w)\n%b = add(%m, %wb)\n%s = add(%b, %r)\n%y = " activation
static const char BATCHED[] = "%a: f32[3,5,7]\n%b: f32[3,9,7]\n%c: f32[5,6]\n%y = matmul(%a, %b) {transpose_y = true}\n%y2 = matmul(%a, %c) {transpose_x = true}";

static const struct { const char *method, *graph; } METHODS[] = {
    {"direct 0", RESIDUAL_CONV}, {"direct 0", PATCHES}, {"direct 0", DEPTHWISE}, {"direct 0", BATCHED},
    {"depthwise 0", DEPTHWISE}, {"depthwise 1", DEPTHWISE}, {"depthwise 2", DEPTHWISE},
    {"dots 0", LINEAR(3, 35, "relu(%s)")}, {"dots 0", LINEAR(1, 1028, "tanh(%s)")}, {"tiles 3 1", PATCHES}, {"tiles 7 2", PATCHES},
    {"cublaslt 0", LINEAR(33, 70, "relu(%s)")}, {"cublaslt 0", LINEAR(33, 64, "gelu(%s) {approximate = true}")},
    {"cublaslt 0", LINEAR(1, 70, "swish(%s)")}, {"cublaslt 0", BATCHED},
    {"cudnn 0", RESIDUAL_CONV}, {"cudnn 1", RESIDUAL_CONV}, {"cudnn 0", ODD_CONV}, {"cudnn 1", ODD_CONV},
    {"cudnn 0", OVERLAPS}, {"cudnn 0", VOLUME},
};
// clang-format on

enum { TILE_SHAPES = 10 };

/* Returns whether the method applied. */
static bool method_agrees(const char *method, const char *graph, const char *precision)
{
    load_graph(graph);
    setenv("PASSFORGE_CUDA_METHOD", method, 1);
    outcome tried = PASSFORGE("run", "graph.pfir", "--device", device, "--precision", precision);
    bool applied = !strstr(tried.err, "does not apply") && !strstr(tried.err, "lack bf16");
    if (applied)
        assert_agrees_at_precision(precision, 1);
    else
        printf("skipped: %s does not apply here in %s\n", method, precision);
    unsetenv("PASSFORGE_CUDA_METHOD");
    return applied;
}

static bool is_by_library(const char *method)
{
    return strncmp(method, "cu", 2) == 0;
}

/* A library may be absent, or lack an algorithm for a layout. The mocks have the first for all. */
static bool must_apply(const char *method)
{
    return !is_by_library(method) || (is_stand_in() && HAS_MOCK_LIBRARIES && strstr(method, " 0"));
}

START_TEST(methods_agree_with_the_reference)
{
    static const char *const PRECISIONS[] = {"f32", "fp16", "bf16"};
    const char *method = METHODS[_i].method;
    for (size_t i = 0; i < (is_by_library(method) ? PF_COUNT(PRECISIONS) : 1); i++)
        ck_assert(method_agrees(method, METHODS[_i].graph, PRECISIONS[i]) || !must_apply(method));
}
END_TEST

START_TEST(tiles_agree_with_the_reference)
{
    bool applied = method_agrees(text_of("tiles %d %d", _i / 2, _i % 2 ? 2 : 1), RESIDUAL_CONV, "f32");
    applied &= method_agrees(text_of("tiles %d %d", _i / 2, _i % 2 ? 1 : 3), ODD_CONV, "f32");
    /* The largest need more shared memory than a T4 has. */
    ck_assert(applied || !is_stand_in() || getenv("STAND_IN_CAPABILITY"));
}
END_TEST

/* Gives the lines of the cache. */
static const char *tune(const char *cache, const char *library_fault, const char *precision)
{
    setenv("STAND_IN_LIBRARY_FAULT", library_fault, 1);
    time_kernels(cache);
    assert_agrees_at_precision(precision, 1);
    time_kernels(NULL);
    unsetenv("STAND_IN_LIBRARY_FAULT");
    return read_text(text_of("%s/%s", cache, listing(cache)));
}

static size_t line_count(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

/* The mock libraries are plain loops, and so hundreds of times as fast as an emulated kernel. */
START_TEST(only_a_right_and_repeatable_method_wins)
{
    const char *library = _i ? "\tcudnn" : "\tcublaslt";
    load_graph(_i ? CONV("[1,4,3,3]", "[4,4,3,3]", "paddings = [1, 1]") "%y = exp(%c)"
                  : LINEAR(9, 8, "relu(%s)"));
    ASSERT_CONTAINS(tune("sound", "0", "f32"), library);
    ck_assert_ptr_null(strstr(tune("wrong", "1", "f32"), library));
    ck_assert_ptr_null(strstr(tune("unrepeatable", "2", "f32"), library));
}
END_TEST

START_TEST(choices_are_kept_for_each_version_and_precision)
{
    load_graph(LINEAR(9, 8, "relu(%s)"));
    ck_assert_uint_eq(line_count(tune("cache", "0", "f32")), 1);
    ck_assert_uint_eq(line_count(tune("cache", "0", "f32")), 1);
    ck_assert_uint_eq(line_count(tune("cache", "4", "f32")), 2);
    ck_assert_uint_eq(line_count(tune("cache", "0", "fp16")), 3);
}
END_TEST

/* 1 + 2^-9 is a float16, and no bfloat16; 1 + 2^-12 is neither. */
START_TEST(a_lower_precision_rounds_the_factors)
{
    write_text(
        "m.pfir",
        "pfir 1\n%x = input {name = \"x\"} : f32[1,1]\n%w = weight [1.001953125, 1.000244140625] : f32[1,2]\n"
        "%p = matmul(%x, %w)\n%y = divide(%p, %x)\noutput(%y) {name = \"y\"}\n");
    static const struct {
        const char *precision, *printed;
    } EXPECTED[] = {{"f32", "  1.00195 1.00024\n"}, {"fp16", "  1.00195 1\n"}, {"bf16", "  1 1\n"}};
    write_text("one.pfir", "pfir 1\n%x = constant [1] : f32[1,1]\noutput(%x) {name = \"x\"}\n");
    ASSERT_DONE(PASSFORGE("run", "one.pfir", "--output-dir", "."));
    ASSERT_CONTAINS(PASSFORGE("run", "m.pfir", "--device", device, "--input=x=output_0.npy", "--precision",
                              EXPECTED[_i].precision)
                        .out,
                    EXPECTED[_i].printed);
}
END_TEST

START_TEST(an_absent_library_is_named_once)
{
    load_graph("%x: f32[9,8]\n%w: f32[8,8]\n%w2: f32[8,5]\n%a = matmul(%x, %w)\n%b = softmax(%a)\n%y = "
               "matmul(%b, %w2)");
    setenv("STAND_IN_LIBRARY_FAULT", "3", 1);
    outcome ran = PASSFORGE("run", "graph.pfir", "--device", device, "--precision=fp16");
    unsetenv("STAND_IN_LIBRARY_FAULT");
    ASSERT_EXIT(ran, 0, "warning: cuBLASLt cannot be used (");
    ck_assert_uint_eq(line_count(ran.err), 1);
}
END_TEST

void add_tests(TCase *tests)
{
    choose_device();
    time_kernels(NULL);
    setenv("PASSFORGE_SEPARATE_BUFFERS", "1", 1);
    bool mocks_t4 = getenv("STAND_IN_CAPABILITY");
    tcase_add_loop_test(tests, tiles_agree_with_the_reference, 0, mocks_t4 ? 4 : 2 * TILE_SHAPES);
    if (mocks_t4)
        return;
    int methods = 0; /* those of the libraries come last */
    while (methods < (int)PF_COUNT(METHODS) &&
           (!is_stand_in() || HAS_MOCK_LIBRARIES || !is_by_library(METHODS[methods].method)))
        methods++;
    tcase_add_loop_test(tests, methods_agree_with_the_reference, 0, methods);
    if (is_stand_in())
        tcase_add_test(tests, an_absent_library_is_named_once);
    if (is_stand_in() && HAS_MOCK_LIBRARIES) {
        tcase_add_loop_test(tests, only_a_right_and_repeatable_method_wins, 0, 2);
        tcase_add_test(tests, choices_are_kept_for_each_version_and_precision);
        tcase_add_loop_test(tests, a_lower_precision_rounds_the_factors, 0, 3);
    }
}
