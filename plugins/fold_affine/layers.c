/* Moves factors into a layer's filter, and shifts into its bias. Both sides are folded together, so that the
 * filter is copied once:
 *
 *     layer(x * k + b, w) * m + c  ->  layer(x, w * k * m) + (layer(b, w) * m + c)
 */
#include "kit/ops/constants.h"
#include "kit/passes/build.h"
#include "rules.h"

#include <math.h>

enum { LARGEST_SHARED_COPY = 4096, OWN_BIAS = 2 };

static pf_value filter_of(pf_ctx *cx, const filter_layer *layer)
{
    return pf_operand(cx, layer->op, layer->filter_position);
}

static bool has_own_bias(pf_ctx *cx, const filter_layer *layer)
{
    return pf_op_is(cx, layer->op, "linear_v2");
}

/* A quantised filter is no constant, so it is never foldable. */
bool is_foldable(pf_ctx *cx, pf_op op, filter_layer *layer)
{
    if (!is_filter_layer(cx, op, layer))
        return false;
    pf_value filter = filter_of(cx, layer);
    if ((pf_use_count(cx, filter) > 1 && pf_constant_bytes(cx, filter).len > LARGEST_SHARED_COPY) ||
        !is_immutable(cx, filter))
        return false;
    if (!has_own_bias(cx, layer))
        return true;
    pf_type bias = pf_operand_type(cx, op, OWN_BIAS);
    return bias.rank == 1 && bias.dims[0] == layer->channels[OUTPUT_SIDE] &&
           is_immutable(cx, pf_operand(cx, op, OWN_BIAS));
}

static affine_chain chain_beside(pf_ctx *cx, const filter_layer *layer, filter_side side)
{
    pf_value at =
        side == INPUT_SIDE ? pf_operand(cx, layer->op, !layer->filter_position) : pf_result(cx, layer->op, 0);
    affine_chain chain = empty_chain(at, layer->axes[side], layer->channels[side]);
    chain.has_weights = pf_is_weight(cx, filter_of(cx, layer));
    return chain;
}

static affine_chain chain_after(pf_ctx *cx, const filter_layer *layer)
{
    affine_chain chain = chain_beside(cx, layer, OUTPUT_SIDE);
    while (append_to_chain(cx, &chain))
        continue;
    return chain;
}

/* An earlier layer keeps its bias, since runtimes add that at no cost. */
static affine_chain chain_before(pf_ctx *cx, const filter_layer *layer)
{
    affine_chain chain = chain_beside(cx, layer, INPUT_SIDE), longer = chain;
    filter_layer earlier;
    while (pf_sole_user(cx, longer.x).id && prepend_to_chain(cx, &longer) &&
           !(pf_op_is(cx, longer.ops[0], "add") && is_filter_layer(cx, pf_producer(cx, longer.x), &earlier)))
        chain = longer;
    return chain;
}

static bool varies_by_channel(pf_ctx *cx, const affine_chain *chain)
{
    for (size_t i = 0; i < chain->len; i++)
        for (size_t j = 0; j < pf_operand_count(cx, chain->ops[i]); j++) {
            pf_value operand = pf_operand(cx, chain->ops[i], j);
            pf_type type = pf_type_of(cx, operand);
            if (is_immutable(cx, operand) && pf_element_count(&type) > 1)
                return true;
        }
    return false;
}

static bool scales(const affine_chain *chain)
{
    return !all_equal(chain->factors, chain->channels, 1);
}

static bool shifts(const affine_chain *chain)
{
    return !all_equal(chain->shifts, chain->channels, 0);
}

/* A shift cannot move past padding, so x * k + b becomes (x + b / k) * k and only k is folded. Returns
 * whether that saves work.
 */
static bool factor_out(affine_chain *chain)
{
    const double least_factor = 0x1p-20;
    bool one_scale = all_equal(chain->factors, chain->channels, chain->factors[0]) &&
                     all_equal(chain->shifts, chain->channels, chain->shifts[0]);
    for (int64_t c = 0; c < chain->channels; c++) {
        chain->shifts[c] /= chain->factors[c];
        if (fabs(chain->factors[c]) < least_factor || !isfinite((float)chain->shifts[c]))
            return false;
    }
    return scales(chain) && !one_scale;
}

/* Subtracting a large mean from x is exact. After the layer, both terms would be rounded before they cancel.
 */
static bool subtracts_large_mean(const affine_chain *chain)
{
    const double large_shift = 0x1p10;
    for (int64_t c = 0; c < chain->channels; c++)
        if (fabs(chain->shifts[c]) > large_shift)
            return true;
    return false;
}

typedef struct {
    filter_layer layer;
    affine_chain before, after; /* composed; empty if they are not folded */
    bool keeps_shift;           /* that of the chain before it */
} folding;

