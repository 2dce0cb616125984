/* Reference lowerings for the decoders, which turn scores into sequences of tags. */
#include "cpu/reference/viterbi.h"
#include "lowerings.h"

#include <inttypes.h>

/* The workspace holds the transitions, and the Viterbi search of the longest possible sequence. */
static pf_status size_search(pf_ctx *cx, pf_call *call)
{
    const pf_type *emissions = &call->in[0].type;
    int64_t steps = pf_element_count(emissions) ? emissions->dims[emissions->rank - 2] : 0;
    return reserve_numbers(cx, call,
                           pf_element_count(&call->in[1].type) +
                               pfk_ref_viterbi_scratch(steps, emissions->dims[emissions->rank - 1]));
}

static pfk_view padded_sequence(const pf_tensor *batch, int64_t i, int64_t length)
{
    return pfk_view_narrow(view_at(view_of(batch), 0, i), 0, 0, length);
}

/* Decodes one sequence into the result from `first` on. With labels, the result marks the tags that match
 * them. */
static void decode_crf(const pf_call *call, pfk_ref_transitions transitions, pfk_view emissions,
                       int64_t first, void *scratch)
{
    int64_t *path = (int64_t *)call->out[0].data + first;
    pfk_row labels = as_one_row(&call->in[2]);
    if (emissions.dims[0])
        pfk_ref_viterbi(transitions, emissions, path, scratch);
    for (int64_t t = 0; labels.at && t < emissions.dims[0]; t++)
        path[t] = path[t] == pfk_load_int(labels, first + t);
}

static pf_status run_crf_decoding(pf_ctx *cx, pf_call *call)
{
    const pf_tensor *emissions = &call->in[0], *lengths = &call->in[3];
    double *scratch = call->workspace;
    const double *rows = take_doubles(&scratch, view_of(&call->in[1]));
    int64_t tags = call->in[1].type.dims[1], steps = emissions->type.dims[1];
    pfk_ref_transitions transitions = {.start = rows, .stop = rows + tags, .moves = rows + 2 * tags};
    if (!lengths->type.dtype) {
        sequences x = sequences_of(cx, call, 0);
        for (int64_t i = 0; i < x.count; i++)
            decode_crf(call, transitions, rows_at(&x, i, x.rows), x.starts[i], scratch);
        return pf_check(cx);
    }
    checked_longest(cx, lengths, steps);
    memset(call->out[0].data, 0, pf_byte_count(&call->out[0].type));
    for (int64_t i = 0; i < emissions->type.dims[0] && !pf_check(cx); i++)
        decode_crf(call, transitions, padded_sequence(emissions, i, pf_get_int(cx, lengths, (size_t)i)),
                   i * steps, scratch);
    return pf_check(cx);
}

static pf_status run_viterbi_decode(pf_ctx *cx, pf_call *call)
{
    const pf_tensor *emissions = &call->in[0], *lengths = &call->in[2];
    const int64_t *dims = emissions->type.dims;
    int64_t longest = checked_longest(cx, lengths, dims[1]), tags = dims[2], unused = 0;
    if (pf_check(cx) || pf_size_result(cx, call, 1, pf_tensor_type(PF_I64, 2, (int64_t[]){dims[0], longest})))
        return PF_FAILED;
    double *scratch = call->workspace;
    pfk_ref_transitions transitions = {take_doubles(&scratch, view_of(&call->in[1]))};
    if (pf_attr_bool(cx, call->op, "include_bos_eos_tag")) {
        transitions.start = transitions.moves + (tags - 1) * tags;
        transitions.stop = transitions.moves + (tags - 2) * tags;
    }
    int64_t *paths = memset(call->out[1].data, 0, pf_byte_count(&call->out[1].type));
    for (int64_t i = 0; i < dims[0]; i++) {
        int64_t length = pf_get_int(cx, lengths, (size_t)i);
        double score = 0;
        if (length)
            score = pfk_ref_viterbi(transitions, padded_sequence(emissions, i, length), paths + i * longest,
                                    scratch);
        else if (dims[1]) /* For an empty sequence, Paddle scores the first step and adds no transition to the
                             stop tag. */
            score = pfk_ref_viterbi((pfk_ref_transitions){.start = transitions.start},
                                    padded_sequence(emissions, i, 1), &unused, scratch);
        pf_put_float(cx, &call->out[0], (size_t)i, score);
    }
    return pf_check(cx);
}

