/* Each kernel against the reference, on empty, odd and tile-edge sizes. Every tensor is an allocation of its
 * own, so that AddressSanitizer on the mock GPU, or compute-sanitizer on a GPU, sees an overrun. */
#include "gpu/on_device.h"

#include <stdlib.h>

// clang-format off
#define INTS(name, ...) "%" name " = constant [" #__VA_ARGS__ "]"
#define LIST(name, count, ...) INTS(name, __VA_ARGS__) " : i64[" #count "]\n"
#define ATTEND(q, k, v) "%s = matmul(" q ", " k ") {transpose_y = true}\n%p = softmax(%s)\n%y = matmul(%p, " v ")\n"

/* Every op of the given name must run on the device. */
static const struct { const char *op, *graph; } GRAPHS[] = {
    {"transpose", "%x: f32[3,33,2,70]\n%y = transpose(%x) {perm = [2, 0, 3, 1]}\n%y2 = transpose(%x) {perm = [0, 2, 1, 3]}\n"
                  "%y3 = transpose(%x) {perm = [1, 2, 3, 0]}"},
    {"transpose", "%x: f32[32,64]\n%y = transpose(%x) {perm = [1, 0]}\n%b: bool[9,11]\n%y2 = transpose(%b) {perm = [1, 0]}\n"
                  "%h: f16[9,3,8]\n%y3 = transpose(%h) {perm = [1, 0, 2]}\n%e: f64[0,5]\n%y4 = transpose(%e) {perm = [1, 0]}"},
    {"concat", "%a: f32[5,3]\n%b: f32[5,8]\n%c: f32[5,0]\n" LIST("k", 1, 1) "%y = concat(%a, %b, %c, %b, %k)"},
    {"strided_slice", "%x: i64[7,12]\n" LIST("a", 2, 5, 1) LIST("b", 2, 0, 12) LIST("c", 2, -2, 3)
                      "%y = strided_slice(%x, %a, %b, %c) {axes = [0, 1]}"},
    {"pad3d", "%x: f32[1,2,3,4,5]\n" LIST("p", 6, 2, 1, 0, 3, 1, 2) "%y = pad3d(%x, %p) {mode = \"reflect\"}\n"
              "%y2 = pad3d(%x, %p) {mode = \"circular\"}\n%y3 = pad3d(%x, %p) {pad_value = 1.5}"},
    {"set_value", "%x: f32[4,9,8]\n%v: f32[3,1]\n" LIST("a", 1, 1) LIST("b", 1, 9) LIST("c", 1, 3)
                  "%y = set_value(%x, %v, %a, %b, %c) {axes = [1]}\n%i: i32[4,3,8]\n%y2 = set_value(%x, %i, %a, %b, %c) {axes = [1]}"},
    {"set_value_grad", "%g: f32[40,9,8]\n%v: f32[3,1]\n" LIST("a", 1, 8) LIST("b", 1, 0) LIST("c", 1, -3)
                       "%y, %y2 = set_value_grad(%v, %g, %a, %b, %c) {axes = [1]}"},

    {"add", "%a: f32[3,5,8]\n%b: f32[5,1]\n%c: f32[8]\n%d: f32[3,5,7]\n%e: f32[0,8]\n%y = add(%a, %b)\n%y2 = add(%c, %a)\n"
            "%y3 = add(%d, %b)\n%y4 = add(%e, %c)\n%y5 = divide(%b, %a)\n%y6 = maximum(%a, %c)\n%y7 = subtract(%c, %b)"},
    {"gelu", "%x: f32[1027]\n%y = gelu(%x)\n%y2 = gelu(%x) {approximate = true}\n%y3 = hardswish(%x)\n%y4 = swish(%x)\n"
             "%y5 = tanh(%x)\n%y6 = leaky_relu(%x) {negative_slope = 0.1}\n%y7 = exp(%x)\n%y8 = log(%x)"},
    {"sqrt", "%x: f32[70003]\n%y = sqrt(%x)\n%y2 = abs(%x)\n%y3 = erf(%x)\n%y4 = floor(%x)\n%y5 = reciprocal(%x)\n"
             "%y6 = rsqrt(%x)\n%y7 = square(%x)\n%y8 = sin(%x)\n" LIST("k", 1, 0) "%y9 = concat(%x, %y2, %k)"},
    {"where", "%c: bool[6,1]\n%a: i64[6,5]\n%b: i64[5]\n%y = where(%c, %a, %b)\n%y2 = floor_divide(%a, %b)\n"
              "%y3 = cast(%a) {dtype = f16}\n%d: f64[19]\n%y4 = erf(%d)"},

    {"sum", "%x: f32[3,300,5]\n" LIST("k", 1, 1) LIST("j", 2, 0, 2) "%y = sum(%x, %k)\n%y2 = sum(%x, %j)\n%y3 = max(%x, %k)\n"
            "%i: i32[2,777]\n%y4 = sum(%i, %k)\n%e: f32[20,0]\n%y5 = sum(%e, %k)\n%y6 = logsumexp(%x) {axis = [1]}"},
    {"argmax", "%x: i64[20,700]\n%f: f32[5,300]\n" LIST("k", 1, 1) "%y = argmax(%x, %k)\n%y2 = argmin(%x, %k)\n%y3 = argmax(%f, %k)"},
    {"cumsum", "%x: i64[2,131]\n%f: f32[70,3]\n" LIST("k", 1, 1) LIST("z", 1, 0) "%y = cumsum(%x, %k)\n"
               "%y2 = cumsum(%f, %z) {exclusive = true, reverse = true}"},
    {"softmax", "%a: f32[37,3]\n%b: f32[3,127]\n%c: f32[2,1025]\n%d: f32[1,4099]\n%e: f32[0,4]\n%y = softmax(%a)\n%y2 = softmax(%b)\n"
                "%y3 = softmax(%c)\n%y4 = softmax(%d)\n%y5 = softmax(%a) {axis = 0}\n%y6 = log_softmax(%b)\n%y7 = softmax(%e)"},
    {"layer_norm", "%x: f32[3,2,130]\n%w: f32[130]\n%w2: f32[130]\n%y = layer_norm(%x, %w, %w2) {begin_norm_axis = 2}\n"
                   "%y2 = layer_norm(%x, _, _)"},
    {"group_norm", "%x: f32[2,6,5,7]\n%w: f32[6]\n%y = group_norm(%x, %w, _) {groups = 3}\n%y2 = instance_norm(%x, _, %w)"},

    {"gather", "%x: f32[5,4,3]\n%i: i64[33]\n" LIST("k", 1, 1) "%y = gather(%x, %i, %k)\n%j: i32[17,2]\n%y2 = gather_nd(%x, %j)"},
    {"scatter", "%x: f32[4,7]\n%i: i64[50]\n%u: f32[50,7]\n%y = scatter(%x, %i, %u)\n%y2 = scatter(%x, %i, %u) {overwrite = false}"},
    {"put_along_axis", "%x: i64[4,20]\n%i: i64[9,20]\n%u: i64[9,20]\n%y = put_along_axis(%x, %i, %u) {axis = 0, reduce = \"mean\"}\n"
                       "%y2 = put_along_axis(%x, %i, %u) {axis = 0, reduce = \"amax\", include_self = false}"},
    {"embedding", "%i: i64[3,7]\n%w: f32[4,12]\n%w2: f32[4,5]\n%y = embedding(%i, %w) {padding_idx = 2}\n%y2 = embedding(%i, %w2)\n"
                  LIST("n", 1, 5) "%y3 = one_hot(%i, %n)"},

    {"pool2d", "%x: f32[2,8,9,11]\n%o: f32[1,3,9,11]\n" LIST("k", 2, 3, 2)
               "%y = pool2d(%x, %k) {pooling_type = \"max\", strides = [2, 2], paddings = [1, 0]}\n"
               "%y2 = pool2d(%o, %k) {pooling_type = \"avg\", paddings = [1, 1], exclusive = false, ceil_mode = true, strides = [2, 2]}\n"
               "%y3 = pool2d(%x, %k) {pooling_type = \"avg\", adaptive = true}"},
    {"pool2d", "%x: f32[2,36,33,35]\n%o: f32[2,35,5,7]\n" LIST("k", 2, 1, 1) "%y = pool2d(%x, %k) {pooling_type = \"avg\", adaptive = true}\n"
               "%y2 = pool2d(%o, %k) {pooling_type = \"avg\", global_pooling = true}"},
    {"pool3d", "%x: f32[1,2,4,5,6]\n%y = pool3d(%x) {pooling_type = \"avg\", kernel_size = [2, 3, 2]}"},
    {".nearest_add", "%x: f32[1,8,3,5]\n%r: f32[1,8,6,10]\n%n = nearest_interp(%x, _, _, _) {scale = [2.0, 2.0], align_corners = false}\n"
                     "%y = add(%n, %r)\n%y2 = bilinear_interp(%x, _, _, _) {out_h = 7, out_w = 4, align_corners = false, align_mode = 0}"},
    {"grid_sample", "%x: f32[2,3,5,6]\n%g: f32[2,4,7,2]\n%y = grid_sample(%x, %g) {align_corners = false}\n"
                    "%y2 = grid_sample(%x, %g) {padding_mode = \"reflection\", mode = \"nearest\"}"},

    {"conv2d", "%x: f32[2,4,7,6]\n%f: f32[6,2,3,2]\n%y = conv2d(%x, %f) {groups = 2, dilations = [2, 1], paddings = [1, 0, 0, 2]}"},
    {"conv3d", "%x: f32[1,4,3,4,5]\n%w: f32[6,2,2,3,1]\n%y = conv3d(%x, %w) {groups = 2, paddings = [1, 0, 1]}\n"
               "%w2: f32[4,3,2,1,2]\n%y2 = conv3d_transpose(%x, %w2) {groups = 2, strides = [2, 1, 2]}"},
    {"conv3d", "%x: f32[1,1,3,3,4]\n%w: f32[4,1,1,3,3]\n" /* its one plane is padding */
               "%y = conv3d(%x, %w) {data_format = \"NDHWC\", groups = 4, strides = [3, 1, 1], paddings = [1, 0, 0]}"},
    {".conv", "%x: f32[1,4,3,300]\n%w: f32[2,4,3,3]\n%y = conv2d(%x, %w) {dilations = [16777216, 1], paddings = [16777216, 1]}"},
    {".conv_transpose", "%x: f32[1,6,4,5]\n%w: f32[6,2,3,3]\n%w2: f32[6,4,2,2]\n" LIST("n", 0, )
                        "%y = conv2d_transpose(%x, %w, %n) {groups = 2, strides = [2, 2], paddings = [1, 1]}\n"
                        "%y2 = conv2d_transpose(%x, %w2, %n) {strides = [2, 2], paddings = [1, 0]}"},
    {"matmul", "%a: f32[2,1,5,7]\n%b: f32[3,7,4]\n%v: f32[7]\n%e: f32[5,0]\n%y = matmul(%a, %b)\n%y2 = matmul(%v, %b)\n%y3 = matmul(%a, %v)\n"
               "%y4 = matmul(%e, %e) {transpose_y = true}"},

    {"rnn", "%x: f32[4,3,5]\n%h: f32[2,3,6]\n%c: f32[2,3,6]\n%n: i32[3]\n%wx: f32[24,5]\n%wh: f32[24,6]\n%wb: f32[24]\n"
            "%y, %d, %y2, %y3 = rnn(%x, %h, %c, %wx, %wh, %wx, %wh, %wb, %wb, %wb, %wb, %n, _) {mode = \"LSTM\", is_bidirec = true,"
            " input_size = 5, hidden_size = 6, operand_counts = [2, 8]}"},
    {"quantize_linear", "%x: f32[3,4,5]\n%s = constant [0.5, 1, 2, 0.25] : f32[4]\n"
                        "%y = quantize_linear(%x, %s, %s, _, _) {quant_axis = 1}\n%y2 = dequantize_linear(%y, %s, %s, _, _) {quant_axis = 1}"},

    {".attention", "%q: f32[2,17,15]\n%k: f32[2,65,15]\n%v: f32[1,65,9]\n" ATTEND("%q", "%k", "%v")},
    {".attention", "%q: f32[3,128]\n%k: f32[33,128]\n" ATTEND("%q", "%k", "%k")},
    {".attention", "%q: f32[3,8]\n%k: f32[0,8]\n" ATTEND("%q", "%k", "%k")},
    {".attention", "%x: f32[2,130,3,2,64]\n%m: f32[2,1,1,130]\n%t = transpose(%x) {perm = [2, 0, 3, 1, 4]}\n"
                   LIST("i0", 1, 0) LIST("i1", 1, 1) LIST("i2", 1, 2) LIST("i3", 1, 3) "%c = constant [0.25] : f32[1]\n"
                   "%q = slice(%t, %i0, %i1) {axes = [0], decrease_axis = [0]}\n%k = slice(%t, %i1, %i2) {axes = [0], decrease_axis = [0]}\n"
                   "%v = slice(%t, %i2, %i3) {axes = [0], decrease_axis = [0]}\n%kt = transpose(%k) {perm = [0, 1, 3, 2]}\n"
                   "%s = matmul(%q, %kt)\n%u = scale(%s, %c)\n%a = add(%m, %u)\n%p = softmax(%a)\n%o = matmul(%p, %v)\n"
                   "%y = transpose(%o) {perm = [0, 2, 1, 3]}"},
};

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

