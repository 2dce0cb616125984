/* Makes the test at a second batch size cheap for a model that declares a fixed image size. A fault that
 * depends on the batch shows at any image size, so both graphs run on small images for as far as they can.
 * Where later ops need the declared size, as a detector's anchors do, the values that they read are tiled up
 * to it. A pass may rely on the declared size, so only agreement counts: after anything else, the caller
 * repeats the test on full images. */
#include "comparer.h"
#include "kit/base/types.h"

enum { IMAGE_RANK = 4, FIRST_PIXEL_AXIS = 2 };

/* One of the two graphs. Its tables are by value. */
typedef struct {
    const snapshot *structure;
    pf_graph copy;        /* takes the small images */
    const snapshot *full; /* has the types for the new batch size and the declared image size */
    bool *misfit;         /* the value has no type at the small size, because it or an operand is refused */
    bool *boundary;       /* the value may be computed small, and tiled up for the ops after it */
} small_graph;

static bool has_fixed_image(const snapshot *g)
{
    for (size_t i = 0; i < g->inputs.len; i++) {
        const pf_type *type = &g->values[g->ops[g->inputs.at[i]].results.at[0]].type;
        if (type->rank == IMAGE_RANK && type->dims[0] < 0 && type->dims[FIRST_PIXEL_AXIS] > 0)
            return true;
    }
    return false;
}

static const pf_tensor *small_inputs(pf_ctx *cx, const comparer *c, input_recipe recipe)
{
    pf_graph copy = copy_of(cx, c->paired.reference->graph);
    port_list ports = ports_of(cx, "input");
    for (size_t i = 0; i < ports.len; i++) {
        pf_type type = pf_type_of(cx, ports.at[i].value);
        for (int axis = FIRST_PIXEL_AXIS; type.rank == IMAGE_RANK && axis < IMAGE_RANK; axis++)
            type.dims[axis] = PF_UNKNOWN;
        pf_set_type(cx, ports.at[i].value, type);
    }
    recipe.unchecked_sizes = true;
    const pf_tensor *inputs = generate_inputs(cx, &c->chosen->inputs, recipe);
    pf_close(cx, copy);
    size_t count = c->runs.input_count;
    return inputs && bytes_of(inputs, count) < bytes_of(c->accepted, count) / 2 ? inputs : NULL;
}

/* Clones a graph with the inputs' sizes: all of them, or only those that it leaves dynamic. */
static pf_graph copy_with_sizes(pf_ctx *cx, pf_graph original, const pf_tensor *inputs, bool all)
{
    pf_graph copy = copy_of(cx, original);
    port_list ports = ports_of(cx, "input");
    for (size_t i = 0; copy.id && i < ports.len; i++) {
        pf_type declared = pf_type_of(cx, ports.at[i].value), type = inputs[i].type;
        for (int axis = 0; axis < declared.rank; axis++) {
            bool pixels = declared.rank == IMAGE_RANK && axis >= FIRST_PIXEL_AXIS;
            if (declared.dims[axis] >= 0 && !(all && pixels))
                type.dims[axis] = declared.dims[axis];
        }
        pf_set_type(cx, ports.at[i].value, type);
    }
    return copy;
}

/* Infers the copy's types op by op. Returns whether every op takes the small size. */
static bool infer_small_types(pf_ctx *cx, small_graph *g)
{
    bool all_fit = true;
    pf_select(cx, g->copy);
    PF_EACH_OP(cx, op, pf_body(cx)) {
        const op_info *info = &g->structure->ops[op.id];
        bool misfit = false;
        for (size_t i = 0; i < info->operands.len; i++)
            misfit |= g->misfit[info->operands.at[i]];
        misfit = misfit || (pf_infer(cx, op) && pf_take_error(cx));
        for (size_t i = 0; i < info->results.len; i++)
            g->misfit[info->results.at[i]] = misfit;
        all_fit &= !misfit;
    }
    return all_fit;
}

/* The value's small type if it can be tiled up to its full type, and otherwise a type with no dtype. */
static pf_type tileable_type(pf_ctx *cx, const small_graph *g, uint32_t value)
{
    pf_select(cx, g->copy);
    pf_type small = pf_type_of(cx, (pf_value){value});
    const pf_type *full = &g->full->values[value].type;
    bool tileable = !g->misfit[value] && pf_is_float(small.dtype) && small.rank == full->rank &&
                    pf_element_count(&small) > 0 && pf_element_count(full) > 0;
    return tileable ? small : (pf_type){0};
}

/* Both graphs must be cut at the same places, so only inputs and pairs that have agreed are boundaries. */
static void mark_boundaries(pf_ctx *cx, const comparer *c, small_graph *reference, small_graph *candidate)
{
    for (uint32_t value = 1; value < candidate->structure->id_limit; value++) {
        uint32_t other = c->paired.counterparts[value], number = c->paired.pair_numbers[value];
        if (!other || (number && !has_agreed(&c->coverage[number - 1])))
            continue;
        pf_type small = tileable_type(cx, candidate, value),
                other_small = tileable_type(cx, reference, other);
        candidate->boundary[value] = reference->boundary[other] =
            small.dtype && types_identical(&small, &other_small);
    }
}

