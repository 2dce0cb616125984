/* Moves a single factor past ops that only rearrange elements, to a layer that it can be folded into.
 *
 * Attention scales its queries once they are split into heads, and a classifier its features before it
 * flattens them. */
#include "rules.h"

enum { FARTHEST = 4 };

typedef struct {
    pf_op ops[FARTHEST];
    size_t len;
    pf_value end; /* the value beside the layer */
    pf_op layer;
} path;

static bool only_rearranges(pf_ctx *cx, pf_op op)
{
    return pf_op_is(cx, op, "reshape") || pf_op_is(cx, op, "transpose") || pf_op_is(cx, op, "flatten") ||
           pf_op_is(cx, op, "squeeze") || pf_op_is(cx, op, "unsqueeze");
}

/* Whether the scale's operand is a layer's result, with or without a bias, rearranged. */
static bool find_earlier_layer(pf_ctx *cx, pf_op scale, path *p)
{
    *p = (path){.end = pf_operand(cx, scale, 0)};
    while (p->len < FARTHEST && pf_sole_user(cx, p->end).id && only_rearranges(cx, pf_producer(cx, p->end))) {
        p->ops[p->len] = pf_producer(cx, p->end);
        p->end = pf_operand(cx, p->ops[p->len++], 0);
    }
    affine_chain bias = empty_chain(p->end, NO_AXIS, 1);
    prepend_to_chain(cx, &bias);
    p->layer = pf_producer(cx, bias.x);
    filter_layer layer;
    return p->len && pf_sole_user(cx, p->end).id && pf_sole_user(cx, bias.x).id &&
           is_foldable(cx, p->layer, &layer) &&
           (bias.axis == NO_AXIS || bias.axis == layer.axes[OUTPUT_SIDE]);
}

static bool find_later_layer(pf_ctx *cx, pf_op scale, path *p)
{
    *p = (path){.end = pf_result(cx, scale, 0)};
    while (p->len < FARTHEST && only_rearranges(cx, pf_sole_user(cx, p->end))) {
        p->ops[p->len] = pf_sole_user(cx, p->end);
        p->end = pf_result(cx, p->ops[p->len++], 0);
    }
    p->layer = pf_sole_user(cx, p->end);
    filter_layer layer;
    return p->len && is_foldable(cx, p->layer, &layer) &&
           pf_operand(cx, layer.op, !layer.filter_position).id == p->end.id;
}

pf_status move_factor_to_layer(pf_ctx *cx, pf_op op)
{
    affine_chain alone = empty_chain(pf_result(cx, op, 0), NO_AXIS, 1);
    if (pf_attr_float(cx, op, "bias") != 0 || !prepend_to_chain(cx, &alone))
        return PF_SKIPPED;
    path p;
    bool earlier = find_earlier_layer(cx, op, &p);
    if ((!earlier && !find_later_layer(cx, op, &p)) || compose_chain(cx, &alone))
        return pf_skip(cx, "no layer lies a few reshapes or transposes away");
    size_t position;
    pf_op user = pf_user(cx, pf_first_use(cx, p.end), &position);
    pf_insert_before(cx, user);
    pf_value factor = pf_constant_number(cx, pf_type_of(cx, p.end).dtype, alone.factors[0]);
    pf_set_operand(cx, user, position, pf_build(cx, "multiply", (pf_value[]){p.end, factor}, 2, NULL, 0));
    for (size_t i = 0; i < p.len; i++)
        pf_set_name(cx, pf_result(cx, p.ops[i], 0), "");
    if (!earlier) /* no value now equals the scale's result */
        pf_set_name(cx, alone.result, "");
    pf_replace(cx, op, &alone.x, 1);
    pf_insert_before(cx, p.layer);
    fold_into_layer(cx, p.layer); /* the worklist would not revisit the layer */
    return pf_check(cx);
}
