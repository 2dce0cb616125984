/* Looking up, pooling, normalising, convolving and masking sequences. */
#include "cpu/reference/conv_matmul.h"
#include "cpu/reference/reduce.h"
#include "kit/lowering/indexing.h"
#include "lowerings.h"

static pf_status run_lookup_table(pf_ctx *cx, pf_call *call)
{
    return look_up_rows(cx, call, &call->in[0], &call->in[1]);
}

static pf_status run_softmax(pf_ctx *cx, pf_call *call)
{
    sequences x = sequences_of(cx, call, 0);
    for (int64_t i = 0; i < x.count; i++)
        pfk_ref_softmax(false, pfk_view_move_last(rows_at(&x, i, x.rows), 0),
                        pfk_view_move_last(rows_at(&x, i, as_rows(&call->out[0])), 0));
    return pf_check(cx);
}

/* The workspace holds the filter, one row's context, and their product. */
static pf_status size_conv(pf_ctx *cx, pf_call *call)
{
    const int64_t *filter = call->in[2].type.dims;
    pf_type needed = pf_tensor_type(PF_F64, 2, (int64_t[]){filter[0] + 1, filter[1] + 1});
    return reserve_numbers(cx, call, pf_element_count(&needed));
}

/* Returns row t of a sequence. Beyond either end, the row comes from the padding, or is zero if there is no
 * padding data. */
static void load_padded_row(pfk_view rows, pfk_view padding, int64_t before, int64_t t, double *numbers)
{
    pfk_view to = pfk_view_doubles(numbers, 1, &rows.dims[1]);
    if (t >= 0 && t < rows.dims[0])
        pfk_ref_copy(view_at(rows, 0, t), to);
    else if (padding.data)
        pfk_ref_copy(view_at(padding, 0, before + (t < 0 ? t : t - rows.dims[0])), to);
    else
        memset(numbers, 0, (size_t)rows.dims[1] * sizeof *numbers);
}

static pf_status run_conv(pf_ctx *cx, pf_call *call)
{
    sequences x = sequences_of(cx, call, 0);
    row_context context = row_context_of(cx, call->op);
    pfk_view padding = as_rows(&call->in[1]), out = as_rows(&call->out[0]);
    if (!pf_attr_bool(cx, call->op, "padding_trainable"))
        padding.data = NULL;
    double *around = call->workspace;
    const double *filter = take_doubles(&around, as_rows(&call->in[2]));
    int64_t width = x.rows.dims[1], depth = context.length * width;
    for (int64_t i = 0; i < x.count; i++)
        for (int64_t t = 0; t < length_at(&x, i); t++) {
            for (int64_t tap = 0; tap < context.length; tap++)
                load_padded_row(rows_at(&x, i, x.rows), padding, context.before, t + context.start + tap,
                                around + tap * width);
            pfk_ref_matmul_row(around, filter, around + depth, depth, out.dims[1]);
            pfk_ref_copy(pfk_view_doubles(around + depth, 1, &out.dims[1]), view_at(out, 0, x.starts[i] + t));
        }
    return pf_check(cx);
}

static pf_status run_mask(pf_ctx *cx, pf_call *call)
{
    pfk_row lengths = as_one_row(&call->in[0]);
    pf_type type = call->out[0].type;
    int64_t *steps = &type.dims[type.rank - 1];
    if (*steps == PF_UNKNOWN) {
        *steps = 0;
        for (int64_t i = 0; i < lengths.length; i++)
            *steps = pfk_load_int(lengths, i) > *steps ? pfk_load_int(lengths, i) : *steps;
        if (pf_size_result(cx, call, 0, type))
            return PF_FAILED;
    }
    pfk_row mask = as_one_row(&call->out[0]);
    for (int64_t i = 0; i < lengths.length; i++) {
        double length = pfk_load(lengths, i);
        for (int64_t t = 0; t < *steps; t++)
            pfk_store_int(mask, i * *steps + t, (double)t < length);
    }
    return pf_set_offsets(cx, call, 0, NULL, 0);
}

void add_layer_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("lookup_table"), .accept = accept_numbers, .run = run_lookup_table},
        {REFERENCE("sequence_softmax"), .accept = accept_floats, .run = run_softmax},
        {REFERENCE("sequence_conv"), .accept = accept_floats, .reshape = size_conv, .run = run_conv},
        {REFERENCE("sequence_mask"), .accept = accept_numbers, .run = run_mask},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
