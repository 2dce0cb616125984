/* Legalises the operands that hold shapes, axes and bounds. In PIR each is a tensor. A legacy op has a slot
 * for a tensor, a slot for a list of tensors, or only an attribute. Readers also restrict their dtypes. */
#include "kit/ops/layers.h"
#include "kit/ops/strided.h"
#include "kit/passes/build.h"
#include "rewrites.h"
#include "target.h"
#include "traits.h"

enum { OUT_SIZE = 1, SIZE_LIST }; /* of the resizing ops, which in PIR too must be a list */

static bool is_literal(pf_ctx *cx, pf_value value)
{
    return pf_constant_bytes(cx, value).at != NULL;
}

static bool is_gathered(pf_ctx *cx, pf_value value)
{
    return pf_op_is(cx, pf_producer(cx, value), "int_list");
}

static bool is_only_an_attribute(const operand_mapping *place)
{
    return place->attr.name && !place->slot && !place->list_slot;
}

bool needs_variable_attribute(const target *t, pf_op op)
{
    const op_mapping *mapping = t->legacy ? mapping_for(t->cx, &t->mappings, op) : NULL;
    for (size_t i = 0; mapping && i < mapping->operands.len; i++) {
        if (is_only_an_attribute(&mapping->operands.at[i]) &&
            !is_literal(t->cx, pf_operand(t->cx, op, pf_operands_at(t->cx, op, i).first)))
            return true;
    }
    return false;
}

static int64_t within_32_bits(int64_t number)
{
    return number > INT32_MAX ? INT32_MAX : number < INT32_MIN ? INT32_MIN : number;
}

/* An unbounded end of a slice is written as the largest int64, which some readers cannot take. */
static pf_value narrowed_bounds(pf_ctx *cx, pf_value bounds)
{
    int64_t items[PF_MAX_RANK];
    int count = pf_known_ints(cx, bounds, items, PF_MAX_RANK);
    bool wide = false;
    for (int i = 0; i < count; i++) {
        wide |= items[i] != within_32_bits(items[i]);
        items[i] = within_32_bits(items[i]);
    }
    return wide ? pf_constant_ints(cx, items, (size_t)count) : bounds;
}

static bool holds_only(pf_ctx *cx, pf_op list, pf_dtype dtype)
{
    for (size_t i = 0; i < pf_operand_count(cx, list); i++) {
        pf_type item = pf_operand_type(cx, list, i);
        if (item.dtype != dtype || item.rank != 1 || item.dims[0] != 1)
            return false;
    }
    return true;
}

/* Converts `list` to an int_list of tensors of shape [1] if `gathered`, and otherwise to one vector. A list
 * of unknown length is returned unchanged. */
static pf_value converted_list(pf_ctx *cx, pf_value list, pf_dtype dtype, bool gathered)
{
    pf_type type = pf_type_of(cx, list);
    int64_t count = pf_element_count(&type), number;
    pf_value items[PF_MAX_RANK];
    if (count < 1 || count > PF_MAX_RANK ||
        (gathered && is_gathered(cx, list) && holds_only(cx, pf_producer(cx, list), dtype)))
        return list;
    for (size_t i = 0; i < (size_t)count; i++) {
        items[i] = build_item_as(cx, list, i, dtype);
        if (is_known_number(cx, build_item(cx, list, i), &number))
            items[i] = pf_constant_number(cx, dtype, (double)within_32_bits(number));
    }
    return gathered ? pf_build(cx, "int_list", items, (size_t)count, NULL, 0)
                    : build_concat(cx, items, (size_t)count, 0);
}

