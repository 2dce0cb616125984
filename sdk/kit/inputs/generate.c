#include "kit/inputs/generate.h"

#include "kit/inputs/declare.h"
#include "kit/inputs/given.h"
#include "kit/inputs/noise.h"

const char *offsets_text(pf_ctx *cx, pf_ints offsets)
{
    const char *text = "";
    size_t outer = pf_outer_offsets(offsets).len;
    for (size_t i = outer > 0; i < offsets.len; i++)
        text = pf_text(cx, "%s%s%lld", text,
                       !*text                    ? ""
                       : outer && i == 1 + outer ? "/"
                                                 : ",",
                       (long long)offsets.at[i]);
    return text;
}

static bool needs_offsets(pf_ctx *cx, const port *input, const input_recipe *recipe)
{
    return recipe->all_sequences || holds_sequences(cx, input);
}

/* An input of sequences that was given no offsets is one sequence. */
static void assume_one_sequence(pf_ctx *cx, const port *input, pf_tensor *tensor, const input_recipe *recipe)
{
    if (tensor->offsets.len || tensor->type.rank < 1 || !needs_offsets(cx, input, recipe))
        return;
    const int64_t *offsets = scratch_copy(cx, (int64_t[]){0, tensor->type.dims[0]}, 2 * sizeof *offsets);
    tensor->offsets = (pf_ints){offsets, offsets ? 2 : 0};
}

/* An input of sequences with a dynamic number of rows gets `batch` sequences, of unequal lengths. */
static void pick_offsets(pf_ctx *cx, const port *input, pf_tensor *tensor, const input_recipe *recipe)
{
    enum { FIRST_LENGTH = 9 };
    pf_type declared = pf_type_of(cx, input->value);
    if (tensor->data || tensor->offsets.len || declared.rank < 1 || declared.dims[0] >= 0 ||
        !needs_offsets(cx, input, recipe))
        return;
    int64_t *offsets = pf_alloc(cx, (size_t)recipe->batch + 1, sizeof *offsets);
    for (int64_t i = 0; offsets && i < recipe->batch; i++)
        offsets[i + 1] = offsets[i] + FIRST_LENGTH + i;
    tensor->offsets = (pf_ints){offsets, offsets ? (size_t)recipe->batch + 1 : 0};
}

typedef struct {
    int64_t batch, channels, other, last; /* channels: the second of four axes; 0 sizes it like the others */
} size_choice;

/* Sizes the dynamic dimensions of the inputs that are not given. Returns whether there were any. */
static bool apply_choice(pf_ctx *cx, port_list inputs, pf_tensor *tensors, size_choice choice)
{
    bool dynamic = false;
    for (size_t i = 0; i < inputs.len; i++) {
        pf_type *type = &tensors[i].type;
        if (tensors[i].data)
            continue;
        *type = pf_type_of(cx, inputs.at[i].value);
        if (type->rank == PF_UNKNOWN)
            pf_fail(cx, "input %s has no declared rank; give --input or --input-shape", inputs.at[i].name);
        if (tensors[i].offsets.len && type->rank > 0 && type->dims[0] < 0)
            type->dims[0] = tensors[i].offsets.at[tensors[i].offsets.len - 1];
        bool channels_last = type->rank == 4 && type->dims[3] >= 1 && type->dims[3] <= 4;
        for (int axis = 0; axis < type->rank; axis++) {
            bool channels = axis == 1 && type->rank == 4 && choice.channels && !channels_last;
            dynamic |= type->dims[axis] < 0;
            if (type->dims[axis] < 0)
                type->dims[axis] = axis == 0                                ? choice.batch
                                   : channels                               ? choice.channels
                                   : axis == type->rank - 1 - channels_last ? choice.last
                                                                            : choice.other;
        }
    }
    return dynamic;
}

bool sizes_fit(pf_ctx *cx, port_list inputs, const pf_tensor *tensors)
{
    pf_graph original = pf_current_graph(cx), copy = pf_clone(cx);
    if (!copy.id)
        return false;
    for (size_t i = 0; i < inputs.len; i++)
        pf_set_type(cx, inputs.at[i].value, tensors[i].type);
    bool fit = pf_sort(cx) == PF_OK;
    pf_take_error(cx);
    pf_close(cx, copy);
    pf_select(cx, original);
    return fit;
}

