/* Makes the tensors that a command feeds a graph: from --input, from examples, or of sizes that fit. */
#include "request/inputs.h"

#include "base/api.h"
#include "io/io.h"
#include "ir/handles.h"

#include <ctype.h>
#include <math.h>

static void convert_exactly(pf_ctx *cx, pf_tensor *tensor, pf_dtype dtype)
{
    pf_tensor given = *tensor;
    tensor->type.dtype = dtype;
    if (given.type.dtype == dtype || (given.type.dtype == PF_U16 && dtype == PF_BF16))
        return;
    tensor->data = pf_alloc(cx, pf_byte_count(&tensor->type), 1);
    bool whole = pf_is_integer(given.type.dtype);
    for (size_t i = 0; i < (size_t)pf_element_count(&given.type) && !pf_check(cx); i++) {
        double number = pf_get_float(cx, &given, i);
        whole ? pf_put_int(cx, tensor, i, pf_get_int(cx, &given, i)) : pf_put_float(cx, tensor, i, number);
        double kept = pf_get_float(cx, tensor, i);
        if ((kept != number && !(isnan(kept) && isnan(number))) ||
            (whole && pf_get_int(cx, tensor, i) != pf_get_int(cx, &given, i)))
            pf_fail(cx, "it is %s and the model takes %s, which cannot hold %.17g exactly",
                    pf_type_text(cx, given.type), dtype_name(dtype), number);
    }
}

static void read_given(pf_ctx *cx, const request *asked, port_list inputs, pf_tensor *tensors)
{
    for (size_t i = 0; i < asked->inputs.len && !pf_check(cx); i++) {
        const char *path;
        const port *input = assigned_input(cx, inputs, asked->inputs.at[i], &path);
        if (!input)
            return;
        pf_tensor *tensor = &tensors[input - inputs.at];
        if (tensor->data)
            pf_fail(cx, "it is given twice");
        if (!pf_read_npy(cx, path, tensor))
            convert_exactly(cx, tensor, pf_type_of(cx, input->value).dtype);
        pf_locate_error(cx, "input %s", input->name);
    }
}

/* A model may come with an example of an input, which serves unless other sizes were asked for. */
static void take_example(pf_ctx *cx, const port *input, pf_tensor *tensor)
{
    pf_attr shape = pf_note(cx, input->value, PF_EXAMPLE_SHAPE),
            elements = pf_note(cx, input->value, PF_EXAMPLE);
    pf_type declared = pf_type_of(cx, input->value);
    if (tensor->data || shape.kind != PF_ATTR_INTS || elements.kind != PF_ATTR_STRING)
        return;
    pf_type type = pf_tensor_type(declared.dtype, (int)shape.len, shape.items);
    if (!check_type(cx, &type) && types_compatible(&declared, &type) &&
        pf_element_count(&type) != PF_UNKNOWN && pf_byte_count(&type) == elements.len)
        *tensor = (pf_tensor){type, arena_copy(cx, &host(cx)->scratch, elements.items, elements.len)};
}

static pf_ints parse_offsets(pf_ctx *cx, const char *text)
{
    int64_t *offsets = pf_alloc(cx, strlen(text), sizeof *offsets);
    size_t count = 0;
    const char *at = text;
    while (offsets && isdigit((unsigned char)*(at += strspn(at, "[], "))))
        offsets[count++] = strtoll(at, (char **)&at, 10);
    if (*at || count < 2)
        pf_fail(cx, "'%s' is not a list of offsets such as 0,3,12", text);
    return (pf_ints){offsets, count};
}

const char *offsets_text(pf_ctx *cx, pf_ints offsets)
{
    const char *text = "";
    for (size_t i = 0; i < offsets.len; i++)
        text = pf_text(cx, "%s%s%lld", text, i ? "," : "", (long long)offsets.at[i]);
    return text;
}

static void read_offsets(pf_ctx *cx, const request *asked, port_list inputs, pf_tensor *tensors)
{
    for (size_t i = 0; i < asked->lods.len; i++) {
        const char *text;
        const port *input = assigned_input(cx, inputs, asked->lods.at[i], &text);
        if (input)
            tensors[input - inputs.at].offsets = parse_offsets(cx, text);
    }
}

static bool holds_sequences(pf_ctx *cx, const port *input, const recipe *how)
{
    return how->all_sequences || pf_attr_int(cx, pf_producer(cx, input->value), "lod_level");
}

/* An input that holds sequences, and has no offsets, is one sequence. */
static void assume_one_sequence(pf_ctx *cx, const port *input, pf_tensor *tensor, const recipe *how)
{
    if (!tensor->offsets.len && tensor->type.rank > 0 && holds_sequences(cx, input, how))
        tensor->offsets = parse_offsets(cx, pf_text(cx, "0,%lld", (long long)tensor->type.dims[0]));
}