static pf_value legalised_for_legacy(const target *t, pf_op op, const operand_mapping *place, pf_value value)
{
    pf_ctx *cx = t->cx;
    bool assigns = strncmp(pf_op_name(cx, op), "set_value", strlen("set_value")) == 0;
    bool bounds = assigns || strstr(pf_op_name(cx, op), "slice"),
         generated = !pf_origin(cx, op, t->format).len;
    pf_dtype own = pf_type_of(cx, value).dtype,
             dtype = assigns || (bounds && own == PF_I64 && !is_gathered(cx, value)) ? PF_I64 : PF_I32;
    if (place->attr.name && is_literal(cx, value))
        return bounds && generated ? narrowed_bounds(cx, value) : value;
    if (is_gathered(cx, value) && !place->list_slot && place->slot)
        return converted_list(cx, value, dtype, false);
    /* An int_list keeps its constant items visible, and readers that infer shapes depend on those. */
    bool stacked = generated && pf_op_is(cx, pf_producer(cx, value), "stack");
    if (place->list_slot && (is_gathered(cx, value) ? generated : stacked || !place->slot))
        return converted_list(cx, value, dtype, true);
    return generated && place->slot && pf_is_integer(own) && !is_gathered(cx, value)
               ? build_cast(cx, value, dtype)
               : value;
}

static bool holds_sizes(pf_ctx *cx, pf_op op, const operand_mapping *place, size_t position)
{
    pf_attr_kind kind = place->attr.name ? kind_of_file_type(place->attr.type) : PF_ATTR_NONE;
    return kind == PF_ATTR_INT || kind == PF_ATTR_INTS || place->list_slot ||
           (position == 1 && strstr(pf_op_name(cx, op), "_interp"));
}

/* Paddle looks for the variables that an attribute names in the op's own block alone. A value that enters or
 * leaves a block has its variable outside. */
static pf_value in_own_block(pf_ctx *cx, pf_op op, pf_value value)
{
    pf_op producer = pf_producer(cx, value);
    pf_block block = pf_parent_block(cx, op);
    if (block.id == pf_body(cx).id)
        return value;
    if (is_gathered(cx, value)) {
        value_list items = operands_of(cx, producer);
        bool copied = false;
        for (size_t i = 0; i < items.len; i++) {
            items.at[i] = in_own_block(cx, op, items.at[i]);
            copied |= items.at[i].id != pf_operand(cx, producer, i).id;
        }
        return copied ? pf_build(cx, "int_list", items.at, items.len, NULL, 0) : value;
    }
    bool local = producer.id && pf_parent_block(cx, producer).id == block.id;
    for (pf_use use = pf_first_use(cx, value); use.id; use = pf_next_use(cx, use))
        local &= !pf_op_is(cx, pf_user(cx, use, NULL), "yield");
    return local ? value : build_unary(cx, "assign", value);
}

static bool is_made_by(pf_ctx *cx, pf_value value, const char *ops)
{
    pf_op producer = pf_producer(cx, value);
    while (pf_op_is(cx, producer, "cast") || pf_op_is(cx, producer, "assign"))
        producer = pf_producer(cx, pf_operand(cx, producer, 0));
    return producer.id && has_word(ops, pf_op_name(cx, producer));
}

static bool is_read_in_inner_block(pf_ctx *cx, pf_value value)
{
    for (pf_use use = pf_first_use(cx, value); use.id; use = pf_next_use(cx, use))
        if (pf_parent_block(cx, pf_user(cx, use, NULL)).id != pf_defining_block(cx, value).id)
            return true;
    return false;
}

/* ONNX Runtime fuses a reshape into the next one, even where that reads it as its shape; and it makes a slice
 * of a gather by a range, even of one with negative bounds. It makes y / x of 1 / x * y, even for integers.
 * It removes a pair of casts that undo each other, even if a block reads the result. */
