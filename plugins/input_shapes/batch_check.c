/* Runs the original on noise at its own batch, and the rewritten graph on the same items: all in another
 * order with one repeated, and then one alone. Each item must get the results that it got before. */
#include "batch_check.h"

#include "kit/base/types.h"
#include "kit/inputs/generate.h"

enum { RUNS_AT_BATCH_OF_ONE = 3, MOST_INNER_BYTES = 256 << 20, TIMEOUT_SECONDS = 300 };

/* Where the items lie in a tensor. `inner` is 0 for one that does not hold the batch. */
typedef struct {
    int axis;
    int64_t inner;
} item_layout;

/* An operand to compare. Ops keep their ids in both graphs, though the operand may have been replaced. */
typedef struct {
    pf_op op;
    size_t operand;
    item_layout layout;
} probe;

typedef struct {
    pf_graph original, rewritten;
    int64_t old_batch;
    size_t runs; /* of the original */
    input_recipe recipe;
    LIST(probe) probes;
    pf_tensor *inputs[RUNS_AT_BATCH_OF_ONE], *results[RUNS_AT_BATCH_OF_ONE];
} batch_check;

/* Reads the metadata that the pass `rebatch` left. */
static item_layout layout_of(pf_ctx *cx, pf_value value)
{
    pf_attr note = pf_note(cx, value, "items");
    const int64_t *numbers = note.items;
    return note.len == 2 && pf_type_of(cx, value).kind == PF_TENSOR
               ? (item_layout){(int)numbers[0], numbers[1]}
               : (item_layout){0};
}

static pf_op producer_of(pf_ctx *cx, const probe *at)
{
    return pf_producer(cx, pf_operand(cx, at->op, at->operand));
}

static void add_probe(pf_ctx *cx, batch_check *check, pf_op op, size_t operand)
{
    item_layout layout = layout_of(cx, pf_operand(cx, op, operand));
    if (layout.inner)
        PUSH(cx, check->probes, (probe){op, operand, layout});
}

/* The rows that NMS keeps cannot be told apart by item, so its operands are compared instead. */
static void probe_outputs(pf_ctx *cx, batch_check *check)
{
    PF_EACH_OP(cx, op, pf_body(cx)) {
        pf_value first = pf_result_count(cx, op) ? pf_result(cx, op, 0) : pf_no_value();
        bool ragged = first.id && pf_note(cx, first, "items").len && !layout_of(cx, first).inner;
        for (size_t i = 0; (ragged || pf_op_is(cx, op, "output")) && i < pf_operand_count(cx, op); i++)
            add_probe(cx, check, op, i);
    }
}

/* Adds outputs for the probes to a copy of the current graph, after its own. */
static pf_session open_probed(pf_ctx *cx, const batch_check *check, bool reference, size_t *output_count)
{
    pf_graph own = pf_current_graph(cx), copy = pf_clone(cx);
    *output_count = ports_of(cx, "output").len + check->probes.len;
    pf_insert_at_end(cx, pf_body(cx));
    for (size_t i = 0; i < check->probes.len; i++) {
        pf_value value = pf_operand(cx, check->probes.at[i].op, check->probes.at[i].operand);
        pf_attr name = pf_string_attr("name", pf_text(cx, PF_INVENTED_NAME "probe_%zu", i));
        pf_create(cx, "output", &value, 1, &name, 1, 0);
    }
    pf_session session =
        pf_sort(cx)
            ? (pf_session){0}
            : pf_session_open(cx, &(pf_run_options){.reference = reference, .timeout = TIMEOUT_SECONDS});
    pf_close(cx, copy);
    pf_select(cx, own);
    return session;
}

/* Gives the probes' tensors, which live until the next run. NULL on failure. */
static pf_tensor *run_probed(pf_ctx *cx, const batch_check *check, pf_session session,
                             const pf_tensor *inputs, size_t output_count)
{
    pf_tensor *outputs = pf_alloc(cx, output_count, sizeof *outputs);
    if (pf_check(cx) || pf_session_run(cx, session, inputs, ports_of(cx, "input").len, outputs, output_count))
        return NULL;
    return outputs + output_count - check->probes.len;
}