typedef struct {
    int64_t batch, channels, other, last; /* channels: the second of four axes; 0 sizes it like the others */
} size_choice;

/* Returns whether any size was open. */
static bool apply_choice(pf_ctx *cx, port_list inputs, pf_tensor *tensors, size_choice choice)
{
    bool open = false;
    for (size_t i = 0; i < inputs.len; i++) {
        pf_type *type = &tensors[i].type;
        if (tensors[i].data)
            continue;
        *type = pf_type_of(cx, inputs.at[i].value);
        if (type->rank == PF_UNKNOWN)
            pf_fail(cx, "input %s has no declared rank; give --input or --input-shape", inputs.at[i].name);
        if (tensors[i].offsets.len && type->rank > 0 && type->dims[0] < 0)
            type->dims[0] = tensors[i].offsets.at[tensors[i].offsets.len - 1];
        for (int axis = 0; axis < type->rank; axis++) {
            bool channels = axis == 1 && type->rank == 4 && choice.channels;
            open |= type->dims[axis] < 0;
            if (type->dims[axis] < 0)
                type->dims[axis] = axis == 0                ? choice.batch
                                   : channels               ? choice.channels
                                   : axis == type->rank - 1 ? choice.last
                                                            : choice.other;
        }
    }
    return open;
}

bool sizes_fit(pf_ctx *cx, port_list inputs, const pf_tensor *tensors)
{
    graph *original = host(cx)->graph;
    pf_graph trial = pf_clone(cx);
    if (!trial.id)
        return false;
    for (size_t i = 0; i < inputs.len; i++)
        pf_set_type(cx, inputs.at[i].value, tensors[i].type);
    bool fit = verify_graph(cx) == PF_OK;
    clear_error(cx);
    pf_close(cx, trial);
    host(cx)->graph = original;
    return fit;
}

/* Where nothing fits, the first choice stands, and the run reports what is wrong with it. */
static void pick_sizes(pf_ctx *cx, port_list inputs, pf_tensor *tensors, const recipe *how)
{
    static const int64_t OTHERS[] = {96, 64, 32, 128, 224, 320, 640, 48, 8, 4, 3, 2, 1},
                         CHANNELS[] = {3, 1, 0};
    int64_t batch = how->batch;
    for (size_t i = 0; i < inputs.len; i++)
        if (tensors[i].data && tensors[i].type.rank > 0 && pf_type_of(cx, inputs.at[i].value).dims[0] < 0)
            batch = tensors[i].type.dims[0];
    size_choice oblong = {batch, CHANNELS[0], OTHERS[1], OTHERS[0]};
    if (how->oblong && (!apply_choice(cx, inputs, tensors, oblong) || sizes_fit(cx, inputs, tensors)))
        return;
    for (size_t i = 0, fits = 0; i < PF_COUNT(OTHERS) * PF_COUNT(CHANNELS) * 2; i++) {
        int64_t other = OTHERS[i % PF_COUNT(OTHERS)];
        size_choice choice = {i < PF_COUNT(OTHERS) * PF_COUNT(CHANNELS) ? batch : 1,
                              CHANNELS[i / PF_COUNT(OTHERS) % PF_COUNT(CHANNELS)], other, other};
        if (!apply_choice(cx, inputs, tensors, choice) || pf_check(cx) ||
            (sizes_fit(cx, inputs, tensors) && fits++ == how->sizes_skipped))
            return;
    }
    apply_choice(cx, inputs, tensors, (size_choice){batch, CHANNELS[0], OTHERS[0], OTHERS[0]});
}

/* Keeps the middle of each long axis that is dynamic, but for the first. */
static void crop(pf_ctx *cx, const port *input, pf_tensor *tensor)
{
    enum { LAST_SIZE = 96, OTHER_SIZE = 64 };
    pf_type declared = pf_type_of(cx, input->value), *type = &tensor->type;
    for (int axis = 1; tensor->data && declared.rank == type->rank && axis < type->rank; axis++) {
        size_t size = (size_t)type->dims[axis], kept = axis == type->rank - 1 ? LAST_SIZE : OTHER_SIZE;
        if (declared.dims[axis] >= 0 || size <= kept || !pf_byte_count(type))
            continue;
        size_t rows = 1;
        for (int outer = 0; outer < axis; outer++)
            rows *= (size_t)type->dims[outer];
        size_t step = pf_byte_count(type) / rows / size;
        char *cropped = pf_alloc(cx, rows * kept, step);
        for (size_t row = 0; cropped && row < rows; row++)
            memcpy(cropped + row * kept * step,
                   (char *)tensor->data + (row * size + (size - kept) / 2) * step, kept * step);
        tensor->data = cropped;
        type->dims[axis] = (int64_t)kept;
    }
}