static bool invites_fusion(pf_ctx *cx, pf_op op, size_t position, pf_value value)
{
    if (pf_op_is(cx, op, "cast"))
        return pf_op_is(cx, pf_producer(cx, value), "cast") && pf_type_of(cx, value).dtype != PF_BOOL &&
               is_read_in_inner_block(cx, pf_result(cx, op, 0));
    if (position == 1 && pf_op_is(cx, op, "reshape"))
        return is_made_by(cx, value, "reshape flatten squeeze unsqueeze");
    if (pf_op_is(cx, op, "multiply"))
        return pf_is_integer(pf_type_of(cx, value).dtype) && is_made_by(cx, value, "divide");
    return has_word("gather index_select embedding", pf_op_name(cx, op)) && is_made_by(cx, value, "arange") &&
           pf_is_integer(pf_type_of(cx, value).dtype);
}

/* paddle2onnx crashes on a constant list that is no int64 vector, and misreads a list of tensors. */
static pf_value as_int64_vector(pf_ctx *cx, pf_op op, size_t position, pf_value value)
{
    int64_t items[2 * PF_MAX_RANK];
    pf_type type = pf_type_of(cx, value);
    if (!has_word("axes shape starts ends steps sections repeats shifts kernel paddings output_size",
                  operand_name(cx, op, position)))
        return value;
    if (is_gathered(cx, value) || (type.rank == 0 && !is_literal(cx, value)))
        return converted_list(cx, value, PF_I64, false);
    bool fits = type.dtype == PF_I64 && type.rank == 1 && !pf_is_weight(cx, value);
    if (fits || !is_literal(cx, value) || pf_element_count(&type) > (int64_t)PF_COUNT(items))
        return value;
    int count = pf_known_ints(cx, value, items, PF_COUNT(items));
    return count == PF_UNKNOWN ? value : pf_constant_ints(cx, items, (size_t)count);
}

/* ONNX Runtime must infer how many sizes a resize is given, and cannot after a reshape. A gather shows it. */
static pf_value with_evident_length(pf_ctx *cx, pf_value sizes)
{
    pf_type type = pf_type_of(cx, sizes);
    if (is_gathered(cx, sizes)) {
        value_list items = operands_of(cx, pf_producer(cx, sizes));
        bool changed = false;
        for (size_t i = 0; i < items.len; i++) {
            pf_value item = with_evident_length(cx, items.at[i]);
            changed |= item.id != items.at[i].id;
            items.at[i] = item;
        }
        return changed ? pf_build(cx, "int_list", items.at, items.len, NULL, 0) : sizes;
    }
    if (type.rank != 1 || type.dims[0] < 0 || is_made_by(cx, sizes, "constant input gather"))
        return sizes;
    return build_gather(cx, sizes, build_positions(cx, build_number(cx, type.dims[0])), 0);
}

static pf_value legalised_operand(const target *t, pf_op op, const op_mapping *mapping, size_t position,
                                  pf_value value)
{
    pf_ctx *cx = t->cx;
    if (t->legacy) {
        const operand_mapping *place = &mapping->operands.at[position];
        value = holds_sizes(cx, op, place, position) ? legalised_for_legacy(t, op, place, value) : value;
        return is_only_an_attribute(place) && !is_literal(cx, value) ? in_own_block(cx, op, value) : value;
    }
    bool resizes = strstr(pf_op_name(cx, op), "_interp"), listed = resizes && position == SIZE_LIST;
    if ((listed || (resizes && position == OUT_SIZE)) && avoids(t, "other_lists"))
        return with_evident_length(cx, listed ? converted_list(cx, value, PF_I32, true) : value);
    if (listed && !is_gathered(cx, value))
        return converted_list(cx, value, PF_I32, true);
    /* Paddle 3 frees the items of a list with the list, though a block may still gather them into another. */
    if (is_paddle(t) && is_gathered(cx, value) && !pf_origin(cx, op, t->format).len)
        return in_own_block(cx, op, value);
    if (avoids(t, "fusable_indices") && invites_fusion(cx, op, position, value))
        return build_binary(cx, "minimum", value, value);
    return avoids(t, "other_lists") ? as_int64_vector(cx, op, position, value) : value;
}

/* Legacy exporters fill a variable that is not set yet with a placeholder of any dtype. PIR requires a
 * carried value to keep one dtype. */
