/* Generates messages from op mappings. Every attribute is written, with the type that Paddle's exporter gives
 * it. */
#include "kit/ops/shapes.h"
#include "kit/paddle/dtypes.h"
#include "kit/paddle/literals.h"
#include "writer.h"

#include <math.h>

static const int64_t UNKNOWNS[PF_MAX_RANK] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1},
                     ONES[PF_MAX_RANK] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1};

Pb__Op *new_op(pf_ctx *cx, const char *type)
{
    Pb__Op *op = new_message(cx, &pb__op__descriptor);
    if (op)
        op->type = (char *)type;
    return op;
}

char **put_slot(pf_ctx *cx, Pb__Op *op, bool output, const char *name, size_t count)
{
    if (pf_check(cx))
        return NULL;
    Pb__Slot ***slots = output ? &op->outputs : &op->inputs, *slot = NULL;
    size_t *slot_count = output ? &op->n_outputs : &op->n_inputs;
    for (size_t i = 0; i < *slot_count; i++)
        slot = strcmp((*slots)[i]->name, name) == 0 ? (*slots)[i] : slot;
    if (!slot && (slot = new_message(cx, &pb__slot__descriptor)))
        append_pointer(cx, slots, slot_count, slot);
    char **names = slot ? pf_alloc(cx, count, sizeof *names) : NULL;
    for (size_t i = 0; names && i < count; i++)
        names[i] = "";
    if (names)
        *slot = (Pb__Slot){slot->base, (char *)name, count, names};
    return names;
}

static void read_operands(pf_ctx *cx, draft *made, char **names, pf_op from, size_t first, size_t count)
{
    for (size_t i = 0; names && i < count; i++)
        PUSH(cx, made->reads, (variable_ref){.place = &names[i], .value = pf_operand(cx, from, first + i)});
}

static void put(pf_ctx *cx, const draft *made, file_type type, pf_attr value)
{
    encode_attr(cx, made->message, (file_attr){value.name, type, 0, value});
}

static pf_attr named(const char *name, pf_attr attr)
{
    attr.name = name;
    return attr;
}

/* The attribute `value` is only a float32, so the exact number goes in `str_value` too. */
static void put_fill_value(pf_ctx *cx, const draft *made, pf_attr number)
{
    bool real = number.kind == PF_ATTR_FLOAT;
    put(cx, made, FILE_F32, pf_float_attr("value", real ? number.real : (double)number.integer));
    put(cx, made, FILE_STRING,
        pf_string_attr("str_value", !real                ? pf_text(cx, "%lld", (long long)number.integer)
                                    : isnan(number.real) ? "nan"
                                                         : pf_text(cx, "%.17g", number.real)));
}

static bool fits_a_float(pf_attr number)
{
    return number.kind == PF_ATTR_FLOAT ? (float)number.real == number.real
                                        : number.integer > -(1 << 24) && number.integer < 1 << 24;
}

void generate_constant(writer *w, pf_value constant, draft *made)
{
    static const struct {
        const char *name;
        file_type type;
    } LISTS[PF_F64 + 1] = {[PF_BOOL] = {"bool_values", FILE_I32S},
                           [PF_I32] = {"int32_values", FILE_I32S},
                           [PF_I64] = {"int64_values", FILE_I64S},
                           [PF_F32] = {"fp32_values", FILE_F32S},
                           [PF_F64] = {"fp64_values", FILE_F64S}};
    pf_ctx *cx = w->cx;
    pf_tensor tensor;
    if (!pf_known(cx, constant, &tensor))
        return;
    pf_dtype dtype = tensor.type.dtype;
    pf_attr first = first_element_of(cx, &tensor);
    /* Paddle Lite cannot fill a tensor of rank 0. */
    bool filled = !LISTS[dtype].name || (tensor.type.rank && is_uniform(&tensor) && fits_a_float(first));
    made->message = new_op(cx, filled ? "fill_constant" : "assign_value");
    char **out = made->message ? put_slot(cx, made->message, true, "Out", 1) : NULL;
    if (!out)
        return;
    PUSH(cx, made->writes, (variable_ref){.place = out, .value = constant});
    put(cx, made, FILE_DTYPE, pf_dtype_attr("dtype", dtype));
    put(cx, made, filled ? FILE_I64S : FILE_I32S,
        pf_ints_attr("shape", scratch_copy(cx, tensor.type.dims, sizeof tensor.type.dims),
                     pf_check(cx) ? 0 : (size_t)tensor.type.rank));
    if (filled) {
        put(cx, made, FILE_BOOL, pf_bool_attr("force_cpu", false));
        put_fill_value(cx, made, first);
    } else {
        put(cx, made, LISTS[dtype].type, named(LISTS[dtype].name, elements_of(cx, &tensor)));
    }
}

