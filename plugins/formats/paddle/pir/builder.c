/* Helpers that build an op's JSON. Values keep their original ids, so unedited ops are written unchanged. */
#include "kit/paddle/dtypes.h"
#include "writer.h"

static void check_stored(writer *w, int status)
{
    if (status != 0)
        pf_fail(w->cx, "out of memory, or a name is not UTF-8");
}

void append(writer *w, json_t *array, json_t *item)
{
    check_stored(w, json_array_append_new(array, item));
}

void put_member(writer *w, json_t *object, const char *key, json_t *value)
{
    check_stored(w, json_object_set_new(object, key, value));
}

json_t *original_record(const writer *w, pf_op op)
{
    pf_bytes origin = pf_origin(w->cx, op, FORMAT);
    size_t place = origin.len == sizeof(uint32_t) ? *(const uint32_t *)origin.at : SIZE_MAX;
    return place < w->source.ops.len ? w->source.ops.at[place] : NULL;
}

json_t *add_op(writer *w, json_t *record, const char *tag)
{
    json_t *op = record ? json_copy(record) : json_pack("{s:s, s:[], s:[]}", "#", tag, "A", "OA");
    put_member(w, op, "I", json_array());
    put_member(w, op, "O", json_array());
    append(w, w->ops, op);
    return pf_check(w->cx) ? NULL : op;
}

void add_attr(writer *w, json_t *op, file_type type, pf_attr attr)
{
    append(w, json_object_get(op, "A"),
           encode_attr(w->cx, (file_attr){attr.name, type, 0, attr}, w->version));
}

written written_tensor(writer *w, pf_value value)
{
    if (pf_op_is(w->cx, pf_producer(w->cx, value), "int_list"))
        pf_fail(w->cx, "it needs a tensor, and the PIR format has an int_list only as a list of tensors");
    return w->values[value.id];
}

void add_operand(writer *w, json_t *op, written operand)
{
    append(w, json_object_get(op, "I"), json_pack("{s:I}", "%", (json_int_t)operand.id));
}

int64_t take_id(writer *w, int64_t wanted, bool argument)
{
    if (!wanted || (wanted < 0) != argument || table_get_number(&w->taken, wanted))
        wanted = argument ? -w->next_id++ : w->next_id++;
    table_put_number(w->cx, &w->taken, wanted, scratch_copy(w->cx, &wanted, sizeof wanted));
    return wanted;
}

int64_t value_number_of(const writer *w, int64_t id)
{
    const int64_t *value_number = table_get_number(&w->taken, id);
    return value_number ? *value_number : 0;
}

static uint64_t mix(uint64_t hash, uint64_t number)
{
    return (hash ^ number) * 0x100000001b3U + 1;
}

/* Hashes an op's "#", "A" and "I". An operand counts by its value number, not its id. */
static uint64_t mix_json(const writer *w, uint64_t hash, const json_t *value)
{
    const char *name = json_string_value(json_object_get(value, "N"));
    double number = json_number_value(value);
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    hash = mix(mix(mix(hash, bits ^ bits >> 32), json_is_true(value)),
               (uint64_t)value_number_of(w, id_of(value)));
    for (const char *c = json_string_value(value); c && *c; c++)
        hash = mix(hash, (unsigned char)*c);
    uint64_t operands = 0; /* in any order, since Paddle also merges a + b with b + a */
    for (size_t i = 0; i < json_array_size(value); i++)
        if (json_object_get(json_array_get(value, i), "%"))
            operands += mix_json(w, 1, json_array_get(value, i));
        else
            hash = mix_json(w, hash, json_array_get(value, i));
    hash = mix(hash, operands);
    static const char *const PARTS[] = {"#", "A", "I", "AT", "D"};
    for (size_t i = 0;
         json_is_object(value) && i < PF_COUNT(PARTS) && !(name && strcmp(name, "struct_name") == 0); i++)
        hash = mix_json(w, hash, json_object_get(value, PARTS[i]));
    return hash;
}

json_t *type_for(writer *w, pf_value value, json_t *declared)
{
    pf_type own = file_type_of(w->cx, value), old = decode_type(w->cx, declared);
    if (own.kind ==
        PF_ARRAY) { /* a loop needs one exact type throughout, and nothing reads an array's sizes */
        own.rank = 0;
        return encode_type(&own);
    }
    bool sized = own.kind == PF_TENSOR && pf_type_of(w->cx, value).rank != PF_UNKNOWN;
    bool fits =
        declared && own.kind == old.kind && own.dtype == old.dtype && (!sized || own.rank == old.rank);
    for (int axis = 0; fits && sized && axis < own.rank; axis++)
        fits = own.dims[axis] == old.dims[axis] || own.dims[axis] < 0 || old.dims[axis] < 0;
    return fits ? json_incref(declared) : encode_type(&own);
}

written add_result(writer *w, json_t *op, int64_t wanted_id, json_t *type)
{
    written result = {take_id(w, wanted_id, false), type};
    int64_t *value_number = table_get_number(&w->taken, result.id);
    if (value_number && !has_tag(op, "1.if") && !has_tag(op, "1.while"))
        *value_number = (int64_t)mix_json(w, result_count_of(op), op);
    append(w, json_object_get(op, "O"), json_pack("{s:I, s:o}", "%", (json_int_t)result.id, "TT", type));
    return pf_check(w->cx) ? (written){0} : result;
}

void define_result(writer *w, json_t *op, pf_value value, const json_t *declared)
{
    w->values[value.id] = add_result(w, op, id_in_name(pf_name(w->cx, value)),
                                     type_for(w, value, json_object_get(declared, "TT")));
}

const char *copying_tag(written original)
{
    return has_tag(original.type, "1.t_dense_tensor_array") ? "1.assign_array" : "1.assign";
}

/* paddle2onnx turns an assign into adding 0, which changes -0 and the rank of a bool; a cast stays a copy. */
written add_copy_as(writer *w, written original, json_t *type)
{
    pf_type copied = decode_type(w->cx, original.type);
    bool casts = w->unaliased && copied.kind == PF_TENSOR;
    json_t *copy = add_op(w, NULL, casts ? "1.cast" : copying_tag(original));
    if (casts)
        add_attr(w, copy, FILE_DTYPE, pf_dtype_attr("dtype", copied.dtype));
    add_operand(w, copy, original);
    return add_result(w, copy, 0, type);
}

written add_copy(writer *w, written original)
{
    return add_copy_as(w, original, json_incref(original.type));
}
