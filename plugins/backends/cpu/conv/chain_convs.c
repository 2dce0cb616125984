/* cpu_chain_convs: makes a cpu.conv_chain of light convolutions that follow each other, and of the transpose
 * that puts an image's channels last for the first.
 *
 * A layer with few weights does little for each value that it reads and writes, so it is memory-bound. */
#include "convolutions.h"
#include "kit/passes/affine.h"
#include "kit/tuned/fused_conv.h"

enum { MOST_WEIGHTS = 10000, MOST_DEPTHWISE_CHANNELS = 128, MOST_PLANES = 4 };

typedef struct {
    pfk_chain chain;
    pf_op ops[PFK_LONGEST_CHAIN];
    pf_value x;
} match;

static bool all_zero(pf_ints list)
{
    while (list.len && list.at[list.len - 1] == 0)
        list.len--;
    return list.len == 0;
}

static bool has_plain_size(pf_ctx *cx, pf_op op)
{
    pf_value size = pf_operand(cx, op, CONV_OUTPUT_SIZE);
    pf_type type = pf_type_of(cx, size);
    return all_zero(pf_attr_ints(cx, op, "paddings")) && all_zero(pf_attr_ints(cx, op, "output_padding")) &&
           (!size.id || pf_element_count(&type) == 0);
}

static bool can_follow(pf_ctx *cx, const pfk_chain *chain, pf_op op)
{
    bool transposed = pf_op_is(cx, op, "cpu.conv_transpose");
    if ((!transposed && !pf_op_is(cx, op, "cpu.conv")) || accept_fused_conv(cx, op) ||
        !pf_attr_is(cx, op, "padding_algorithm", "EXPLICIT") || (transposed && !has_plain_size(cx, op)))
        return false;
    pf_type filter = pf_operand_type(cx, op, CONV_FILTER);
    pfk_conv conv = describe_conv(cx, op);
    return pf_element_count(&filter) <= MOST_WEIGHTS * (transposed ? 2 : 1) &&
           conv.groups <= MOST_DEPTHWISE_CHANNELS && pfk_chain_takes(chain, &conv);
}

/* The only user of a layer's result, if it takes that as its input. None if the layer has a residual. */
static pf_op next_layer(pf_ctx *cx, pf_op op)
{
    pf_value result = pf_result(cx, op, 0);
    pf_op next = pf_sole_user(cx, result);
    bool feeds = next.id && pf_operand(cx, next, 0).id == result.id && !pf_operand(cx, op, CONV_RESIDUAL).id;
    return feeds ? next : (pf_op){0};
}

/* A longer run is cut where the image is smallest, since that one goes through memory. */
static size_t best_length(const pfk_chain *chain)
{
    size_t best = 0;
    double pixels = 1, least = 0;
    for (size_t i = 0; i < chain->count; i++) {
        const pfk_conv *conv = &chain->layers[i].conv;
        double step = (double)(conv->vertical.stride * conv->horizontal.stride);
        pixels *= conv->transposed ? step : 1 / step;
        if (best < 2 || pixels * (double)conv->outputs <= least) {
            best = i + 1;
            least = pixels * (double)conv->outputs;
        }
    }
    return best;
}

static void gather_layers(pf_ctx *cx, pf_op op, match *found)
{
    pfk_chain *chain = &found->chain;
    for (; can_follow(cx, chain, op); op = next_layer(cx, op)) {
        found->ops[chain->count] = op;
        chain->layers[chain->count++].conv = describe_conv(cx, op);
    }
    if (chain->count == PFK_LONGEST_CHAIN && can_follow(cx, &(pfk_chain){0}, op))
        chain->count = best_length(chain);
}

static bool puts_channels_last(pf_ctx *cx, pf_op op)
{
    static const int64_t LAST[] = {0, 2, 3, 1};
    if (!pf_op_is(cx, op, "transpose") || pf_use_count(cx, pf_result(cx, op, 0)) != 1)
        return false;
    pf_ints perm = pf_attr_ints(cx, op, "perm");
    return perm.len == PF_COUNT(LAST) && memcmp(perm.at, LAST, sizeof LAST) == 0;
}