START_TEST(kernels_agree_with_the_reference)
{
    load_graph(GRAPHS[_i].graph);
    const char *places = places_of(explained(NULL, NULL), GRAPHS[_i].op);
    ck_assert_msg(strstr(places, "device") && !strstr(places, "cpu"), "%s ran on '%s'", GRAPHS[_i].op,
                  places);
    assert_agrees_with_reference(1);
}
END_TEST

/* A method that did not apply would give way to a timed one, and that would be remembered. */
static void assert_method_agrees(const char *method, const char *graph)
{
    load_graph(graph);
    setenv("PASSFORGE_CUDA_METHOD", method, 1);
    time_kernels("cache");
    assert_agrees_with_reference(1);
    unsetenv("PASSFORGE_CUDA_METHOD");
    time_kernels(NULL);
    ck_assert_msg(!exists("cache"), "%s did not apply", method);
}

START_TEST(methods_agree_with_the_reference)
{
    assert_method_agrees(METHODS[_i].method, METHODS[_i].graph);
}
END_TEST

START_TEST(tiles_agree_with_the_reference)
{
    assert_method_agrees(text_of("tiles %d %d", _i / 2, _i % 2 ? 2 : 1), RESIDUAL_CONV);
    assert_method_agrees(text_of("tiles %d %d", _i / 2, _i % 2 ? 1 : 3), ODD_CONV);
}
END_TEST

