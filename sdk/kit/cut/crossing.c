/* A dataflow analysis: marks propagate from operands to results, and a loop or branch counts as one op. */
#include "kit/cut/crossing.h"

/* Ops that create sequence offsets. The newer detection ops give counts instead. */
#define MAKE_SEQUENCES \
    "lod_reset sequence_unpad im2sequence multiclass_nms multiclass_nms2 legacy_generate_proposals"
#define END_SEQUENCES "sequence_pool sequence_pad sequence_mask shape shape64 numel"

/* Ops that read one operand's sequence offsets. Some do not if their last operand, of lengths or counts, is
 * given. */
static const struct {
    const char *ops;
    size_t operand;
    bool unless_counted;
} READ_SEQUENCES[] = {
    {"gru lstm sequence_pool sequence_softmax sequence_conv sequence_reverse sequence_concat "
     "sequence_reshape "
     "sequence_pad",
     0, false},
    {"sequence_expand sequence_expand_as", 1, false},
    {"crf_decoding ctc_align distribute_fpn_proposals", 0, true},
    {"roi_align roi_pool psroi_pool", 1, true},
};

void add_reads(pf_ctx *cx, pf_op op, value_list *reads)
{
    for (pf_op reader = op; reader.id; reader = pf_next_op_within(cx, reader, op))
        for (size_t i = 0; i < pf_operand_count(cx, reader); i++) {
            pf_value operand = pf_operand(cx, reader, i);
            if (operand.id && pf_defining_block(cx, operand).id == pf_body(cx).id)
                PUSH(cx, *reads, operand);
        }
}

static bool can_be_copied(pf_ctx *cx, const uint8_t *marks, pf_op op)
{
    if (has_word("constant undefined create_array int_list", pf_op_name(cx, op)))
        return true;
    bool copied = pf_op_is(cx, op, "full") || pf_op_is(cx, op, "assign");
    for (size_t i = 0; copied && i < pf_operand_count(cx, op); i++)
        copied = marks[pf_operand(cx, op, i).id] & COPIED &&
                 !pf_op_is(cx, pf_producer(cx, pf_operand(cx, op, i)), "int_list");
    return copied;
}

static bool makes_sequences(pf_ctx *cx, pf_op op)
{
    const char *name = pf_op_name(cx, op);
    if (!pf_schema_of(cx, op))
        return strstr(name, "sequence_") || strstr(name, "lod_") || strstr(name, "beam_search");
    return has_word(MAKE_SEQUENCES, name) || (pf_op_is(cx, op, "input") && pf_attr_int(cx, op, "lod_level"));
}

static unsigned own_marks(pf_ctx *cx, pf_op op)
{
    bool missing = pf_op_is(cx, op, "constant") && !pf_constant_bytes(cx, pf_result(cx, op, 0)).at;
    return (makes_sequences(cx, op) ? SEQUENCES : 0) | (pf_op_is(cx, op, "input") ? VARIES : 0) |
           (missing || !pf_schema_of(cx, op) ? UNRUNNABLE : 0);
}

static bool may_be_unset(pf_ctx *cx, const uint8_t *marks, pf_op op, size_t result)
{
    bool loop = pf_op_is(cx, op, "while"), unset = pf_op_is(cx, op, "undefined");
    for (size_t i = 0; pf_schema_of(cx, op) && i < pf_block_count(cx, op); i++) {
        pf_op source = loop ? op : pf_last_op(cx, pf_block_at(cx, op, i));
        unset |= marks[pf_operand(cx, source, result + loop).id] & MAYBE_UNSET;
    }
    return unset;
}

static void mark_block(pf_ctx *cx, uint8_t *marks, pf_block block);

