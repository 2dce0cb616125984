/* The ops that XNNPACK takes: for each, a test of its form and its translation. */
#include "builder.h"

#include <kit/ops/window.h>
#include <math.h>

#define UNBOUNDED -INFINITY, INFINITY
#define SIZES(type) ((const size_t *)(type).dims)

/* An op in translation, with XNNPACK's ids of its first operand and its result. */
typedef struct {
    pf_op op;
    uint32_t x, y;
    pf_type in, out; /* as XNNPACK stores them */
} node;

static bool is_constant(pf_ctx *cx, pf_op op, size_t operand)
{
    return pf_op_is(cx, pf_producer(cx, pf_operand(cx, op, operand)), "constant");
}

static uint32_t filled(builder *b, pf_type type, float number)
{
    float *elements = keep(b, (size_t)pf_element_count(&type));
    for (int64_t i = 0; elements && i < pf_element_count(&type); i++)
        elements[i] = number;
    return new_tensor(b, type, elements);
}

/* Paddle lets a lone window overhang a small input. XNNPACK needs padding there. */
static window_axis covered(window_axis a)
{
    int64_t overhang = a.dilation * (a.kernel - 1) + 1 - a.before - a.in;
    a.after = overhang > a.after ? overhang : a.after;
    return a;
}

/* The add of a constant for each channel, if only that reads the result of `conv`. */
static pf_op bias_add_after(pf_ctx *cx, pf_op conv)
{
    pf_op add =
        strstr(pf_op_name(cx, conv), "conv2d") ? pf_sole_user(cx, pf_result(cx, conv, 0)) : (pf_op){0};
    pf_type bias =
        pf_op_is(cx, add, "add") && is_constant(cx, add, 1) ? pf_operand_type(cx, add, 1) : (pf_type){0};
    int64_t channels = bias.rank >= 3 ? pf_operand_type(cx, conv, 1).dims[0] : 0;
    return channels && bias.dims[bias.rank - 3] == channels && pf_element_count(&bias) == channels
               ? add
               : (pf_op){0};
}

static const char *check_weights(pf_ctx *cx, pf_op op, pf_type in)
{
    if (pf_op_is(cx, op, "matmul") &&
        (in.rank < 2 || in.rank > 3 || pf_operand_type(cx, op, 1).rank > 2 ||
         pf_attr_bool(cx, op, "transpose_x") || pf_attr_bool(cx, op, "transpose_y")))
        return "it is not a fully connected layer";
    return is_constant(cx, op, 1) ? NULL : "its second operand is computed";
}

static void define_conv(builder *b, node n)
{
    window s;
    conv_window(b->cx, n.op, &s);
    window_axis h = covered(s.axes[0]), w = covered(s.axes[1]);
    pf_op add = bias_add_after(b->cx, n.op);
    uint32_t bias = add.id ? tensor_of(b, pf_operand(b->cx, add, 1), 4) : XNN_INVALID_VALUE_ID;
    check(b, xnn_define_convolution_2d(b->subgraph, h.before, w.after, h.after, w.before, h.kernel, w.kernel,
                                       h.stride, w.stride, h.dilation, w.dilation, s.groups,
                                       s.in_channels / s.groups, s.out_channels / s.groups, UNBOUNDED, n.x,
                                       tensor_of(b, pf_operand(b->cx, n.op, 1), 4), bias,
                                       add.id ? tensor_of(b, pf_result(b->cx, add, 0), 0) : n.y, 0));
}

static void define_matmul(builder *b, node n)
{
    pf_tensor given;
    pf_known(b->cx, pf_operand(b->cx, n.op, 1), &given);
    int64_t dims[] = {given.type.rank == 2 ? given.type.dims[1] : 1, given.type.dims[0]};
    float *weights = keep(b, (size_t)(dims[0] * dims[1]));
    if (weights && given.data)
        transpose(weights, given.data, 1, dims[1], dims[0]);
    uint32_t filter = new_tensor(b, pf_tensor_type(PF_F32, 2, dims), weights);
    check(b, xnn_define_fully_connected(b->subgraph, UNBOUNDED, n.x, filter, XNN_INVALID_VALUE_ID, n.y, 0));
}

