/* Shape inference for the decoders, which turn scores into sequences of tags. */
#include "infer.h"

static int64_t tag_count(pf_ctx *cx, const pf_type *emissions, int least)
{
    int64_t tags = emissions->dims[emissions->rank - 1];
    if (tags >= 0 && (tags < least || tags > INT32_MAX))
        pf_fail(cx, "its emission, %s, has too few or too many tags", pf_type_text(cx, *emissions));
    return pf_check(cx) ? PF_UNKNOWN : tags;
}

/* With lengths, the op takes a padded batch. Without them, it takes rows with sequence offsets. */
pf_status infer_crf_decoding(pf_ctx *cx, pf_op op)
{
    bool padded = pf_operand(cx, op, 3).id;
    pf_type emissions = operand_of_rank(cx, op, 0, padded ? 3 : 2, "emission");
    pf_type path = pf_tensor_type(PF_I64, 2, (int64_t[]){emissions.dims[0], padded ? emissions.dims[1] : 1});
    int64_t tags = tag_count(cx, &emissions, 1);
    check_operand_shape(cx, op, 1, 2, (int64_t[]){tags < 0 ? PF_UNKNOWN : tags + 2, tags}, "transition");
    check_operand_size(cx, op, 2, pf_element_count(&path), "label");
    check_operand_size(cx, op, 3, emissions.dims[0], "list of lengths");
    return set_result(cx, op, path);
}

pf_status infer_viterbi_decode(pf_ctx *cx, pf_op op)
{
    pf_type emissions = operand_of_rank(cx, op, 0, 3, "emission");
    int64_t batch = emissions.dims[0];
    int64_t tags = tag_count(cx, &emissions, pf_attr_bool(cx, op, "include_bos_eos_tag") ? 2 : 1);
    check_operand_shape(cx, op, 1, 2, (int64_t[]){tags, tags}, "transition");
    check_operand_size(cx, op, 2, batch, "list of lengths");
    pf_set_type(cx, pf_result(cx, op, 1), pf_tensor_type(PF_I64, 2, (int64_t[]){batch, PF_UNKNOWN}));
    return set_result(cx, op, pf_tensor_type(emissions.dtype, 1, &batch));
}

/* The input is as for crf_decoding. Only a padded batch gets a result of lengths. */
pf_status infer_ctc_align(pf_ctx *cx, pf_op op)
{
    bool padded = pf_operand(cx, op, 1).id;
    pf_type x = operand_of_rank(cx, op, 0, 2, "input");
    check_operand_size(cx, op, 1, x.dims[0], "list of lengths");
    pf_set_type(cx, pf_result(cx, op, 1), pf_tensor_type(x.dtype, 2, (int64_t[]){padded ? x.dims[0] : 0, 1}));
    if (padded)
        return set_result(cx, op, x);
    check_operand_shape(cx, op, 0, 2, (int64_t[]){PF_UNKNOWN, 1}, "input");
    return set_result(cx, op, pf_tensor_type(x.dtype, 2, (int64_t[]){PF_UNKNOWN, 1}));
}

pf_status infer_beam_search(pf_ctx *cx, pf_op op)
{
    pf_type scores = operand_of_rank(cx, op, 3, 2, "scores");
    attr_within(cx, op, "beam_size", 1, INT32_MAX);
    attr_within(cx, op, "level", 0, 1);
    check_operand_size(cx, op, 0, scores.dims[0], "previous ids");
    check_operand_size(cx, op, 1, scores.dims[0], "previous scores");
    check_operand_size(cx, op, 2, pf_element_count(&scores), "ids");
    pf_set_type(cx, pf_result(cx, op, 1), pf_tensor_type(PF_F32, 2, (int64_t[]){PF_UNKNOWN, 1}));
    pf_set_type(cx, pf_result(cx, op, 2), pf_tensor_type(PF_I32, 1, NULL));
    return set_result(cx, op, pf_tensor_type(PF_I64, 2, (int64_t[]){PF_UNKNOWN, 1}));
}

pf_status infer_gather_tree(pf_ctx *cx, pf_op op)
{
    pf_type ids = operand_of_rank(cx, op, 0, 3, "tensor of ids");
    check_operand_shape(cx, op, 1, 3, ids.dims, "tensor of parents");
    return set_result(cx, op, ids);
}
