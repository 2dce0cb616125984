/* crf_decoding and viterbi_decode. Their sequences change from run to run, so they are not replayed. */
#include "cuda/recurrent.h"
#include "gemm.h"
#include "kit/lowering/dense_views.h"
#include "kit/lowering/sequence_rows.h"

static pf_status accept(pf_ctx *cx, pf_op op)
{
    pf_type moves = pf_operand_type(cx, op, 1);
    if (pf_op_is(cx, op, "crf_decoding") && pf_operand(cx, op, 2).id)
        return pf_skip(cx, "it compares with labels");
    if (moves.rank != 2 || moves.dims[1] < 1 || moves.dims[1] > PFG_MOST_TAGS)
        return pf_skip(cx, "it may have more than %d tags", PFG_MOST_TAGS);
    return accept_floats_up_to(cx, op, 2);
}

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    call->workspace_size = sizeof(int32_t) * (size_t)pf_element_count(&call->in[0].type);
    return pf_check(cx);
}

/* Of a padded batch, whose paths are `width` apart. */
static pfg_tagged_sequence *padded_sequences(pf_ctx *cx, const pf_call *call, const pf_tensor *lengths,
                                             int64_t width)
{
    const int64_t *dims = call->in[0].type.dims;
    pfg_tagged_sequence *all = pf_alloc(cx, (size_t)dims[0] + 1, sizeof *all);
    for (int64_t i = 0; all && i < dims[0]; i++)
        all[i] = (pfg_tagged_sequence){i * dims[1], pf_get_int(cx, lengths, (size_t)i), i * width};
    return all;
}

static pf_status decode(pf_ctx *cx, const pf_call *call, pfg_viterbi search, const pf_tensor *paths)
{
    if (pf_check(cx))
        return PF_FAILED;
    void *uploaded = upload_copy(cx, call, search.sequences, (size_t)search.count * sizeof *search.sequences);
    search.sequences = uploaded;
    search.tags = call->in[1].type.dims[1];
    search.emissions = call->in[0].data;
    search.came_from = call->workspace;
    search.paths = paths->data;
    pfg_queue queue = queue_of(call);
    pfg_copy(&queue, view_of_number(&(double){0}), view_of(paths));
    if (uploaded)
        pfg_decode_paths(&queue, &search);
    pf_cuda_of(cx)->release(call, uploaded);
    return check_queue(cx, &queue);
}

static pf_status run_crf_decoding(pf_ctx *cx, pf_call *call)
{
    const float *rows = call->in[1].data;
    const int64_t *dims = call->in[0].type.dims, tags = call->in[1].type.dims[1];
    pfg_viterbi search = {dims[0], .start = rows, .stop = rows + tags, .moves = rows + 2 * tags};
    if (call->in[3].type.dtype) {
        checked_longest(cx, &call->in[3], dims[1]);
        search.sequences = padded_sequences(cx, call, &call->in[3], dims[1]);
        return decode(cx, call, search, &call->out[0]);
    }
    sequences x = sequences_of(cx, call, 0);
    pfg_tagged_sequence *all = pf_alloc(cx, (size_t)x.count + 1, sizeof *all);
    for (int64_t i = 0; all && i < x.count; i++)
        all[i] = (pfg_tagged_sequence){x.starts[i], length_at(&x, i), x.starts[i]};
    search.count = x.count;
    search.sequences = all;
    return decode(cx, call, search, &call->out[0]);
}

static pf_status run_viterbi_decode(pf_ctx *cx, pf_call *call)
{
    const int64_t *dims = call->in[0].type.dims, tags = dims[2];
    int64_t longest = checked_longest(cx, &call->in[2], dims[1]);
    if (pf_check(cx) || pf_size_result(cx, call, 1, pf_tensor_type(PF_I64, 2, (int64_t[]){dims[0], longest})))
        return PF_FAILED;
    pfg_viterbi search = {dims[0], .sequences = padded_sequences(cx, call, &call->in[2], longest),
                          .moves = call->in[1].data, .scores_empty_sequences = dims[1] > 0,
                          .scores = call->out[0].data};
    if (pf_attr_bool(cx, call->op, "include_bos_eos_tag")) {
        search.start = search.moves + (tags - 1) * tags;
        search.stop = search.moves + (tags - 2) * tags;
    }
    return decode(cx, call, search, &call->out[1]);
}

void add_decoders(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {"crf_decoding", GPU_NAME, PF_SCORE_TUNED, accept, .reshape = reshape, .run = run_crf_decoding,
         .on_host = 1 << 3},
        {"viterbi_decode", GPU_NAME, PF_SCORE_TUNED, accept, .reshape = reshape, .run = run_viterbi_decode,
         .on_host = 1 << 2},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