static const char *check_pool(pf_ctx *cx, pf_op op, pf_type in)
{
    unsigned axes;
    window s;
    if (pf_op_is(cx, op, "mean"))
        return in.rank == 4 && reduced_axes_of(cx, op, &axes) && axes == 0xC ? NULL
                                                                             : "it is not over the pixels";
    pool_window(cx, op, &s);
    bool average = pf_attr_is(cx, op, "pooling_type", "avg"), plain = !pf_attr_bool(cx, op, "ceil_mode");
    if (pf_attr_bool(cx, op, "global_pooling") || pf_attr_bool(cx, op, "adaptive"))
        return average && s.axes[0].out == 1 && s.axes[1].out == 1 ? NULL
                                                                   : "it is adaptive, or a global maximum";
    for (const window_axis *a = s.axes; a < s.axes + 2; a++)
        plain &= a->kernel > 1 && a->kernel > a->before && a->kernel > a->after &&
                 (!average || pf_attr_bool(cx, op, "exclusive") || (!a->before && !a->after));
    return plain ? NULL : "it rounds up, counts padding, or has too small a window";
}

static void define_pool(builder *b, node n)
{
    window s;
    if (pf_op_is(b->cx, n.op, "mean") || pf_attr_bool(b->cx, n.op, "global_pooling") ||
        pf_attr_bool(b->cx, n.op, "adaptive") || pool_window(b->cx, n.op, &s)) {
        check(b, xnn_define_global_average_pooling_2d(b->subgraph, UNBOUNDED, n.x, n.y, 0));
        return;
    }
    window_axis h = covered(s.axes[0]), w = covered(s.axes[1]);
    check(b, pf_attr_is(b->cx, n.op, "pooling_type", "max")
                 ? xnn_define_max_pooling_2d(b->subgraph, h.before, w.after, h.after, w.before, h.kernel,
                                             w.kernel, h.stride, w.stride, 1, 1, UNBOUNDED, n.x, n.y, 0)
                 : xnn_define_average_pooling_2d(b->subgraph, h.before, w.after, h.after, w.before, h.kernel,
                                                 w.kernel, h.stride, w.stride, UNBOUNDED, n.x, n.y, 0));
}

static const char *check_binary(pf_ctx *cx, pf_op op, pf_type in)
{
    pf_type other = pf_operand_type(cx, op, 1);
    bool fits = (in.rank == 4) == (other.rank == 4) || is_constant(cx, op, in.rank == 4);
    return other.dtype == PF_F32 && fits ? NULL : "it mixes element types, or an image with a lower rank";
}

static void define_binary(builder *b, node n)
{
    char first = *pf_op_name(b->cx, n.op);
    uint32_t other = tensor_of(b, pf_operand(b->cx, n.op, 1), n.out.rank);
    check(b, (first == 'a'   ? xnn_define_add2
              : first == 's' ? xnn_define_subtract
              : first == 'm' ? xnn_define_multiply2
                             : xnn_define_divide)(b->subgraph, UNBOUNDED, n.x, other, n.y, 0));
}

static void define_affine(builder *b, node n)
{
    bool gate = pf_op_is(b->cx, n.op, "hardsigmoid");
    double factor = gate ? pf_attr_float(b->cx, n.op, "slope") : 1,
           bias = pf_attr_float(b->cx, n.op, gate ? "offset" : "bias");
    if (!gate && pf_known_number(b->cx, pf_operand(b->cx, n.op, 1), &factor) &&
        !pf_attr_bool(b->cx, n.op, "bias_after_scale"))
        bias *= factor;
    pf_type one = pf_tensor_type(PF_F32, 0, NULL);
    uint32_t scaled = new_tensor(b, n.out, NULL);
    check(b, xnn_define_multiply2(b->subgraph, UNBOUNDED, n.x, filled(b, one, (float)factor), scaled, 0));
    check(b, xnn_define_add2(b->subgraph, gate ? 0 : -INFINITY, gate ? 1 : INFINITY, scaled,
                             filled(b, one, (float)bias), n.y, 0));
}