/* Converts a constant operand to an attribute, if that is exact or the op has no slot for the operand. */
static bool as_literal(pf_ctx *cx, pf_value value, const operand_mapping *operand, pf_attr *literal)
{
    pf_tensor tensor;
    pf_attr_kind kind = kind_of_file_type(operand->attr.type);
    if (!operand->attr.name || !pf_known(cx, value, &tensor) || !is_small_and_numeric(&tensor.type))
        return false;
    *literal = kind >= PF_ATTR_INTS ? elements_of(cx, &tensor) : first_element_of(cx, &tensor);
    bool exact = kind != PF_ATTR_FLOAT || fits_a_float(*literal);
    for (size_t i = 0; operand->attr.type == FILE_I32S && literal->kind == PF_ATTR_INTS && i < literal->len;
         i++)
        exact &= ((const int64_t *)literal->items)[i] == (int32_t)((const int64_t *)literal->items)[i];
    return (exact || !operand->slot) && convert_attr(cx, literal, kind);
}

/* Paddle requires the attribute even where a tensor overrides it. It is then -1 for each element of a
 * list. */
static pf_attr overridden_literal(pf_ctx *cx, pf_value value, const operand_mapping *operand)
{
    pf_type type = pf_type_of(cx, value);
    int64_t count = pf_element_count(&type);
    if (kind_of_file_type(operand->attr.type) != PF_ATTR_INTS)
        return operand->attr.value;
    return pf_ints_attr("", UNKNOWNS, count > 0 && count <= PF_MAX_RANK ? (size_t)count : 0);
}

/* Where an op has no slot for an operand, the attribute itself may name variables. */
static char **put_variable_attr(pf_ctx *cx, const draft *made, const char *name, bool list, size_t count)
{
    Pb__Attr *attr = put_attr(cx, made->message, name, list ? TYPE_VARS : TYPE_VAR);
    if (attr && list && (attr->vars = pf_alloc(cx, count, sizeof *attr->vars)))
        attr->n_vars = count;
    return !attr ? NULL : list ? attr->vars : &attr->var;
}

static void generate_operand(pf_ctx *cx, pf_op op, size_t i, const operand_mapping *operand, draft *made)
{
    pf_value value = pf_operand(cx, op, i);
    pf_op producer = pf_producer(cx, value);
    file_attr attr = operand->attr;
    if (as_literal(cx, value, operand, &attr.value)) {
        encode_attr(cx, made->message, attr);
        return;
    }
    attr.value = overridden_literal(cx, value, operand);
    if (attr.name)
        encode_attr(cx, made->message, attr);
    bool list = pf_op_is(cx, producer, "int_list");
    size_t count = list ? pf_operand_count(cx, producer) : value.id != 0;
    const char *slot = list ? operand->list_slot : operand->slot;
    if (count && !slot && !attr.name)
        pf_fail(cx, "operand %zu has no slot in this form", i);
    else if (count || (slot && !attr.name)) /* Lite wants the slot of an omitted operand too */
        read_operands(cx, made,
                      slot ? put_slot(cx, made->message, false, slot, count)
                           : put_variable_attr(cx, made, attr.name, list, count),
                      list ? producer : op, list ? 0 : i, count);
}

static variable_ref extra_result(pf_ctx *cx, const result_mapping *result, pf_value operand, char **place)
{
    variable_ref extra = {.place = place, .type = file_type_of(cx, operand)};
    if (result->role == RESULT_OPERAND)
        extra.overwritten = operand;
    if (result->role == RESULT_BYTES)
        extra.type = pf_tensor_type(PF_U8, 1, NULL);
    if (result->role == RESULT_XSHAPE && extra.type.rank < PF_MAX_RANK)
        insert_axis(cx, &extra.type, 0, 0);
    return extra;
}