/* Inputs that do not hold the batch stay the same from run to run. */
static pf_tensor *make_batch(pf_ctx *cx, const batch_check *check, size_t run)
{
    pf_tensor *inputs = generate_inputs(cx, &(pf_input_options){.seed = (long)run}, check->recipe);
    pf_select(cx, check->rewritten);
    port_list ports = ports_of(cx, "input");
    for (size_t i = 0; inputs && run && i < ports.len; i++)
        if (!layout_of(cx, ports.at[i].value).inner)
            inputs[i] = check->inputs[0][i];
    pf_select(cx, check->original);
    return inputs;
}

/* The current graph is the original. */
static pf_status run_original(pf_ctx *cx, batch_check *check, pf_session session, size_t output_count)
{
    for (size_t run = 0; run < check->runs; run++) {
        check->inputs[run] = make_batch(cx, check, run);
        pf_tensor *results = check->results[run] =
            run_probed(cx, check, session, check->inputs[run], output_count);
        if (!results)
            return PF_FAILED;
        for (size_t i = 0; i < check->probes.len; i++)
            results[i].data = scratch_copy(cx, results[i].data, pf_byte_count(&results[i].type));
    }
    return pf_check(cx);
}

static pf_status record_original(pf_ctx *cx, batch_check *check, bool reference)
{
    size_t output_count;
    pf_select(cx, check->original);
    pf_session session = open_probed(cx, check, reference, &output_count);
    while (session.id && run_original(cx, check, session, output_count)) {
        const char *error = pf_take_error(cx);
        if (pf_check(cx) || !next_fallback(cx, &check->recipe) || check->recipe.sizes_skipped) {
            pf_fail(cx, "%s", error);
            break;
        }
    }
    pf_session_close(cx, session);
    pf_select(cx, check->rewritten);
    return pf_locate_error(cx, "no item can be checked, since the model does not run on noise");
}

/* Joins `count` items of tensor `i` of the original's runs, from the second item on wrapping round at the
 * end. */
static pf_tensor take_items(pf_ctx *cx, const batch_check *check, pf_tensor *const *runs, size_t i,
                            item_layout layout, size_t count)
{
    pf_tensor taken = runs[0] ? runs[0][i] : (pf_tensor){0};
    size_t batch = (size_t)check->old_batch, bytes = pf_byte_count(&taken.type);
    if (!layout.inner)
        return taken;
    for (size_t run = 0; run < check->runs; run++)
        if (!types_identical(&runs[run][i].type, &taken.type) || layout.axis >= taken.type.rank ||
            taken.type.dims[layout.axis] % (check->old_batch * layout.inner))
            return pf_fail(cx, "the items give results of different sizes"), taken;
    size_t piece = pf_dtype_size(taken.type.dtype) * (size_t)layout.inner;
    for (int axis = layout.axis + 1; axis < taken.type.rank; axis++)
        piece *= (size_t)taken.type.dims[axis];
    taken.type.dims[layout.axis] = taken.type.dims[layout.axis] / check->old_batch * (int64_t)count;
    char *to = taken.data = pf_alloc(cx, bytes / batch, count);
    for (size_t outer = 0; to && outer * batch * piece < bytes; outer++)
        for (size_t k = 0; k < count; k++, to += piece) {
            size_t item = (k + 1) % (check->runs * batch);
            memcpy(to, (const char *)runs[item / batch][i].data + (outer * batch + item % batch) * piece,
                   piece);
        }
    return taken;
}

static size_t item_count(const batch_check *check)
{
    return check->runs * (size_t)check->old_batch;
}