static void define_relu(builder *b, node n)
{
    check(b, xnn_define_clamp(b->subgraph, 0, pf_op_is(b->cx, n.op, "relu6") ? 6 : INFINITY, n.x, n.y, 0));
}

static const char *check_softmax(pf_ctx *cx, pf_op op, pf_type in)
{
    int axis = checked_axis(cx, pf_attr_int(cx, op, "axis"), in.rank);
    return axis == (in.rank == 4 ? 1 : in.rank - 1) ? NULL : "its axis is not the innermost in NHWC";
}

/* XNNPACK has no transpose, but one to NHWC that only a reshape reads moves nothing. */
static bool is_free_transpose(pf_ctx *cx, pf_op op)
{
    static const int64_t NHWC[] = {0, 2, 3, 1};
    pf_op user = pf_op_is(cx, op, "transpose") ? pf_sole_user(cx, pf_result(cx, op, 0)) : (pf_op){0};
    return pf_op_is(cx, user, "reshape") && is_constant(cx, user, 1) &&
           pf_type_of(cx, pf_result(cx, user, 0)).rank < 4 && pf_attr_ints(cx, op, "perm").len == 4 &&
           !memcmp(pf_attr_ints(cx, op, "perm").at, NHWC, sizeof NHWC);
}

static bool is_row_major(pf_type type)
{
    return type.rank != 4 || type.dims[1] == 1 || (type.dims[2] == 1 && type.dims[3] == 1);
}

static const char *check_reshape(pf_ctx *cx, pf_op op, pf_type in)
{
    bool keeps_order = !pf_op_is(cx, op, "transpose") && is_row_major(in) &&
                       is_row_major(pf_type_of(cx, pf_result(cx, op, 0)));
    return keeps_order || is_free_transpose(cx, op) ||
                   is_free_transpose(cx, pf_producer(cx, pf_operand(cx, op, 0)))
               ? NULL
               : "it needs a transpose, which XNNPACK lacks";
}

static void define_reshape(builder *b, node n)
{
    check(b, xnn_define_static_reshape(b->subgraph, n.out.rank, SIZES(n.out), n.x, n.y, 0));
}

/* XNNPACK has no concat. Each part is padded to the full size with -0, which adds nothing, and they are
 * summed. */
static void define_concat(builder *b, node n)
{
    size_t count = pf_operand_count(b->cx, n.op) - 1, before[4] = {0}, after[4] = {0};
    int axis = axis_operand(b->cx, n.op, count, n.out.rank);
    axis = n.out.rank == 4 ? (int[]){0, 3, 1, 2}[axis] : axis;
    after[axis] = n.out.dims[axis];
    for (uint32_t i = 0, sum = 0; after[axis]; i++) {
        size_t size = stored_type(pf_operand_type(b->cx, n.op, i)).dims[axis];
        if (!size)
            continue;
        uint32_t next = (after[axis] -= size) ? new_tensor(b, n.out, NULL) : n.y;
        uint32_t part = tensor_of(b, pf_operand(b->cx, n.op, i), 0),
                 padded = before[axis] ? new_tensor(b, n.out, NULL) : next;
        check(b, xnn_define_static_constant_pad(b->subgraph, before, after, -0.0F, part, padded, 0));
        if (before[axis])
            check(b, xnn_define_add2(b->subgraph, UNBOUNDED, sum, padded, next, 0));
        sum = next;
        before[axis] += size;
    }
}

static const char *check_resize(pf_ctx *cx, pf_op op, pf_type in)
{
    pf_floats scale = pf_attr_floats(cx, op, "scale");
    bool whole = in.rank == 4 && scale.len && !pf_attr_bool(cx, op, "align_corners");
    for (size_t i = 0; i < 3; i++)
        whole &= !pf_operand(cx, op, 1 + i).id &&
                 (i >= scale.len || scale.at[i] == 2 || scale.at[i] == 4 || scale.at[i] == 8);
    return whole ? NULL : "its scale is not 2, 4 or 8";
}