static void generate_extra_result(pf_ctx *cx, pf_op op, const result_mapping *result, draft *made)
{
    pf_range like = result->role == RESULT_BYTES ? (pf_range){0, 1} : pf_operands_at(cx, op, result->operand);
    size_t count = result->role == RESULT_LIST ? like.count : like.count > 0;
    if (result->role == RESULT_OPERAND && count && !pf_operand(cx, op, like.first).id)
        return;
    char **names = put_slot(cx, made->message, true, result->slot, count);
    for (size_t i = 0; names && i < count; i++)
        PUSH(cx, made->writes,
             extra_result(cx, result,
                          result->role == RESULT_BYTES ? (pf_value){0} : pf_operand(cx, op, like.first + i),
                          &names[i]));
}

static void generate_results(pf_ctx *cx, pf_op op, const op_mapping *mapping, draft *made)
{
    for (size_t i = 0; i < mapping->schema->result_count; i++) {
        pf_range own = pf_results_at(cx, op, i);
        const char *slot = mapping->results.at[i].slot;
        char **names = slot ? put_slot(cx, made->message, true, slot, own.count) : NULL;
        for (size_t j = 0; names && j < own.count; j++)
            PUSH(cx, made->writes,
                 (variable_ref){.place = &names[j], .value = pf_result(cx, op, own.first + j)});
    }
    for (size_t i = mapping->schema->result_count; i < mapping->results.len; i++)
        generate_extra_result(cx, op, &mapping->results.at[i], made);
}

static void apply_hook(pf_ctx *cx, pf_op op, const char *hook, draft *made)
{
    static const int64_t EVERY_AXIS[PF_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    pf_tensor value;
    if (strcmp(hook, "cast") == 0)
        put(cx, made, FILE_DTYPE, pf_dtype_attr("in_dtype", pf_operand_type(cx, op, 0).dtype));
    if (strcmp(hook, "dtype") == 0)
        put(cx, made, FILE_DTYPE, pf_dtype_attr("dtype", pf_type_of(cx, pf_result(cx, op, 0)).dtype));
    if (strcmp(hook, "infer_flags") == 0) /* -1 marks an axis whose size is known only at run time */
        put(cx, made, FILE_I32S,
            pf_ints_attr("infer_flags", made->reads.len > 1 ? UNKNOWNS : ONES,
                         pf_attr_ints(cx, op, "axes").len % (PF_MAX_RANK + 1)));
    if (strcmp(hook, "fill") == 0 && pf_known(cx, pf_operand(cx, op, 0), &value))
        put_fill_value(cx, made, first_element_of(cx, &value));
    if (strcmp(hook, "reduce") == 0) {
        bool all = list_length(cx, pf_operand(cx, op, 1)) == 0;
        int rank = pf_operand_type(cx, op, 0).rank;
        put(cx, made, FILE_BOOL, pf_bool_attr("reduce_all", all));
        if (all && rank > 0)
            put(cx, made, FILE_I32S, pf_ints_attr("dim", EVERY_AXIS, (size_t)rank));
    }
}

void generate_mapped(writer *w, pf_op op, const op_mapping *mapping, draft *made)
{
    pf_ctx *cx = w->cx;
    if (!(made->message = new_op(cx, mapping->type)))
        return;
    generate_results(cx, op, mapping, made);
    for (size_t i = 0; i < mapping->operands.len; i++) {
        const operand_mapping *operand = &mapping->operands.at[i];
        pf_range given = pf_operands_at(cx, op, i);
        if (operand->rewritten)
            continue;
        if (!is_list_operand(mapping, i))
            generate_operand(cx, op, given.first, operand, made);
        else if (operand->slot)
            read_operands(cx, made, put_slot(cx, made->message, false, operand->slot, given.count), op,
                          given.first, given.count);
    }
    file_attr_list attrs = map_attrs(cx, mapping, op);
    for (size_t i = 0; i < attrs.len; i++)
        encode_attr(cx, made->message, attrs.at[i]);
    apply_hook(cx, op, mapping->hook, made);
}