static pf_status match(pf_ctx *cx, folding *f)
{
    f->before = chain_before(cx, &f->layer);
    if (!varies_by_channel(cx, &f->before) && is_too_large_to_copy(cx, filter_of(cx, &f->layer)))
        return pf_skip(cx, "its filter is larger than max_copy");
    f->after = chain_after(cx, &f->layer);
    size_t bias_ops = !has_own_bias(cx, &f->layer);
    bool gains_after = f->after.multiplies || f->after.len > bias_ops;
    bool gains_before = f->before.len && !compose_safely(cx, &f->before) && !subtracts_large_mean(&f->before);
    f->keeps_shift = gains_before && shifts(&f->before) && !reads_every_tap(cx, &f->layer);
    if (f->keeps_shift)
        gains_before = f->keeps_shift = factor_out(&f->before);
    if ((gains_before || gains_after) && compose_safely(cx, &f->after)) {
        gains_after = false;
        f->after = chain_beside(cx, &f->layer, OUTPUT_SIDE);
        compose_chain(cx, &f->after);
    }
    if (!gains_before && !gains_after)
        return PF_SKIPPED;
    if (!gains_before) {
        f->before = chain_beside(cx, &f->layer, INPUT_SIDE);
        compose_chain(cx, &f->before);
    }
    return pf_check(cx);
}

/* Gives the layer its new filter, and adds its response to the input's shifts to the output's shifts. */
static void change_filter(pf_ctx *cx, folding *f)
{
    bool scales_input = scales(&f->before), scales_output = scales(&f->after);
    bool carries_shift = shifts(&f->before) && !f->keeps_shift;
    pf_tensor elements = {0};
    pf_value filter = filter_of(cx, &f->layer);
    if (scales_input || scales_output)
        pf_set_operand(cx, f->layer.op, f->layer.filter_position, copy_constant(cx, filter, &elements));
    else if (carries_shift)
        pf_known(cx, filter, &elements);
    double *response = carries_shift ? pf_alloc(cx, (size_t)f->after.channels, sizeof *response) : NULL;
    if (response)
        add_filter_response(cx, &f->layer, &elements, f->before.shifts, response);
    for (int64_t c = 0; response && c < f->after.channels; c++)
        f->after.shifts[c] += response[c] * f->after.factors[c];
    const double *factors[] = {scales_input ? f->before.factors : NULL,
                               scales_output ? f->after.factors : NULL};
    if (scales_input || scales_output)
        scale_filter(cx, &f->layer, &elements, factors);
}

static void change_input(pf_ctx *cx, const folding *f)
{
    pf_value x = f->before.x;
    if (f->keeps_shift)
        x = build_binary(cx, "add", x, channel_constant(cx, &f->before, f->before.shifts));
    pf_set_operand(cx, f->layer.op, !f->layer.filter_position, x);
}

static void change_own_bias(pf_ctx *cx, const folding *f)
{
    pf_tensor bias;
    pf_set_operand(cx, f->layer.op, OWN_BIAS,
                   copy_constant(cx, pf_operand(cx, f->layer.op, OWN_BIAS), &bias));
    for (size_t c = 0; bias.data && c < (size_t)f->after.channels; c++)
        pf_put_float(cx, &bias, c, pf_get_float(cx, &bias, c) * f->after.factors[c] + f->after.shifts[c]);
}

/* Replaces the result of the chain after the layer by the layer's result plus any bias, and keeps its name.
 */
static pf_status change_result(pf_ctx *cx, const folding *f)
{
    pf_value product = f->after.x, result = product;
    const char *name = pf_name(cx, f->after.result);
    if (has_own_bias(cx, &f->layer)) {
        change_own_bias(cx, f);
    } else if (shifts(&f->after)) {
        result = build_binary(cx, "add", product, channel_constant(cx, &f->after, f->after.shifts));
        pf_insert_before(cx, pf_producer(cx, result));
        pf_move(cx, f->layer.op);
    }
    pf_replace_uses(cx, f->after.result, result);
    if (result.id != product.id) /* its own operand was among the uses, if there was no chain */
        pf_set_operand(cx, pf_producer(cx, result), 0, product);
    if (f->after.len)
        pf_erase(cx, f->after.ops[f->after.len - 1]);
    pf_set_name(cx, product, "");
    return pf_set_name(cx, result, name);
}

pf_status fold_into_layer(pf_ctx *cx, pf_op op)
{
    folding f;
    if (!is_foldable(cx, op, &f.layer))
        return pf_skip(cx, "its filter is not known, or is large and shared");
    pf_status status = match(cx, &f);
    if (status)
        return status;
    change_filter(cx, &f);
    change_input(cx, &f);
    return change_result(cx, &f);
}