/* Repeats each pixel by broadcasting it along two new axes. */
static void define_resize(builder *b, node n)
{
    const int64_t *d = n.in.dims, down = n.out.dims[1] / d[1], across = n.out.dims[2] / d[2];
    pf_type spread = pf_tensor_type(PF_F32, 5, (int64_t[]){d[0] * d[1], 1, d[2], 1, d[3]});
    pf_type repeats = pf_tensor_type(PF_F32, 4, (int64_t[]){down, 1, across, 1});
    uint32_t pixels = new_tensor(b, spread, NULL),
             repeated = new_tensor(b, broadcast_types(b->cx, spread, repeats), NULL);
    define_reshape(b, (node){.x = n.x, .y = pixels, .out = spread});
    check(b, xnn_define_multiply2(b->subgraph, UNBOUNDED, pixels, filled(b, repeats, 1), repeated, 0));
    define_reshape(b, (node){.x = repeated, .y = n.y, .out = n.out});
}

static const struct translation {
    const char *ops;
    const char *(*check)(pf_ctx *cx, pf_op op, pf_type in);
    void (*define)(builder *b, node n);
    enum xnn_status (*unary)(xnn_subgraph_t subgraph, uint32_t x, uint32_t y, uint32_t flags);
} TRANSLATIONS[] = {
    {"conv2d depthwise_conv2d", check_weights, define_conv},
    {"matmul", check_weights, define_matmul},
    {"pool2d mean", check_pool, define_pool},
    {"add subtract multiply divide", check_binary, define_binary},
    {"scale", check_weights, define_affine},
    {"hardsigmoid", NULL, define_affine},
    {"relu relu6", NULL, define_relu},
    {"reshape flatten transpose", check_reshape, define_reshape},
    {"concat", NULL, define_concat},
    {"nearest_interp", check_resize, define_resize},
    {"softmax", check_softmax, .unary = xnn_define_softmax},
    {"sigmoid", .unary = xnn_define_sigmoid},
    {"hardswish", .unary = xnn_define_hardswish},
    {"sqrt", .unary = xnn_define_square_root},
};

static const struct translation *translation_of(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < PF_COUNT(TRANSLATIONS); i++)
        if (has_word(TRANSLATIONS[i].ops, pf_op_name(cx, op)))
            return &TRANSLATIONS[i];
    return NULL;
}

const char *supports(pf_ctx *cx, pf_op op, const void *user_data)
{
    (void)user_data;
    const struct translation *how = translation_of(cx, op);
    if (!how)
        return "XNNPACK has no such operator";
    pf_type in = pf_operand_type(cx, op, 0), out = pf_type_of(cx, pf_result(cx, op, 0));
    if (in.dtype != PF_F32 || in.rank < 0 || in.rank > 4 || out.rank < 0 || out.rank > 4)
        return "its tensors are not float32 of rank 4 or less";
    if (pf_attr_of(cx, op, "data_format").kind && has_channels_last(cx, op))
        return "it is not NCHW";
    return how->check ? how->check(cx, op, in) : NULL;
}

void define_op(builder *b, pf_op op)
{
    pf_value x = pf_operand(b->cx, op, 0), y = pf_result(b->cx, op, 0);
    node n = {op, .in = stored_type(pf_type_of(b->cx, x)), .out = stored_type(pf_type_of(b->cx, y))};
    if (!pf_element_count(&n.out) || bias_add_after(b->cx, pf_producer(b->cx, x)).id == op.id)
        return;
    const struct translation *how = translation_of(b->cx, op);
    n.x = tensor_of(b, x, how->define == define_binary ? n.out.rank : 0);
    n.y = tensor_of(b, y, 0);
    how->define ? how->define(b, n) : check(b, how->unary(b->subgraph, n.x, n.y, 0));
}