static pf_status size_ctc_align(pf_ctx *cx, pf_call *call)
{
    return reserve_numbers(cx, call, pf_element_count(&call->in[0].type) + 1);
}

/* Drops blanks and repeats from some of the input's tokens. Returns how many are left in `kept`. */
static int64_t align(pf_ctx *cx, const pf_call *call, int64_t first, int64_t length, int64_t *kept)
{
    pfk_row tokens = as_one_row(&call->in[0]);
    int64_t blank = pf_attr_int(cx, call->op, "blank"), previous = -1, count = 0;
    bool merge = pf_attr_bool(cx, call->op, "merge_repeated");
    for (int64_t i = first; i < first + length; i++) {
        int64_t token = pfk_load_int(tokens, i);
        if (token != blank && !(merge && token == previous))
            kept[count++] = token;
        previous = token;
    }
    return count;
}

static pf_status align_padded(pf_ctx *cx, const pf_call *call)
{
    int64_t steps = call->in[0].type.dims[1], filler = pf_attr_int(cx, call->op, "padding_value");
    int64_t *kept = call->workspace;
    checked_longest(cx, &call->in[1], steps);
    for (int64_t i = 0; i < call->in[0].type.dims[0] && !pf_check(cx); i++) {
        int64_t count = align(cx, call, i * steps, pf_get_int(cx, &call->in[1], (size_t)i), kept);
        for (int64_t t = 0; t < steps; t++)
            pf_put_int(cx, &call->out[0], (size_t)(i * steps + t), t < count ? kept[t] : filler);
        pf_put_int(cx, &call->out[1], (size_t)i, count);
    }
    return pf_check(cx);
}

static pf_status run_ctc_align(pf_ctx *cx, pf_call *call)
{
    if (call->in[1].type.dtype)
        return align_padded(cx, call);
    sequences x = sequences_of(cx, call, 0);
    int64_t *kept = call->workspace, *starts = pf_alloc(cx, (size_t)x.count + 1, sizeof *starts), total = 0;
    for (int64_t i = 0; i < x.count && starts; i++)
        starts[i + 1] = total += align(cx, call, x.starts[i], length_at(&x, i), kept + total);
    /* If no token is kept, Paddle gives a single -1 that belongs to no sequence. */
    if (size_rows(cx, call, total ? total : 1))
        return PF_FAILED;
    for (int64_t i = 0; i < call->out[0].type.dims[0]; i++)
        pf_put_int(cx, &call->out[0], (size_t)i, total ? kept[i] : -1);
    return pf_set_offsets(cx, call, 0, starts, total ? (size_t)x.count + 1 : 0);
}

/* Follows each beam back from the last step. */
static pf_status run_gather_tree(pf_ctx *cx, pf_call *call)
{
    pfk_row ids = as_one_row(&call->in[0]), parents = as_one_row(&call->in[1]),
            out = as_one_row(&call->out[0]);
    int64_t steps = call->in[0].type.dims[0], beams = call->in[0].type.dims[2];
    int64_t per_step = steps ? ids.length / steps : 0;
    for (int64_t end = 0; end < per_step; end++)
        for (int64_t t = steps - 1, beam = end % beams; t >= 0; t--) {
            if (beam < 0 || beam >= beams)
                return pf_fail(cx, "parent %" PRId64 " is not one of %" PRId64 " beams", beam, beams);
            int64_t source = t * per_step + end - end % beams + beam;
            pfk_store_int(out, t * per_step + end, pfk_load_int(ids, source));
            beam = pfk_load_int(parents, source);
        }
    return pf_check(cx);
}

void add_decoder_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("crf_decoding"), .accept = accept_floats, .reshape = size_search, .run = run_crf_decoding},
        {REFERENCE("viterbi_decode"), .accept = accept_floats, .reshape = size_search,
         .run = run_viterbi_decode},
        {REFERENCE("ctc_align"), .accept = accept_numbers, .reshape = size_ctc_align, .run = run_ctc_align},
        {REFERENCE("gather_tree"), .accept = accept_numbers, .run = run_gather_tree},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