static bool cast_carried_placeholders(pf_ctx *cx, pf_op op)
{
    bool loop = pf_op_is(cx, op, "while"), changed = false;
    pf_op source = loop ? op : pf_last_op(cx, pf_block_at(cx, op, 1));
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_value given = pf_operand(cx, source, i + loop);
        pf_type type = pf_type_of(cx, pf_result(cx, op, i));
        if (type.kind != PF_TENSOR || !type.dtype || type.dtype == pf_type_of(cx, given).dtype)
            continue;
        pf_insert_before(cx, source);
        pf_value placeholder =
            is_unset(cx, given) ? build_unset(cx, type) : build_cast(cx, given, type.dtype);
        changed = pf_set_operand(cx, source, i + loop, placeholder) == PF_OK;
    }
    return changed;
}

/* Paddle infers a sliced axis's size from the bounds in the attributes, unless its entry in infer_flags is
 * -1. It also needs that entry to read the index -1. */
static bool set_infer_flags(pf_ctx *cx, pf_op op)
{
    int64_t flags[PF_MAX_RANK], start, end;
    pf_ints old = pf_attr_ints(cx, op, "infer_flags");
    size_t count = pf_attr_ints(cx, op, "axes").len;
    pf_value starts = pf_operand(cx, op, 1), ends = pf_operand(cx, op, 2);
    bool changed = old.len != count, literal = is_literal(cx, starts) && is_literal(cx, ends);
    for (size_t i = 0; i < count && i < PF_MAX_RANK; i++) {
        bool known = literal && known_item(cx, starts, i, &start) && known_item(cx, ends, i, &end);
        flags[i] = !known || (start == -1 && end == 0) ? -1 : 1;
        changed |= i < old.len && old.at[i] != flags[i];
    }
    return changed && count <= PF_MAX_RANK &&
           pf_set_attr(cx, op, pf_ints_attr("infer_flags", flags, count)) == PF_OK;
}

/* Files allow an int_list only as a shape, axes or bounds. An op that reads one as data gets a vector
 * instead. */
static bool concat_lists_read_as_data(pf_ctx *cx, pf_op op)
{
    const pf_schema *schema = pf_schema_of(cx, op);
    bool changed = false;
    for (size_t position = 0; schema && position < schema->operand_count; position++) {
        pf_range given = pf_operands_at(cx, op, position);
        for (size_t i = given.first; i < given.first + given.count; i++) {
            pf_value list = pf_operand(cx, op, i);
            if (!is_gathered(cx, list) || is_index_parameter(operand_name(cx, op, position)))
                continue;
            value_list items = {0};
            pf_insert_before(cx, op);
            for (size_t item = 0; item < pf_operand_count(cx, pf_producer(cx, list)); item++)
                PUSH(cx, items, build_item(cx, list, item));
            changed = pf_set_operand(cx, op, i,
                                     items.len ? build_concat(cx, items.at, items.len, 0)
                                               : pf_constant_ints(cx, NULL, 0)) == PF_OK;
        }
    }
    return changed;
}

/* Paddle 3 runs a scatter in place if it is the last use of its first operand, even if another of its
 * operands is the same value. */
static bool copy_overwritten_source(pf_ctx *cx, pf_op op)
{
    bool changed = false;
    if (!has_word("scatter index_add index_put put_along_axis set_value addmm cross_entropy_with_softmax",
                  pf_op_name(cx, op)))
        return false;
    pf_value first = pf_operand(cx, op, 0);
    pf_insert_before(cx, op);
    for (size_t i = 1; i < pf_operand_count(cx, op); i++) {
        if (pf_operand(cx, op, i).id != first.id)
            continue;
        /* It would merge two equal literals. */
        pf_value copy =
            is_literal(cx, first) ? build_weight_copy(cx, first) : build_unary(cx, "assign", first);
        changed = pf_set_operand(cx, op, i, copy) == PF_OK;
    }
    return changed;
}