/* If no choice fits the graph, the first is kept, so that the run reports what is wrong with it. */
static void pick_sizes(pf_ctx *cx, port_list inputs, pf_tensor *tensors, const input_recipe *recipe)
{
    static const int64_t OTHERS[] = {96, 64, 32, 128, 224, 320, 640, 48, 8, 4, 3, 2, 1},
                         CHANNELS[] = {3, 1, 0};
    int64_t batch = recipe->batch;
    for (size_t i = 0; i < inputs.len; i++)
        if (tensors[i].data && tensors[i].type.rank > 0 && pf_type_of(cx, inputs.at[i].value).dims[0] < 0)
            batch = tensors[i].type.dims[0];
    size_choice non_square = {batch, CHANNELS[0], OTHERS[1], OTHERS[0]};
    if (recipe->non_square && (!apply_choice(cx, inputs, tensors, non_square) || recipe->unchecked_sizes ||
                               sizes_fit(cx, inputs, tensors)))
        return;
    for (size_t i = 0, fits = 0; i < PF_COUNT(OTHERS) * PF_COUNT(CHANNELS) * 2; i++) {
        int64_t other = OTHERS[i % PF_COUNT(OTHERS)];
        size_choice choice = {i < PF_COUNT(OTHERS) * PF_COUNT(CHANNELS) ? batch : 1,
                              CHANNELS[i / PF_COUNT(OTHERS) % PF_COUNT(CHANNELS)], other, other};
        if (!apply_choice(cx, inputs, tensors, choice) || pf_check(cx) ||
            (sizes_fit(cx, inputs, tensors) && fits++ == recipe->sizes_skipped))
            return;
    }
    apply_choice(cx, inputs, tensors, (size_choice){batch, CHANNELS[0], OTHERS[0], OTHERS[0]});
}

static void fill_inputs(pf_ctx *cx, const pf_input_options *options, const input_recipe *recipe,
                        port_list inputs, pf_tensor *tensors)
{
    const pf_type *largest = &tensors->type;
    for (size_t i = 0; i < inputs.len; i++)
        largest = pf_element_count(&tensors[i].type) > pf_element_count(largest) ? &tensors[i].type : largest;
    for (size_t i = 0; i < inputs.len; i++) {
        assume_one_sequence(cx, &inputs.at[i], &tensors[i], recipe);
        if (tensors[i].data || check_element_count(cx, &tensors[i].type))
            continue;
        noise source = {(uint64_t)options->seed << 32 | recipe->round << 24 | (uint64_t)recipe->batch << 16 |
                        i};
        size_t size = pf_byte_count(&tensors[i].type);
        if (options->max_memory && size > options->max_memory) {
            pf_fail(cx, "input %s: %s is more than --max-memory allows", inputs.at[i].name,
                    pf_type_text(cx, tensors[i].type));
            return;
        }
        tensors[i].data = pf_alloc(cx, size, 1);
        fill_with_noise(cx, &tensors[i], recipe, recipe->binary_input == i + 1, largest, &source);
    }
}

pf_tensor *generate_inputs(pf_ctx *cx, const pf_input_options *options, input_recipe recipe)
{
    port_list inputs = ports_of(cx, "input");
    pf_tensor *tensors = pf_alloc(cx, inputs.len, sizeof *tensors);
    if (pf_check(cx))
        return NULL;
    read_given_inputs(cx, options, inputs, tensors);
    for (size_t i = 0; i < inputs.len; i++) {
        if (recipe.non_square)
            crop_given_input(cx, &inputs.at[i], &tensors[i]);
        if (recipe.vary_batch && !needs_offsets(cx, &inputs.at[i], &recipe))
            vary_given_batch(cx, &inputs.at[i], &tensors[i]);
        pick_offsets(cx, &inputs.at[i], &tensors[i], &recipe);
    }
    pick_sizes(cx, inputs, tensors, &recipe);
    fill_inputs(cx, options, &recipe, inputs, tensors);
    return pf_locate_error(cx, "%s", pf_source_path(cx)) ? NULL : tensors;
}

/* The next input after number `after` that holds integers, counted from 1; or 0. */
static size_t next_integer_input(pf_ctx *cx, port_list inputs, size_t after)
{
    while (after < inputs.len)
        if (pf_is_integer(pf_type_of(cx, inputs.at[after++].value).dtype))
            return after;
    return 0;
}

bool next_fallback(pf_ctx *cx, input_recipe *recipe)
{
    enum { OTHER_SIZES = 3 };
    port_list inputs = ports_of(cx, "input");
    bool has_integers = next_integer_input(cx, inputs, 0);
    if (recipe->integers == INTEGERS_SMALL &&
        (recipe->binary_input = next_integer_input(cx, inputs, recipe->binary_input)))
        return true;
    if (has_integers && recipe->integers != INTEGERS_LENGTH) {
        recipe->integers = recipe->integers == INTEGERS_SMALL    ? INTEGERS_BINARY
                           : recipe->integers == INTEGERS_BINARY ? INTEGERS_ONE
                                                                 : recipe->integers + 1;
        return true;
    }
    recipe->integers = INTEGERS_SMALL;
    if (recipe->non_square) {
        recipe->non_square = false;
        return true;
    }
    if (recipe->round > 0 || recipe->all_sequences)
        return false;
    recipe->all_sequences = recipe->sizes_skipped == OTHER_SIZES;
    recipe->sizes_skipped = recipe->all_sequences ? 0 : recipe->sizes_skipped + 1;
    return true;
}
