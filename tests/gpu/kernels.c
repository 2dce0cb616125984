/* Each kernel against the reference, on empty, odd and tile-edge sizes. Every tensor is an allocation of its
 * own, so that AddressSanitizer on the mock GPU, or compute-sanitizer on a GPU, sees an overrun. */
#include "gpu/on_device.h"

#include <stdlib.h>

// clang-format off
/* Boxes of about a third of their field, which is from -1 to 1, times SIZE. */
#define BOXES(leading, size) "%corner: f32[" leading ",2]\n%span: f32[" leading ",2]\n%side = abs(%span)\n%far = add(%corner, %side)\n" \
    LIST("last", 1, -1) "%unit = concat(%corner, %far, %last)\n%size = constant [" #size "] : f32[1]\n%b = multiply(%unit, %size)\n"
#define COUNTS(name, count, ...) INTS(name, __VA_ARGS__) " : i32[" #count "]\n"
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
                     "%y = add(%n, %r)\n%y2 = bilinear_interp(%x, _, _, _) {out_h = 7, out_w = 4, align_corners = false, align_mode = 0}\n"
                     "%o: f32[1,3,3,5]\n%y3 = bilinear_interp(%o, _, _, _) {out_h = 2, out_w = 9}"},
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

    {"sum", "%x: f32[2,9000]\n%i: i32[9000]\n" LIST("k", 1, -1) "%y = sum(%x, %k)\n%y2 = max(%x, %k)\n%y3 = sum(%i, %k)\n%y4 = argmax(%i, %k)\n"
            "%y5 = p_norm(%x) {porder = 3.0}\n%v: f32[1,1,90,100]\n%y6 = instance_norm(%v, _, _)"},
    {"argmin", "%x: f32[9,3]\n" LIST("k", 1, 1) "%y = argmin(%x, %k)\n%y2 = log_softmax(%x)\n%v: f32[3,4,2,2]\n%y3 = instance_norm(%v, _, _)\n%i: i32[9,3]\n%y4 = sum(%i, %k)"},
    {"layer_norm", "%a: f32[9,3]\n%b: f32[2,100]\n%c: f32[1,4100]\n%y = layer_norm(%a, _, _)\n%y2 = layer_norm(%b, _, _)\n%y3 = layer_norm(%c, _, _)"},
    {"transpose", "%a: f64[130,131]\n%b: i16[130,131]\n%c: u8[130,131]\n%d: f32[130,131,4]\n%e: f32[9000,2]\n%y = transpose(%a) {perm = [1, 0]}\n"
                  "%y2 = transpose(%b) {perm = [1, 0]}\n%y3 = transpose(%c) {perm = [1, 0]}\n%y4 = transpose(%d) {perm = [1, 0, 2]}\n"
                  "%y5 = transpose(%e) {perm = [1, 0]}\n%y6 = relu(%d)\n%h: i16[3,9]\n%y7 = transpose(%h) {perm = [1, 0]}"},
    {".elementwise", "%a: f32[3,5,8]\n%b: f32[5,1]\n%c: f32[8]\n%s = subtract(%a, %b)\n%m = multiply(%s, %c)\n%t = tanh(%m)\n%u = abs(%t)\n"
                     "%r = sqrt(%u)\n%y = add(%r, %s)\n%d: f32[3,5,7]\n%e = exp(%d)\n%q = rsqrt(%e)\n%v = reciprocal(%q)\n%y2 = divide(%b, %v)"},
    {"topk", "%x: f32[3,2500]\n" LIST("k", 1, 7) LIST("n", 1, 1100) LIST("j", 1, 2) /* ties may fall either way */
             "%y, %i = topk(%x, %k)\n%y2 = take_along_axis(%x, %i) {axis = 1}\n%y3, %i3 = topk(%x, %n) {largest = false}\n"
             "%y4, %i4 = topk(%x, %j) {axis = 0}\n%y5 = take_along_axis(%x, %i4) {axis = 0}\n%y6, %i6 = kthvalue(%x) {k = 1500}"},
    {"argsort", "%x: i64[2,3100]\n%y, %y2 = argsort(%x) {stable = true}\n%y3, %y4 = argsort(%x) {stable = true, descending = true}\n"
                "%e: f32[0,3]\n%y5, %y6 = argsort(%e)\n%o: f64[20,1]\n%y7, %y8 = argsort(%o)"},
    {"einsum", "%a: f32[2,5,7]\n%b: f32[7,2,3]\n%s: f32[6,6]\n%y = einsum(%a, %b) {equation = \"bik,kbj->jbi\"}\n%y2 = einsum(%s) {equation = \"ii->i\"}\n"
               "%y3 = einsum(%a) {equation = \"bik->k\"}"},
    {"inverse", "%x: f64[3,17,17]\n%y = inverse(%x)\n%o: f32[20,1,1]\n%y2 = inverse(%o)"},
    {"sequence_pool", "%x: f32[7,20]\n%s = lod_reset(%x, _) {target_lod = [0, 2, 2, 7]}\n%y = sequence_pool(%s) {pooltype = \"SQRT\"}\n"
                      "%r: f32[3,20]\n%y2 = sequence_expand(%r, %s)"},
    {"viterbi_decode", "%x: f32[3,6,300]\n%w: f32[300,300]\n" LIST("n", 3, 5, 0, 2) "%y, %y2 = viterbi_decode(%x, %w, %n)"},
    {"crf_decoding", "%x: f32[7,5]\n%w: f32[7,5]\n%s = lod_reset(%x, _) {target_lod = [0, 2, 2, 7]}\n%y = crf_decoding(%s, %w, _, _)"},

    {"prior_box", "%x: f32[1,1,3,5]\n%i: f32[1,1,30,40]\n%y, %y2 = prior_box(%x, %i) {min_sizes = [4.0], max_sizes = [9.0], aspect_ratios = [2.0],"
                  " variances = [0.1, 0.1, 0.2, 0.2]}"},
    {"box_coder", BOXES("9", 5) "%t: f32[2,9,4]\n%y = box_coder(%b, _, %t) {code_type = \"decode_center_size\"}\n%y2 = iou_similarity(%b, %b)\n"
                  "%s = lod_reset(%b, _) {target_lod = [0, 4, 9]}\n%i = constant [4, 6, 2, 3, 2, 1] : f32[2,3]\n%y3 = box_clip(%s, %i)"},
    {"yolo_box", "%x: f32[2,18,3,4]\n%s = constant [90, 120, 60, 70] : i32[2,2]\n"
                 "%y, %y2 = yolo_box(%x, %s) {anchors = [10, 13, 16, 30], class_num = 3, conf_thresh = 0.45, iou_aware = true}"},
    {"roi_align", BOXES("9", 7) "%x: f32[2,3,8,6]\n" COUNTS("n", 2, 4, 5) "%y = roi_align(%x, %b, %n) {pooled_height = 2, pooled_width = 3}\n"
                  "%y2 = roi_align(%x, %b, %n) {sampling_ratio = 2, aligned = true, spatial_scale = 0.5}"},
    {"multiclass_nms3", BOXES("2,1100", 1) "%s: f32[2,3,1100]\n%f: f32[2,3,1100]\n%e = exp(%f)\n%untied = divide(%s, %e)\n"
                        "%y, %y2, %y3 = multiclass_nms3(%b, %s, _) {score_threshold = 0.1, nms_top_k = 300, keep_top_k = 40}\n"
                        "%y4, %y5, %y6 = multiclass_nms3(%b, %s, _) {score_threshold = 0.9, nms_top_k = -1, keep_top_k = -1, nms_threshold = 0.7, nms_eta = 0.9}\n"
                        "%y7 = multiclass_nms(%b, %s) {score_threshold = 2.0, nms_top_k = 5, keep_top_k = 5}\n"
                        "%y8, %y9, %y10 = matrix_nms(%b, %untied) {score_threshold = 0.1, nms_top_k = 50, keep_top_k = 30, post_threshold = 0.5}"},
    {"multiclass_nms3", BOXES("30,3", 9) "%s: f32[30,3]\n" COUNTS("n", 3, 19, 0, 11)
                        "%y, %y2, %y3 = multiclass_nms3(%b, %s, %n) {score_threshold = 0.0, nms_top_k = -1, keep_top_k = 8, normalized = false}"},
    {"non_max_suppression", "%r: f32[2,40,4]\n%s: f32[2,3,40]\n" LIST("k", 1, 6) "%t = constant [0.3] : f32[1]\n%y = non_max_suppression(%r, %s, %k, %t, _)\n"
                            BOXES("50", 1) "%y2 = nms(%b) {threshold = 0.2}"},
    {"generate_proposals", BOXES("5,6,3", 30) "%s: f32[2,3,5,6]\n%d: f32[2,12,5,6]\n%v: f32[5,6,3,4]\n%i = constant [40, 50, 1, 1] : f32[2,2]\n"
                           "%y, %y2, %y3 = generate_proposals(%s, %d, %i, %b, %v) {pre_nms_top_n = 70, post_nms_top_n = 12, nms_thresh = 0.5,"
                           " min_size = 3.0, eta = 1.0}"},
    {"collect_fpn_proposals", "%a: f32[9,4]\n%b: f32[6,4]\n%p: f32[9,1]\n%q: f32[6,1]\n" COUNTS("m", 2, 4, 5) COUNTS("n", 2, 6, 0)
                              "%y, %y2 = collect_fpn_proposals(%a, %b, %p, %q, %m, %n) {post_nms_topn = 8, operand_counts = [2, 2, 2]}"},
    {"distribute_fpn_proposals", BOXES("30", 300) COUNTS("n", 2, 19, 11) "%y, %y2, %y3, %y4, %y5, %y6, %y7 = distribute_fpn_proposals(%b, %n)"
                                 " {min_level = 2, max_level = 4, refer_level = 4, refer_scale = 224, result_counts = [3, 3]}"},

    {".attention", "%q: f32[3,40]\n%k: f32[9,40]\n" ATTEND("%q", "%k", "%k")},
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

// clang-format on

START_TEST(kernels_agree_with_the_reference)
{
    load_graph(GRAPHS[_i].graph);
    const char *places = places_of(explained(NULL, NULL), GRAPHS[_i].op);
    ck_assert_msg(strstr(places, "device") && !strstr(places, "cpu"), "%s ran on '%s'", GRAPHS[_i].op,
                  places);
    assert_agrees_with_reference(1);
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
    tcase_add_loop_test(tests, kernels_agree_with_the_reference, 0, PF_COUNT(GRAPHS));
    tcase_add_test(tests, three_projections_become_one);
    tcase_add_loop_test(tests, near_misses_of_attention_stay, 0, 3);
}