static pf_value build_chain(pf_ctx *cx, const match *found)
{
    enum { MOST = PFK_LONGEST_CHAIN };
    size_t count = found->chain.count;
    pf_value operands[CHAIN_RESIDUAL + 1] = {found->x};
    int64_t groups[MOST], transposed[MOST], strides[MOST][LAYER_STEPS], dilations[MOST][LAYER_STEPS],
        paddings[MOST][LAYER_PADDINGS];
    double parameters[MOST][LAYER_PARAMETERS];
    const char *activations = "";
    for (size_t i = 0; i < count; i++) {
        const pfk_conv *conv = &found->chain.layers[i].conv;
        const pfk_epilogue *e = &conv->epilogue;
        pf_op op = found->ops[i];
        operands[i * LAYER_OPERANDS + CHAIN_FILTER] = pf_operand(cx, op, CONV_FILTER);
        operands[i * LAYER_OPERANDS + CHAIN_FACTORS] = pf_operand(cx, op, CONV_FACTORS);
        operands[i * LAYER_OPERANDS + CHAIN_BIAS] = pf_operand(cx, op, CONV_BIAS);
        operands[CHAIN_RESIDUAL] = pf_operand(cx, op, CONV_RESIDUAL);
        groups[i] = (int64_t)conv->groups;
        transposed[i] = conv->transposed;
        memcpy(strides[i], pf_attr_ints(cx, op, "strides").at, sizeof strides[i]);
        memcpy(dilations[i], pf_attr_ints(cx, op, "dilations").at, sizeof dilations[i]);
        pf_ints pads = pf_attr_ints(cx, op, "paddings");
        for (size_t side = 0; side < LAYER_PADDINGS; side++)
            paddings[i][side] = pads.at[pads.len == LAYER_PADDINGS ? side : side / 2];
        memcpy(parameters[i], (double[]){e->alpha, e->beta, e->scale, e->shift}, sizeof parameters[i]);
        activations = pf_text(cx, "%s%s%s", activations, i ? " " : "", activation_name(e->activation));
    }
    pf_attr attrs[] = {pf_ints_attr("groups", groups, count),
                       pf_ints_attr("transposed", transposed, count),
                       pf_ints_attr("strides", strides[0], count * LAYER_STEPS),
                       pf_ints_attr("dilations", dilations[0], count * LAYER_STEPS),
                       pf_ints_attr("paddings", paddings[0], count * LAYER_PADDINGS),
                       pf_string_attr("activations", activations),
                       pf_floats_attr("parameters", parameters[0], count * LAYER_PARAMETERS),
                       pf_bool_attr("planar", true)};
    return pf_build(cx, "cpu.conv_chain", operands, PF_COUNT(operands), attrs,
                    PF_COUNT(attrs) - !found->chain.planar);
}

/* Ops are visited in order, so a layer that can be first is met before the others. */
static pf_status chain_from(pf_ctx *cx, pf_op first)
{
    match found = {.x = pf_operand(cx, first, CONV_INPUT)};
    gather_layers(cx, first, &found);
    pf_op before = pf_producer(cx, found.x);
    found.chain.planar = found.chain.layers[0].conv.inputs <= MOST_PLANES && puts_channels_last(cx, before);
    if (found.chain.count < (found.chain.planar ? 1 : 2))
        return pf_skip(cx, "it does not start a run of light convolutions");
    if (found.chain.planar)
        found.x = pf_operand(cx, before, 0);
    pf_op last = found.ops[found.chain.count - 1];
    pf_insert_before(cx, last);
    pf_value result = build_chain(cx, &found);
    return pf_replace(cx, last, &result, 1);
}

void add_chaining(pf_ctx *cx)
{
    pf_add_pattern(cx, "cpu_chain_convs", "cpu.conv", chain_from);
    pf_add_pattern(cx, "cpu_chain_convs", "cpu.conv_transpose", chain_from);
}
