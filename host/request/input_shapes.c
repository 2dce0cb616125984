/* A size that the model leaves dynamic is simply declared. One that it fixes may be in its constants too:
 * those of a batch are rewritten and then checked, and those of any other dimension are refused. */
#include "request/input_shapes.h"

#include "base/api.h"
#include "io/io.h"
#include "ir/handles.h"
#include "pipeline/declared_sizes.h"
#include "pipeline/pipeline.h"

#include <ctype.h>
#include <inttypes.h>

#define BATCH_REPORT "batch_report"

enum { NO_AXIS = -1 };

typedef struct {
    port_list inputs;
    pf_type *wanted;
} new_shapes;

typedef struct {
    int64_t old, wanted; /* `old` is 0 if no batch changes */
    int *axes;           /* for each input, or NO_AXIS */
} batch_change;

/* 1,3,48,320 or 1x3x48x320 or [1, 3, 48, 320]. A size of -1 or ? stays open. */
static pf_type parse_shape(pf_ctx *cx, const char *text, pf_dtype dtype)
{
    pf_type type = pf_tensor_type(dtype, 0, NULL);
    for (const char *at = text; *(at += strspn(at, "[]() ,xX"));) {
        size_t open = *at == '?' ? 1 : strncmp(at, "-1", 2) == 0 && !isdigit((unsigned char)at[2]) ? 2 : 0;
        if (type.rank == PF_MAX_RANK || (!open && !isdigit((unsigned char)*at))) {
            pf_fail(cx, "'%s' is not a shape such as 1,3,48,320", text);
            break;
        }
        type.dims[type.rank++] = open ? PF_UNKNOWN : strtoll(at, (char **)&at, 10);
        at += open;
    }
    return type;
}

static void read_shapes(pf_ctx *cx, pf_words words, new_shapes to)
{
    for (size_t i = 0; i < to.inputs.len; i++)
        to.wanted[i] = pf_type_of(cx, to.inputs.at[i].value);
    for (size_t i = 0; i < words.len; i++) {
        const char *shape;
        const port *input = assigned_input(cx, to.inputs, words.at[i], &shape);
        if (!input)
            return;
        pf_type *type = &to.wanted[input - to.inputs.at];
        *type = parse_shape(cx, shape, type->dtype);
        if (!check_type(cx, type) && !check_input_rank(cx, input, *type))
            trust_sizes_of(cx, input->value);
    }
}

static bool overrides(pf_ctx *cx, new_shapes to, size_t input, int axis)
{
    pf_type declared = pf_type_of(cx, to.inputs.at[input].value);
    return axis < declared.rank && declared.dims[axis] >= 0 &&
           declared.dims[axis] != to.wanted[input].dims[axis];
}

static bool overrides_any(pf_ctx *cx, new_shapes to)
{
    for (size_t i = 0; i < to.inputs.len; i++)
        for (int axis = 0; axis < to.wanted[i].rank; axis++)
            if (overrides(cx, to, i, axis))
                return true;
    return false;
}

/* The first axis of a sequence input counts rows, not items. */
static int batch_axis_of(pf_ctx *cx, new_shapes to, size_t input, const batch_change *batch)
{
    pf_value value = to.inputs.at[input].value;
    pf_type declared = pf_type_of(cx, value), wanted = to.wanted[input];
    if (pf_attr_int(cx, pf_producer(cx, value), "lod_level"))
        return NO_AXIS;
    for (int axis = 0; axis < declared.rank; axis++)
        if (overrides(cx, to, input, axis) && declared.dims[axis] == batch->old &&
            (wanted.dims[axis] == batch->wanted || wanted.dims[axis] < 0 || batch->wanted < 0))
            return axis;
    bool follows =
        declared.rank > 0 && declared.dims[0] < 0 && (wanted.dims[0] < 0 || wanted.dims[0] == batch->wanted);
    return follows ? 0 : NO_AXIS;
}