/* The last axis goes first, while the tensor is small, since it is copied element by element. */
static pf_value tile_up(pf_ctx *cx, pf_value value, const pf_type *full)
{
    pf_type small = pf_type_of(cx, value);
    for (int axis = small.rank - 1; axis >= 0; axis--) {
        size_t size = (size_t)full->dims[axis];
        int64_t *indices = full->dims[axis] == small.dims[axis] ? NULL : pf_alloc(cx, size, sizeof *indices);
        if (!indices)
            continue;
        for (size_t i = 0; i < size; i++)
            indices[i] = (int64_t)i % small.dims[axis];
        pf_attr along = pf_int_attr("axis", axis);
        value = pf_build(cx, "index_select", (pf_value[]){value, pf_constant_ints(cx, indices, size)}, 2,
                         &along, 1);
    }
    return value;
}

/* Walks back from the misfits and the outputs to the boundaries, and makes the ops between run at full size.
 */
static void restore_full_size(pf_ctx *cx, const small_graph *g)
{
    const snapshot *s = g->structure;
    bool *needs_full = pf_alloc(cx, s->id_limit, sizeof *needs_full); /* by op */
    id_list ops = s->blocks[s->body].ops;
    pf_select(cx, g->copy);
    for (size_t position = ops.len; position-- && !pf_check(cx);) {
        pf_op op = {ops.at[position]};
        const op_info *info = &s->ops[op.id];
        bool output = op_is(info, "output");
        if (!output && !needs_full[op.id] && !(info->results.len && g->misfit[info->results.at[0]]))
            continue;
        pf_insert_before(cx, op);
        for (size_t i = 0; i < info->operands.len; i++) {
            uint32_t value = info->operands.at[i];
            if (!g->boundary[value])
                needs_full[s->values[value].op] = true;
            else if (!output)
                pf_set_operand(cx, op, i, tile_up(cx, (pf_value){value}, &g->full->values[value].type));
        }
    }
    pf_sort(cx);
}

static bool agree_on(pf_ctx *cx, comparer *c, pf_graph reference, pf_graph candidate, const pf_tensor *inputs)
{
    close_sessions(cx, &c->runs);
    lockstep runs = c->runs;
    runs.reference.graph = reference;
    runs.candidate.graph = candidate;
    runs.reference.block_ran = runs.candidate.block_ran = NULL;
    runs.reference.inputs = runs.candidate.inputs = inputs;
    pair_coverage *unused = pf_alloc(cx, c->paired.pairs.len, sizeof *unused);
    test_result done = run_test(cx, &c->paired, &runs, c->chosen->tolerance, unused);
    close_sessions(cx, &runs);
    return !pf_take_error(cx) && !done.rejection && !done.difference;
}

static bool agree_when_tiled(pf_ctx *cx, comparer *c, small_graph *reference, small_graph *candidate,
                             const pf_tensor *inputs)
{
    small_graph *both[] = {reference, candidate};
    pf_graph full[PF_COUNT(both)];
    for (size_t i = 0; i < PF_COUNT(both); i++) {
        full[i] = copy_with_sizes(cx, both[i]->structure->graph, inputs, false);
        pf_sort(cx);
        both[i]->full = take_snapshot(cx, full[i]);
    }
    if (!pf_check(cx))
        mark_boundaries(cx, c, reference, candidate);
    for (size_t i = 0; i < PF_COUNT(both); i++) {
        restore_full_size(cx, both[i]);
        pf_close(cx, full[i]);
    }
    return !pf_check(cx) && agree_on(cx, c, reference->copy, candidate->copy, inputs);
}

static small_graph small_copy(pf_ctx *cx, const runner *run, const pf_tensor *inputs)
{
    return (small_graph){run->structure, copy_with_sizes(cx, run->graph, inputs, true),
                         .misfit = pf_alloc(cx, run->structure->id_limit, sizeof(bool)),
                         .boundary = pf_alloc(cx, run->structure->id_limit, sizeof(bool))};
}

const pf_tensor *agree_on_small_images(pf_ctx *cx, comparer *c, input_recipe recipe)
{
    const pairing *p = &c->paired;
    bool branches =
        p->reference->nested_blocks.len || p->candidate->nested_blocks.len; /* may test the size */
    if (branches || c->runs.candidate.optimised || !has_fixed_image(p->reference))
        return NULL;
    const pf_tensor *inputs = small_inputs(cx, c, recipe);
    bool agree = false;
    if (inputs) {
        small_graph reference = small_copy(cx, &c->runs.reference, inputs);
        small_graph candidate = small_copy(cx, &c->runs.candidate, inputs);
        if (!pf_check(cx)) {
            bool reference_fits = infer_small_types(cx, &reference);
            bool candidate_fits = infer_small_types(cx, &candidate);
            agree = (reference_fits && candidate_fits &&
                     agree_on(cx, c, reference.copy, candidate.copy, inputs)) ||
                    agree_when_tiled(cx, c, &reference, &candidate, inputs);
        }
        pf_close(cx, reference.copy);
        pf_close(cx, candidate.copy);
    }
    pf_take_error(cx);
    return agree ? inputs : NULL;
}