static void mark_op(pf_ctx *cx, uint8_t *marks, pf_op op)
{
    for (size_t i = 0; i < pf_block_count(cx, op); i++)
        mark_block(cx, marks, pf_block_at(cx, op, i));
    unsigned shared = 0;
    for (pf_op inner = op; inner.id; inner = pf_next_op_within(cx, inner, op)) {
        shared |= own_marks(cx, inner);
        for (size_t i = 0; i < pf_operand_count(cx, inner); i++)
            shared |= marks[pf_operand(cx, inner, i).id] & (SEQUENCES | VARIES | UNRUNNABLE);
    }
    shared |= can_be_copied(cx, marks, op) ? COPIED : 0;
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_value result = pf_result(cx, op, i);
        bool rowless = !pf_type_of(cx, result).rank || has_word(END_SEQUENCES, pf_op_name(cx, op));
        marks[result.id] |=
            (shared & ~(rowless ? SEQUENCES : 0U)) | (may_be_unset(cx, marks, op, i) ? MAYBE_UNSET : 0);
    }
}

static void mark_block(pf_ctx *cx, uint8_t *marks, pf_block block)
{
    PF_EACH_OP(cx, op, block)
        mark_op(cx, marks, op);
}

static pf_value sequences_read_by(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < PF_COUNT(READ_SEQUENCES); i++)
        if (has_word(READ_SEQUENCES[i].ops, pf_op_name(cx, op)) &&
            !(READ_SEQUENCES[i].unless_counted && pf_operand(cx, op, pf_operand_count(cx, op) - 1).id))
            return pf_operand(cx, op, READ_SEQUENCES[i].operand);
    return (pf_value){0};
}

/* Where an op's result would get its offsets from, or none. */
static pf_value source_of_rows(pf_ctx *cx, const uint8_t *marks, pf_op op)
{
    for (size_t i = 0; op.id && !strstr(pf_op_name(cx, op), "proposals") && i < pf_operand_count(cx, op); i++)
        if (marks[pf_operand(cx, op, i).id] & VARIES)
            return pf_operand(cx, op, i);
    return (pf_value){0};
}

/* Files do not always declare that an input holds sequences, so that is inferred from the ops that read them.
 */
static bool trace_sequences(pf_ctx *cx, uint8_t *marks)
{
    bool found = false;
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        for (pf_value rows = sequences_read_by(cx, op); rows.id && !(marks[rows.id] & SEQUENCES);
             rows = source_of_rows(cx, marks, pf_producer(cx, rows))) {
            marks[rows.id] |= SEQUENCES;
            found = true;
        }
    return found;
}

/* Clears MAYBE_UNSET on values that an ordinary op reads: the whole model would fail if they were unset. */
static void trust_plain_readers(pf_ctx *cx, uint8_t *marks)
{
    PF_EACH_OP(cx, op, pf_body(cx)) {
        bool plain = pf_schema_of(cx, op) && !pf_block_count(cx, op) && !pf_op_is(cx, op, "select_input");
        for (size_t i = 0; plain && i < pf_operand_count(cx, op); i++)
            if (!(marks[pf_operand(cx, op, i).id] & COPIED))
                marks[pf_operand(cx, op, i).id] &= ~MAYBE_UNSET;
    }
}

const uint8_t *mark_values(pf_ctx *cx)
{
    uint8_t *marks = pf_alloc(cx, pf_id_limit(cx), 1);
    if (!marks)
        return NULL;
    mark_block(cx, marks, pf_body(cx));
    if (trace_sequences(cx, marks))
        mark_block(cx, marks, pf_body(cx));
    trust_plain_readers(cx, marks);
    return pf_check(cx) ? NULL : marks;
}

const char *obstacle_to_crossing(pf_ctx *cx, pf_value value, unsigned marks)
{
    pf_type type = pf_type_of(cx, value);
    if (type.kind != PF_TENSOR)
        return type.kind == PF_ARRAY ? "a tensor array" : "no tensor";
    if (pf_op_is(cx, pf_producer(cx, value), "int_list"))
        return "a list of tensors";
    if (marks & SEQUENCES)
        return "a sequence with LoD";
    if (marks & MAYBE_UNSET)
        return "not set on every path";
    return type.rank == PF_UNKNOWN || !type.dtype ? "of unknown rank or type" : NULL;
}