/* Returns the first probe at which a batch of `count` items differs, or NULL. */
static const probe *compare_batch(pf_ctx *cx, const batch_check *check, pf_session session,
                                  size_t output_count, size_t count)
{
    port_list ports = ports_of(cx, "input");
    pf_tensor *inputs = pf_alloc(cx, ports.len, sizeof *inputs);
    for (size_t i = 0; inputs && i < ports.len; i++)
        inputs[i] = take_items(cx, check, check->inputs, i, layout_of(cx, ports.at[i].value), count);
    const pf_tensor *results = run_probed(cx, check, session, inputs, output_count);
    for (size_t i = 0; results && i < check->probes.len; i++) {
        pf_tensor expected = take_items(cx, check, check->results, i, check->probes.at[i].layout, count);
        if (pf_check(cx))
            return pf_locate_error(cx, "op %s", pf_describe(cx, producer_of(cx, &check->probes.at[i]))), NULL;
        pf_difference found = pf_compare(cx, &expected, &results[i]);
        if (!(found.error <= found.bound))
            return &check->probes.at[i];
    }
    return NULL;
}

static const probe *find_difference(pf_ctx *cx, batch_check *check, bool reference)
{
    size_t output_count;
    if (record_original(cx, check, reference))
        return NULL;
    pf_session session = open_probed(cx, check, reference, &output_count);
    const probe *found = compare_batch(cx, check, session, output_count, item_count(check) + 1);
    if (!found)
        found = compare_batch(cx, check, session, output_count, 1);
    pf_session_close(cx, session);
    return found;
}

/* Probes the operands that both graphs have, as far as memory allows, to name the op that makes the
 * difference. */
static pf_op find_culprit(pf_ctx *cx, batch_check *check, pf_op last)
{
    size_t bytes = 0;
    check->probes.len = 0;
    pf_select(cx, check->original);
    PF_EACH_OP(cx, op, pf_body(cx))
        for (size_t i = 0; i < pf_operand_count(cx, op) && bytes < MOST_INNER_BYTES; i++) {
            pf_value value = pf_operand(cx, op, i);
            pf_type type = pf_type_of(cx, value);
            pf_select(cx, check->rewritten);
            if (pf_op_exists(cx, op) && pf_operand(cx, op, i).id == value.id) {
                add_probe(cx, check, op, i);
                bytes += layout_of(cx, value).inner ? pf_byte_count(&type) * check->runs : 0;
            }
            pf_select(cx, check->original);
        }
    const probe *first = find_difference(cx, check, false);
    pf_take_error(cx);
    return first ? producer_of(cx, first) : last;
}

pf_batch_check check_each_item(pf_ctx *cx, pf_graph original, pf_graph rewritten, int64_t old_batch)
{
    batch_check check = {
        original, rewritten, old_batch, old_batch == 1 ? RUNS_AT_BATCH_OF_ONE : 1,
        .recipe = {
            .batch = old_batch, .spread = 1, .integers = INTEGERS_SMALL, .image_info = IMAGE_INFO_SCALE}};
    pf_select(cx, original);
    port_list inputs = ports_of(cx, "input");
    for (size_t i = 0; i < inputs.len;
         i++) /* drops the model's examples, which would be the same in every run */
        pf_set_note(cx, inputs.at[i].value, pf_bool_attr(PF_EXAMPLE, false));
    pf_select(cx, check.rewritten);
    probe_outputs(cx, &check);
    pf_batch_check report = {old_batch, (int64_t)item_count(&check) + 1, (int64_t)check.probes.len};
    /* Tuned kernels may round differently at another batch, which a quantiser or an argmax magnifies. */
    const probe *found = find_difference(cx, &check, false) ? find_difference(cx, &check, true) : NULL;
    if (found) {
        pf_op culprit = find_culprit(cx, &check, producer_of(cx, found));
        pf_fail(cx, "op %s: it gives an item of a batch other results than the original does",
                pf_describe(cx, culprit));
    }
    return report;
}
