/* Traits of convolutions, pools and resizes, which come from their geometry. */
#include "support/ops/window.h"
#include "traits.h"

#include <math.h>

static bool is_sliding(pf_ctx *cx, pf_op op)
{
    return !pf_attr_of(cx, op, "adaptive").integer && !pf_attr_of(cx, op, "global_pooling").integer;
}

/* The word, from `words`, of the greatest class that any axis has. NULL if the input has no rank. */
static const char *greatest_class(pf_ctx *cx, pf_op op, int (*class_of)(pf_ctx *, pf_op, const window_axis *),
                                  const char *const *words)
{
    const char *name = pf_op_name(cx, op);
    window shape;
    int greatest = 0;
    if (pf_operand_type(cx, op, 0).rank == PF_UNKNOWN ||
        (strstr(name, "conv")   ? any_conv_window
         : strstr(name, "pool") ? pool_window
                                : resize_window)(cx, op, &shape))
        return NULL;
    for (int i = 0; i < shape.rank; i++)
        greatest = class_of(cx, op, &shape.axes[i]) > greatest ? class_of(cx, op, &shape.axes[i]) : greatest;
    return words[greatest];
}

static int padding_class(pf_ctx *cx, pf_op op, const window_axis *axis)
{
    (void)cx, (void)op;
    return axis->before < 0 ? 3 : axis->before != axis->after ? 2 : axis->before > 0;
}

const char *window_padding(pf_ctx *cx, pf_op op)
{
    return greatest_class(cx, op, padding_class, (const char *[]){"none", "even", "uneven", "unknown"});
}

static int overhang_class(pf_ctx *cx, pf_op op, const window_axis *axis)
{
    if (axis->in < 0 || axis->out < 0)
        return axis->stride > 1 && pf_attr_bool(cx, op, "ceil_mode") ? 2 : 0;
    return (axis->out - 1) * axis->stride + axis->kernel > axis->before + axis->in + axis->after;
}

const char *pool_overhang(pf_ctx *cx, pf_op op)
{
    return is_sliding(cx, op)
               ? greatest_class(cx, op, overhang_class, (const char *[]){"none", "some", "unknown"})
               : NULL;
}

static int tiling_class(pf_ctx *cx, pf_op op, const window_axis *axis)
{
    (void)cx, (void)op;
    return axis->out == 1 ? 0 : axis->in < 0 || axis->out < 0 ? 3 : axis->in % axis->out ? 2 : 1;
}

const char *pool_tiling(pf_ctx *cx, pf_op op)
{
    static const char *const WORDS[] = {"single", "even", "uneven", "unknown"};
    return is_sliding(cx, op) ? NULL : greatest_class(cx, op, tiling_class, WORDS);
}

/* The factor of a resize that takes its size from an attribute's factor, if that is the same for every axis.
 */
static double listed_factor(pf_ctx *cx, pf_op op)
{
    pf_floats scale = pf_attr_floats(cx, op, "scale");
    for (size_t i = 1; i < pf_operand_count(cx, op); i++)
        if (pf_operand(cx, op, i).id)
            return 0;
    for (size_t i = 1; i < scale.len; i++)
        if (scale.at[i] != scale.at[0])
            return 0;
    return scale.len ? scale.at[0] : 0;
}

static int ratio_class(pf_ctx *cx, pf_op op, const window_axis *axis)
{
    double factor = listed_factor(cx, op);
    if (axis->in < 0 || axis->out < 0)
        return factor >= 1 && factor == floor(factor) ? 0 : 3;
    bool by_sizes = pf_attr_bool(cx, op, "align_corners") ||
                    fabs((double)axis->step * (double)axis->out - (double)axis->in) < 1e-6 * (double)axis->in;
    return axis->out > 1 && !by_sizes ? 2 : axis->out % axis->in != 0;
}

/* `rounded`: a factor gave a size that it then samples otherwise than by the ratio of the sizes. */
const char *resize_ratio(pf_ctx *cx, pf_op op)
{
    return greatest_class(cx, op, ratio_class, (const char *[]){"whole", "fraction", "rounded", "unknown"});
}

static int collapse_class(pf_ctx *cx, pf_op op, const window_axis *axis)
{
    if (axis->in == 1 || axis->out > 1 || listed_factor(cx, op) >= 1 ||
        pf_note(cx, pf_operand(cx, op, 0), COLLAPSED_NOTE).kind)
        return 0;
    return axis->out == 1 ? 2 : 1;
}

const char *resize_collapse(pf_ctx *cx, pf_op op)
{
    return greatest_class(cx, op, collapse_class, (const char *[]){"never", "maybe", "surely"});
}