START_TEST(three_projections_become_one)
{
    const char *graph = "%x: f32[2,9,10]\n" LIST("h", 4, 0, 0, 2, 4);
    for (const char *part = "qkv"; *part; part++)
        graph = text_of("%s%%w%c: f32[10,8]\n%%wb%c: f32[8]\n%%m%c = matmul(%%x, %%w%c)\n%%b%c = add(%%m%c, "
                        "%%wb%c)\n%%r%c = reshape(%%b%c, %%h)\n"
                        "%%%c = transpose(%%r%c) {perm = [0, 2, 1, 3]}\n",
                        graph, *part, *part, *part, *part, *part, *part, *part, *part, *part, *part, *part);
    load_graph(text_of("%s%s", graph, ATTEND("%q", "%k", "%v")));
    json_t *explanation = explained(NULL, NULL);
    ck_assert_str_eq(places_of(explanation, ".linear"), "device");
    ck_assert_str_eq(places_of(explanation, "transpose"), "");
    assert_agrees_with_reference(1);
}
END_TEST

START_TEST(near_misses_of_attention_stay)
{
    static const char *const NEAR_MISSES[] = {
        "%q: f32[3,129]\n" ATTEND("%q", "%q", "%q"),
        "%q: f32[3,8]\n" ATTEND("%q", "%q", "%q") "%y2 = relu(%p)",
        ("%q: f32[3,8]\n%s = matmul(%q, %q) {transpose_y = true}\n%p = softmax(%s) {axis = 0}\n"
         "%y = matmul(%p, %q)"),
    };
    load_graph(NEAR_MISSES[_i]);
    ck_assert_str_eq(places_of(explained(NULL, NULL), "matmul"), "device device");
    assert_agrees_with_reference(1);
}
END_TEST

void add_tests(TCase *tests)
{
    choose_device();
    time_kernels(NULL);
    setenv("PASSFORGE_SEPARATE_BUFFERS", "1", 1);
    int methods = 0; /* the mock GPU has neither of NVIDIA's libraries */
    while (methods < (int)PF_COUNT(METHODS) &&
           !(is_stand_in() && strncmp(METHODS[methods].method, "cu", 2) == 0))
        methods++;
    tcase_add_loop_test(tests, kernels_agree_with_the_reference, 0, PF_COUNT(GRAPHS));
    tcase_add_loop_test(tests, methods_agree_with_the_reference, 0, methods);
    tcase_add_loop_test(tests, tiles_agree_with_the_reference, 0, 2 * TILE_SHAPES);
    tcase_add_test(tests, three_projections_become_one);
    tcase_add_loop_test(tests, near_misses_of_attention_stay, 0, 3);
}
