/* Recognises the ops that an epilogue can stand for. */
#include "kit/tuned/epilogue.h"

#include "kit/ops/constants.h"
#include "kit/tuned/floats.h"

static const char *const KERNEL_ACTIVATIONS[] = {
    [PFK_IDENTITY] = "identity",
    [PFK_RELU] = "relu",
    [PFK_CLIP] = "clip",
    [PFK_LEAKY_RELU] = "leaky_relu",
    [PFK_HARDSIGMOID] = "hardsigmoid",
    [PFK_HARDSWISH] = "hardswish",
    [PFK_SIGMOID] = "sigmoid",
    [PFK_SWISH] = "swish",
    [PFK_GELU] = "gelu",
    [PFK_GELU_TANH] = "gelu_tanh",
    [PFK_TANH] = "tanh",
    [PFK_EXP] = "exp",
};

/* An attribute, where one is named, gives the parameter. */
static const struct {
    const char *op;
    pfk_epilogue epilogue;
    const char *alpha, *beta;
} ACTIVATION_OPS[] = {
    {"clip", {PFK_CLIP}},
    {"exp", {PFK_EXP}},
    {"gelu", {PFK_GELU}},
    {"hardsigmoid", {PFK_HARDSIGMOID}, "slope", "offset"},
    {"hardswish", {PFK_HARDSWISH, 1.0F / 6, 0.5F}},
    {"hardtanh", {PFK_CLIP}, "t_min", "t_max"},
    {"leaky_relu", {PFK_LEAKY_RELU}, "negative_slope"},
    {"relu", {PFK_RELU}},
    {"relu6", {PFK_CLIP, 0, 6}},
    {"sigmoid", {PFK_SIGMOID}},
    {"silu", {PFK_SWISH}},
    {"swish", {PFK_SWISH}},
    {"tanh", {PFK_TANH}},
};

static bool read_number(pf_ctx *cx, pf_op op, size_t operand, float *number)
{
    double wide;
    pf_value value = pf_operand(cx, op, operand);
    if (!is_immutable(cx, value) || !pf_known_number(cx, value, &wide))
        return false;
    *number = (float)wide;
    return true;
}

bool is_activation(pf_ctx *cx, pf_op op, pfk_epilogue *epilogue)
{
    size_t i = 0;
    while (i < PF_COUNT(ACTIVATION_OPS) && !pf_op_is(cx, op, ACTIVATION_OPS[i].op))
        i++;
    if (i == PF_COUNT(ACTIVATION_OPS))
        return false;
    *epilogue = ACTIVATION_OPS[i].epilogue;
    if (ACTIVATION_OPS[i].alpha)
        epilogue->alpha = (float)pf_attr_float(cx, op, ACTIVATION_OPS[i].alpha);
    if (ACTIVATION_OPS[i].beta)
        epilogue->beta = (float)pf_attr_float(cx, op, ACTIVATION_OPS[i].beta);
    if (pf_op_is(cx, op, "gelu") && pf_attr_bool(cx, op, "approximate"))
        epilogue->activation = PFK_GELU_TANH;
    if (pf_op_is(cx, op, "clip") &&
        !(read_number(cx, op, 1, &epilogue->alpha) && read_number(cx, op, 2, &epilogue->beta)))
        return false;
    return epilogue->activation != PFK_CLIP || epilogue->alpha <= epilogue->beta;
}

bool is_scaling(pf_ctx *cx, pf_op op, pfk_epilogue *epilogue)
{
    *epilogue = (pfk_epilogue){.affine = true};
    if (!pf_op_is(cx, op, "scale") || !read_number(cx, op, 1, &epilogue->scale))
        return false;
    double bias = pf_attr_float(cx, op, "bias");
    epilogue->shift = (float)(pf_attr_bool(cx, op, "bias_after_scale") ? bias : bias * epilogue->scale);
    return true;
}

bool is_unary(pf_ctx *cx, pf_op op, pfk_epilogue *epilogue)
{
    return is_activation(cx, op, epilogue) || is_scaling(cx, op, epilogue);
}

pf_status accept_unary(pf_ctx *cx, pf_op op)
{
    if (!is_unary(cx, op, &(pfk_epilogue){0}))
        return pf_skip(cx, "its parameters are not constant, or its bounds are reversed");
    return accept_float_input(cx, op);
}

static void write_unless(pf_ctx *cx, pf_op op, const char *name, float number, float fallback)
{
    if (number != fallback)
        pf_set_attr(cx, op, pf_float_attr(name, number));
}

void write_epilogue(pf_ctx *cx, pf_op op, const pfk_epilogue *epilogue)
{
    if (epilogue->activation != PFK_IDENTITY)
        pf_set_attr(cx, op, pf_string_attr("activation", KERNEL_ACTIVATIONS[epilogue->activation]));
    write_unless(cx, op, "alpha", epilogue->alpha, 0);
    write_unless(cx, op, "beta", epilogue->beta, 0);
    if (epilogue->affine) {
        write_unless(cx, op, "post_scale", epilogue->scale, 1);
        write_unless(cx, op, "post_shift", epilogue->shift, 0);
    }
}

const char *activation_name(pfk_activation activation)
{
    return KERNEL_ACTIVATIONS[activation];
}

pfk_activation activation_named(pf_ctx *cx, const char *name)
{
    for (size_t i = 0; i < PF_COUNT(KERNEL_ACTIVATIONS); i++)
        if (strcmp(name, KERNEL_ACTIVATIONS[i]) == 0)
            return (pfk_activation)i;
    pf_fail(cx, "there is no activation '%s'", name);
    return PFK_IDENTITY;
}

pf_status read_epilogue(pf_ctx *cx, pf_op op, pfk_epilogue *epilogue)
{
    *epilogue = (pfk_epilogue){.activation = activation_named(cx, pf_attr_string(cx, op, "activation")),
                               .alpha = (float)pf_attr_float(cx, op, "alpha"),
                               .beta = (float)pf_attr_float(cx, op, "beta"),
                               .scale = (float)pf_attr_float(cx, op, "post_scale"),
                               .shift = (float)pf_attr_float(cx, op, "post_shift")};
    epilogue->affine = epilogue->scale != 1 || epilogue->shift != 0;
    return pf_check(cx);
}