/* Takes the first size that is overridden along `axis` for the batch. */
static batch_change find_batch(pf_ctx *cx, new_shapes to, int axis)
{
    batch_change batch = {.axes = pf_alloc(cx, to.inputs.len, sizeof(int))};
    for (size_t i = 0; batch.axes && i < to.inputs.len && !batch.old; i++) {
        pf_value value = to.inputs.at[i].value;
        if (overrides(cx, to, i, axis) && !pf_attr_int(cx, pf_producer(cx, value), "lod_level")) {
            batch.old = pf_type_of(cx, value).dims[axis];
            batch.wanted = to.wanted[i].dims[axis];
        }
    }
    for (size_t i = 0; batch.old && i < to.inputs.len; i++)
        batch.axes[i] = batch_axis_of(cx, to, i, &batch);
    return batch;
}

static void set_size(pf_ctx *cx, pf_value input, int axis, int64_t size)
{
    pf_type type = pf_type_of(cx, input);
    if (axis != NO_AXIS) {
        type.dims[axis] = size;
        pf_set_type(cx, input, type);
    }
}

/* Clones the current graph with exact input sizes: its own, else the wanted ones, else some that fit. */
static pf_graph clone_with_exact_sizes(pf_ctx *cx, new_shapes to, batch_change batch)
{
    pf_graph copy = pf_clone(cx);
    for (size_t i = 0; i < to.inputs.len && !pf_check(cx); i++) {
        pf_value input = to.inputs.at[i].value;
        pf_type declared = pf_type_of(cx, input), exact = to.wanted[i];
        for (int axis = 0; axis < declared.rank; axis++)
            exact.dims[axis] = declared.dims[axis] >= 0 ? declared.dims[axis] : exact.dims[axis];
        pf_set_type(cx, input, exact);
        set_size(cx, input, batch.old ? batch.axes[i] : NO_AXIS, batch.old);
    }
    const pf_tensor *picked = make_inputs(cx, &(request){0}, 1);
    for (size_t i = 0; picked && i < to.inputs.len; i++)
        pf_set_type(cx, to.inputs.at[i].value, picked[i].type);
    verify_graph(cx);
    return copy;
}

static pf_status run_one_pass(pf_ctx *cx, const char *name)
{
    json_t *steps = pf_check(cx) ? NULL : pipeline_of_passes(cx, name);
    if (steps)
        run_steps(cx, steps, NULL);
    json_decref(steps);
    return pf_check(cx);
}

static void note_batch(pf_ctx *cx, new_shapes to, const batch_change *batch)
{
    for (size_t i = 0; i < to.inputs.len; i++) {
        int64_t axis = batch ? batch->axes[i] : NO_AXIS;
        pf_set_note(
            cx, to.inputs.at[i].value,
            pf_ints_attr("batch", (int64_t[]){axis, batch ? batch->old : 0}, axis == NO_AXIS ? 0 : 2));
    }
}

/* Leaves the current graph as it was, unless all goes well. */
static pf_status change_batch(pf_ctx *cx, new_shapes to, batch_change batch)
{
    graph *own = host(cx)->graph;
    pf_graph original = clone_with_exact_sizes(cx, to, batch), rewritten = pf_clone(cx);
    note_batch(cx, to, &batch);
    run_one_pass(cx, "rebatch");
    note_batch(cx, to, NULL);
    for (size_t i = 0; i < to.inputs.len; i++)
        set_size(cx, to.inputs.at[i].value, batch.axes[i], PF_UNKNOWN);
    batch_report report = verify_graph(cx) ? (batch_report){0} : check_each_item(cx, original, batch.old);
    pf_set_note(cx, PF_WHOLE_GRAPH,
                pf_ints_attr(BATCH_REPORT, (int64_t[]){report.old_batch, report.items, report.outputs}, 3));
    for (size_t i = 0; i < to.inputs.len && !pf_check(cx); i++) {
        pf_value input = to.inputs.at[i].value;
        pf_set_type(cx, input, value_at(own, input.id)->type);
        if (batch.axes[i] != NO_AXIS)
            set_size(cx, input, batch.axes[i], to.wanted[i].dims[batch.axes[i]]);
    }
    if (!pf_check(cx)) {
        graph stored = *own;
        *own = *host(cx)->graph;
        *host(cx)->graph = stored;
    }
    pf_close(cx, rewritten);
    pf_close(cx, original);
    host(cx)->graph = own;
    return pf_locate_error(cx, "cannot change the batch of %" PRId64, batch.old);
}

