/* dynamic_inputs: finds the declared sizes that a graph enforces, by trying shape inference at others. The
 * host hides the rest from passes. All the trials are made on copies of the graph. */
#include "kit/base/containers.h"

#include <pf_ir.h>
#include <pf_pipeline.h>

typedef struct {
    LIST(pf_retyping) hidden; /* the inputs come first */
    size_t input_count;
    pf_type *declared;        /* by input */
    unsigned *broadcast_axes; /* by input: a bit for each axis that takes only its declared size, or 1 */
    size_t probed;            /* the input whose sizes are being tried */
    void (*dry_run)(pf_ctx *cx, void *arg);
    void *dry_run_arg;
    bool broadcast_ruled_out;
} search;

static void hide(pf_ctx *cx, search *s, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    bool has_fixed_size = false;
    for (int axis = 0; axis < type.rank; axis++)
        has_fixed_size |= type.dims[axis] >= 0;
    if (type.kind == PF_TENSOR && has_fixed_size)
        PUSH(cx, s->hidden, (pf_retyping){value, pf_tensor_type(type.dtype, type.rank, NULL)});
}

static void apply_hidden_types(pf_ctx *cx, const search *s)
{
    for (size_t i = 0; i < s->hidden.len; i++)
        pf_set_type(cx, s->hidden.at[i].value, s->hidden.at[i].type);
}

/* Whether shape inference accepts an input of that size in the graph's first ops. It overwrites their types.
 */
static bool takes_size(pf_ctx *cx, pf_value input, int axis, int64_t size)
{
    enum { MOST_OPS = 64 };
    pf_type type = pf_type_of(cx, input), tried = type;
    tried.dims[axis] = size;
    pf_set_type(cx, input, tried);
    int left = MOST_OPS;
    PF_EACH_OP(cx, op, pf_body(cx)) {
        if (!left || !pf_schema_of(cx, op) || pf_infer(cx, op))
            break;
        left -= pf_operand_count(cx, op) && !pf_is_weight(cx, pf_operand(cx, op, 0));
    }
    bool taken = !pf_take_error(cx);
    pf_set_type(cx, input, type);
    return taken;
}

static bool takes_other_sizes(pf_ctx *cx, pf_value input, int axis, int64_t size)
{
    const int64_t others[] = {size + 1, 2 * size, size - 1, size / 2};
    for (size_t i = 0; i < PF_COUNT(others); i++)
        if (others[i] > 1 && takes_size(cx, input, axis, others[i]))
            return true;
    return false;
}

/* Keeps the sizes that a weight enforces, such as the channels of a convolution. An axis that also accepts 1,
 * by broadcasting, is recorded. */
static void keep_enforced_sizes(pf_ctx *cx, void *arg)
{
    search *s = arg;
    pf_retyping *input = &s->hidden.at[s->probed];
    apply_hidden_types(cx, s);
    for (int axis = 0; axis < input->type.rank; axis++) {
        int64_t size = s->declared[s->probed].dims[axis];
        if (size <= 1 || takes_other_sizes(cx, input->value, axis, size) ||
            !takes_size(cx, input->value, axis, size))
            continue;
        input->type.dims[axis] = size;
        s->broadcast_axes[s->probed] |= (unsigned)takes_size(cx, input->value, axis, 1) << axis;
    }
}

/* Finds whether, after the passes, the graph refuses a 1 for each size that only broadcasting enforces. */
static void try_broadcast_after_passes(pf_ctx *cx, void *arg)
{
    search *s = arg;
    apply_hidden_types(cx, s);
    s->dry_run(cx, s->dry_run_arg);
    bool refuses = !pf_check(cx);
    for (size_t i = 0; i < s->input_count; i++)
        for (int axis = 0; refuses && axis < s->declared[i].rank; axis++)
            refuses = !(s->broadcast_axes[i] >> axis & 1) || !takes_size(cx, s->hidden.at[i].value, axis, 1);
    s->broadcast_ruled_out = refuses;
}

static void hide_broadcast_sizes(search *s)
{
    for (size_t i = 0; i < s->input_count; i++)
        for (int axis = 0; axis < s->declared[i].rank; axis++)
            if (s->broadcast_axes[i] >> axis & 1)
                s->hidden.at[i].type.dims[axis] = PF_UNKNOWN;
}

static pf_retypings find_dynamic_types(pf_ctx *cx, void (*dry_run)(pf_ctx *cx, void *arg), void *arg)
{
    search s = {.dry_run = dry_run, .dry_run_arg = arg};
    PF_EACH_OP(cx, op, pf_body(cx))
        if (pf_op_is(cx, op, "input") && !pf_note(cx, pf_result(cx, op, 0), PF_TRUSTED_SIZES).kind)
            hide(cx, &s, pf_result(cx, op, 0));
    s.input_count = s.hidden.len;
    s.declared = pf_alloc(cx, s.input_count, sizeof *s.declared);
    s.broadcast_axes = pf_alloc(cx, s.input_count, sizeof *s.broadcast_axes);
    if (!s.input_count || !s.declared || !s.broadcast_axes)
        return (pf_retypings){0};
    bool broadcasts = false;
    for (s.probed = 0; s.probed < s.input_count && pf_is_sorted(cx); s.probed++) {
        s.declared[s.probed] = pf_type_of(cx, s.hidden.at[s.probed].value);
        pf_ir_of(cx)->try_on_copy(cx, keep_enforced_sizes, &s);
        broadcasts |= s.broadcast_axes[s.probed] != 0;
    }
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        for (size_t i = 0; !pf_schema_of(cx, op) && i < pf_result_count(cx, op); i++)
            hide(cx, &s, pf_result(cx, op, i));
    if (broadcasts)
        pf_ir_of(cx)->try_on_copy(cx, try_broadcast_after_passes, &s);
    if (!s.broadcast_ruled_out)
        hide_broadcast_sizes(&s);
    return (pf_retypings){s.hidden.at, s.hidden.len};
}

PF_PLUGIN(cx)
{
    static const pf_dynamic_inputs_api DYNAMIC_INPUTS = {sizeof DYNAMIC_INPUTS, find_dynamic_types};
    pf_add_extension(cx, PF_DYNAMIC_INPUTS_EXTENSION, &DYNAMIC_INPUTS);
}