/* A larger batch is cut to its first item. One item gains a second, whose floats are halved so that it
 * differs. */
static void rebatch(pf_ctx *cx, const port *input, pf_tensor *tensor)
{
    if (!tensor->data || tensor->offsets.len || tensor->type.rank < 1 || tensor->type.dims[0] < 1 ||
        pf_type_of(cx, input->value).dims[0] >= 0)
        return;
    pf_tensor given = *tensor;
    tensor->type.dims[0] = given.type.dims[0] > 1 ? 1 : 2;
    size_t size = pf_byte_count(&given.type), count = (size_t)pf_element_count(&given.type);
    char *both = tensor->type.dims[0] == 2 ? pf_alloc(cx, 2, size) : NULL;
    if (!both)
        return;
    tensor->data = memcpy(both, given.data, size);
    memcpy(both + size, given.data, size);
    for (size_t i = 0; pf_is_float(given.type.dtype) && i < count; i++)
        if (given.type.dtype == PF_F32)
            ((float *)both)[count + i] /= 2;
        else
            pf_put_float(cx, tensor, count + i, pf_get_float(cx, &given, i) / 2);
}

/* An input of sequences whose rows are open gets `batch` of them, of unequal lengths. */
static void pick_offsets(pf_ctx *cx, const port *input, pf_tensor *tensor, const recipe *how)
{
    enum { FIRST_LENGTH = 9 };
    pf_type declared = pf_type_of(cx, input->value);
    if (tensor->data || tensor->offsets.len || declared.rank < 1 || declared.dims[0] >= 0 ||
        !holds_sequences(cx, input, how))
        return;
    int64_t *offsets = pf_alloc(cx, (size_t)how->batch + 1, sizeof *offsets);
    for (int64_t i = 0; offsets && i < how->batch; i++)
        offsets[i + 1] = offsets[i] + FIRST_LENGTH + i;
    tensor->offsets = (pf_ints){offsets, offsets ? (size_t)how->batch + 1 : 0};
}

pf_tensor *make_inputs_by(pf_ctx *cx, const request *asked, const recipe *how)
{
    port_list inputs = ports_of(cx, "input");
    pf_tensor *tensors = pf_alloc(cx, inputs.len, sizeof *tensors);
    if (pf_check(cx))
        return NULL;
    read_given(cx, asked, inputs, tensors);
    for (size_t i = 0; i < inputs.len; i++)
        take_example(cx, &inputs.at[i], &tensors[i]);
    read_offsets(cx, asked, inputs, tensors);
    for (size_t i = 0; i < inputs.len; i++) {
        if (how->oblong)
            crop(cx, &inputs.at[i], &tensors[i]);
        if (how->rebatched && !holds_sequences(cx, &inputs.at[i], how))
            rebatch(cx, &inputs.at[i], &tensors[i]);
        pick_offsets(cx, &inputs.at[i], &tensors[i], how);
    }
    pick_sizes(cx, inputs, tensors, how);
    const pf_type *largest = &tensors->type;
    for (size_t i = 0; i < inputs.len; i++)
        largest = pf_element_count(&tensors[i].type) > pf_element_count(largest) ? &tensors[i].type : largest;
    for (size_t i = 0; i < inputs.len; i++) {
        assume_one_sequence(cx, &inputs.at[i], &tensors[i], how);
        if (tensors[i].data || check_type(cx, &tensors[i].type))
            continue;
        noise source = {(uint64_t)asked->seed << 32 | how->round << 24 | (uint64_t)how->batch << 16 | i};
        size_t size = pf_byte_count(&tensors[i].type);
        if (asked->max_memory && size > (size_t)asked->max_memory << 20) {
            pf_fail(cx, "input %s: %s is more than --max-memory allows", inputs.at[i].name,
                    pf_type_text(cx, tensors[i].type));
            break;
        }
        tensors[i].data = pf_alloc(cx, size, 1);
        fill_with_noise(cx, &tensors[i], how, how->narrowed == i + 1, largest, &source);
    }
    return pf_locate_error(cx, "%s", graph_path(host(cx)->graph)) ? NULL : tensors;
}

pf_tensor *make_inputs(pf_ctx *cx, const request *asked, int64_t batch)
{
    return make_inputs_by(cx, asked, &(recipe){.batch = batch, .spread = 1});
}

const pf_tensor *sdk_make_inputs(pf_ctx *cx, const pf_input_options *options, size_t size)
{
    pf_input_options given;
    copy_sized(&given, sizeof given, options, size);
    request asked = {.inputs = given.files, .lods = given.lods, .seed = given.seed};
    const pf_tensor *tensors = check_idle(cx) ? NULL : make_inputs(cx, &asked, 1);
    return tensors && !admit_inputs(cx, tensors) ? tensors : NULL;
}