/* Paddle 2 gives a quantiser's scale an axis in place, which its other readers would see. */
static bool copy_shared_scale(pf_ctx *cx, pf_op op)
{
    static const char QUANTISERS[] = "quantize_linear dequantize_linear";
    if (!has_word(QUANTISERS, pf_op_name(cx, op)) || pf_operand_type(cx, op, 1).rank != 0)
        return false;
    pf_value scale = pf_operand(cx, op, 1);
    bool shared = false;
    for (pf_use use = pf_first_use(cx, scale); use.id; use = pf_next_use(cx, use))
        shared |= !has_word(QUANTISERS, pf_op_name(cx, pf_user(cx, use, NULL)));
    pf_insert_before(cx, op);
    return shared && pf_set_operand(cx, op, 1, pf_build(cx, "assign", &scale, 1, NULL, 0)) == PF_OK;
}

/* Paddle updates the running statistics of a batch_norm that is training, and Lite flattens the anchors and
 * variances of its proposals. */
static pf_range operands_changed_in_place(const target *t, pf_op op)
{
    pf_ctx *cx = t->cx;
    if (pf_op_is(cx, op, "batch_norm") && !uses_stored_statistics(cx, op) &&
        !pf_origin(cx, op, t->format).len)
        return (pf_range){1, 2};
    bool flattens = has_word("generate_proposals legacy_generate_proposals", pf_op_name(cx, op));
    return flattens && avoids(t, "shared_anchors") ? (pf_range){3, 2} : (pf_range){0};
}

static bool copy_changed_operands(const target *t, pf_op op)
{
    pf_ctx *cx = t->cx;
    pf_range operands = operands_changed_in_place(t, op);
    bool changed = false;
    for (size_t i = operands.first; i < operands.first + operands.count; i++) {
        pf_value value = pf_operand(cx, op, i);
        if (pf_use_count(cx, value) < 2)
            continue;
        pf_insert_before(cx, op);
        pf_value copy =
            is_literal(cx, value) ? build_weight_copy(cx, value) : build_unary(cx, "assign", value);
        changed |= copy.id != value.id && pf_set_operand(cx, op, i, copy) == PF_OK;
    }
    return changed;
}

bool legalise_operands(const target *t, pf_op op)
{
    pf_ctx *cx = t->cx;
    if (concat_lists_read_as_data(cx, op) || copy_changed_operands(t, op))
        return true;
    if (t->legacy && !pf_origin(cx, op, t->format).len && copy_shared_scale(cx, op))
        return true;
    if (!t->legacy && !(pf_is_untouched(cx) && pf_origin(cx, op, t->format).len) &&
        copy_overwritten_source(cx, op))
        return true;
    if (!t->legacy && (pf_op_is(cx, op, "while") || pf_op_is(cx, op, "if")))
        return !pf_origin(cx, op, t->format).len && cast_carried_placeholders(cx, op);
    bool changed = pf_op_is(cx, op, "slice") && !pf_origin(cx, op, t->format).len && set_infer_flags(cx, op);
    const op_mapping *mapping = pf_schema_of(cx, op) ? mapping_for(cx, &t->mappings, op) : NULL;
    for (size_t i = 0; mapping && i < (t->legacy ? mapping->operands.len : mapping->schema->operand_count);
         i++) {
        size_t operand = pf_operands_at(cx, op, i).first;
        if (is_list_operand(mapping, i) || !pf_operand(cx, op, operand).id)
            continue;
        pf_op mark = pf_previous_op(cx, op);
        pf_insert_before(cx, op);
        pf_value old = pf_operand(cx, op, operand), value = legalised_operand(t, op, mapping, i, old);
        pf_set_operand(cx, op, operand, value);
        erase_unused_since(cx, mark, pf_previous_op(cx, op));
        changed |= value.id != old.id;
    }
    return changed;
}