/* A dimension that becomes dynamic is tried at `factor` times its old size. */
static pf_status try_other_dimensions(pf_ctx *cx, new_shapes to, double factor)
{
    graph *own = host(cx)->graph;
    pf_type *declared = pf_alloc(cx, to.inputs.len, sizeof *declared);
    for (size_t i = 0; declared && i < to.inputs.len; i++)
        declared[i] = pf_type_of(cx, to.inputs.at[i].value);
    pf_graph copy = clone_with_exact_sizes(cx, to, (batch_change){0});
    for (size_t i = 0; declared && i < to.inputs.len && !pf_check(cx); i++) {
        pf_type type = pf_type_of(cx, to.inputs.at[i].value);
        for (int axis = 0; axis < declared[i].rank; axis++) {
            int64_t wanted = to.wanted[i].dims[axis], scaled = (int64_t)((double)type.dims[axis] * factor);
            if (declared[i].dims[axis] >= 0)
                type.dims[axis] = wanted >= 0 ? wanted : scaled > 0 ? scaled : 2;
        }
        pf_set_note(cx, to.inputs.at[i].value, pf_ints_attr("new_sizes", type.dims, (size_t)type.rank));
    }
    run_one_pass(cx, "check_new_sizes");
    pf_close(cx, copy);
    host(cx)->graph = own;
    return pf_check(cx);
}

/* A table of positions may allow only smaller sizes, and a time-major model has its batch second. */
static pf_status check_other_dimensions(pf_ctx *cx, new_shapes to, bool batch_changed)
{
    if (!overrides_any(cx, to) || !try_other_dimensions(cx, to, 2))
        return pf_check(cx);
    const char *refusal = pf_text(cx, "%s", host(cx)->error);
    clear_error(cx);
    if (!try_other_dimensions(cx, to, 0.5))
        return PF_OK;
    clear_error(cx);
    batch_change second = batch_changed ? (batch_change){0} : find_batch(cx, to, 1);
    if (second.old && !change_batch(cx, to, second))
        return check_other_dimensions(cx, to, true);
    clear_error(cx);
    return pf_fail(cx, "%s", refusal);
}

static pf_status declare_shapes(pf_ctx *cx, pf_words words, bool as_stored_if_refused)
{
    if (!words.len || check_idle(cx))
        return pf_check(cx);
    new_shapes to = {ports_of(cx, "input")};
    to.wanted = pf_alloc(cx, to.inputs.len, sizeof *to.wanted);
    if (to.wanted)
        read_shapes(cx, words, to);
    const char *refusal = NULL;
    if (to.wanted && !pf_check(cx)) {
        batch_change batch = find_batch(cx, to, 0);
        if ((batch.old && change_batch(cx, to, batch)) || check_other_dimensions(cx, to, batch.old))
            refusal = pf_text(cx, "%s", host(cx)->error);
        if (as_stored_if_refused)
            clear_error(cx);
    }
    for (size_t i = 0; to.wanted && i < to.inputs.len && !pf_check(cx); i++)
        declare_input(cx, &to.inputs.at[i], to.wanted[i]);
    if (!verify_graph(cx) && refusal)
        pf_say(stderr, "the model is taken as stored, as Paddle takes it: %s", refusal);
    return pf_locate_error(cx, "%s, with --input-shape", graph_path(host(cx)->graph));
}

pf_status sdk_declare_input_shapes(pf_ctx *cx, pf_words shapes)
{
    return declare_shapes(cx, shapes, false);
}

pf_graph load_model(pf_ctx *cx, const request *asked, const char *model)
{
    pf_graph loaded = pf_load(cx, model, asked->params);
    declare_shapes(cx, asked->input_shapes, !asked->output);
    return loaded;
}

batch_report batch_report_of(pf_ctx *cx)
{
    pf_attr note = pf_note(cx, PF_WHOLE_GRAPH, BATCH_REPORT);
    const int64_t *numbers = note.items;
    return note.kind == PF_ATTR_INTS && note.len == 3 ? (batch_report){numbers[0], numbers[1], numbers[2]}
                                                      : (batch_report){0};
}
