/* Traces each element of a shape backwards on demand, so there is no cache to invalidate. Floats are traced
 * only while they hold small integers, and never through arithmetic. */
#include "kit/ops/items.h"

#include "kit/ops/constants.h"

#include <math.h>

enum { MOST_STEPS = 64, LONGEST_LIST = 64 };

typedef struct {
    pf_ctx *cx;
    int steps_left;
} search;

typedef list_item (*item_rule)(search *s, pf_op op, int64_t i);

static const list_item NOTHING = {0};

static list_item find_item(search *s, pf_value value, int64_t i);

static list_item number_item(int64_t number)
{
    return (list_item){.is_number = true, .number = number};
}

static bool is_number(list_item known, int64_t number)
{
    return known.is_number && known.number == number;
}

static list_item integer_item(double number)
{
    return fabs(number) < 0x1p53 && number == floor(number) ? number_item((int64_t)number) : NOTHING;
}

static int64_t count_of(pf_ctx *cx, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    return pf_element_count(&type);
}

/* Returns element i of an operand. An operand of one element is broadcast. */
static list_item operand_item(search *s, pf_op op, size_t operand, int64_t i)
{
    pf_value value = pf_operand(s->cx, op, operand);
    return find_item(s, value, count_of(s->cx, value) == 1 ? 0 : i);
}

static list_item of_same_place(search *s, pf_op op, int64_t i)
{
    return find_item(s, pf_operand(s->cx, op, 0), i);
}

static list_item of_shape(search *s, pf_op op, int64_t i)
{
    pf_value x = pf_operand(s->cx, op, 0);
    pf_type type = pf_type_of(s->cx, x);
    if (type.kind != PF_TENSOR || i >= type.rank)
        return NOTHING;
    return type.dims[i] >= 0 ? number_item(type.dims[i]) : (list_item){.source = x, .axis = (int)i};
}

static list_item of_numel(search *s, pf_op op, int64_t i)
{
    pf_type type = pf_operand_type(s->cx, op, 0);
    int64_t count = type.kind == PF_TENSOR && i == 0 ? pf_element_count(&type) : PF_UNKNOWN;
    return count >= 0 ? number_item(count) : NOTHING;
}

static list_item of_slice(search *s, pf_op op, int64_t i)
{
    pf_type list = pf_operand_type(s->cx, op, 0);
    list_item start = operand_item(s, op, 1, 0);
    if (list.rank != 1 || list.dims[0] < 0 || pf_attr_ints(s->cx, op, "axes").len != 1 || !start.is_number ||
        start.number < -list.dims[0] || start.number >= list.dims[0])
        return NOTHING;
    if (pf_op_is(s->cx, op, "strided_slice") && !is_number(operand_item(s, op, 3, 0), 1))
        return NOTHING;
    return of_same_place(s, op, start.number + (start.number < 0 ? list.dims[0] : 0) + i);
}

static list_item of_gather(search *s, pf_op op, int64_t i)
{
    list_item index = pf_operand_type(s->cx, op, 0).rank == 1 ? operand_item(s, op, 1, i) : NOTHING;
    return index.is_number ? of_same_place(s, op, index.number) : NOTHING;
}

static list_item of_split(search *s, pf_op op, pf_value part, int64_t i)
{
    if (pf_operand_type(s->cx, op, 0).rank != 1 || pf_result_count(s->cx, op) > LONGEST_LIST)
        return NOTHING;
    for (size_t earlier = 0; pf_result(s->cx, op, earlier).id != part.id; earlier++) {
        int64_t count = count_of(s->cx, pf_result(s->cx, op, earlier));
        if (count < 0)
            return NOTHING;
        i += count;
    }
    return of_same_place(s, op, i);
}

/* The operands' elements are consecutive in the result if it is a vector, or if each operand has one element.
 */
static list_item of_joined(search *s, pf_op op, int64_t i)
{
    size_t parts = pf_operands_at(s->cx, op, 0).count;
    bool list = pf_type_of(s->cx, pf_result(s->cx, op, 0)).rank == 1;
    for (size_t part = 0; part < parts && part < LONGEST_LIST; part++) {
        int64_t count = count_of(s->cx, pf_operand(s->cx, op, part));
        if (count < 0 || (!list && count_of(s->cx, pf_result(s->cx, op, 0)) != (int64_t)parts))
            break;
        if (i < count)
            return find_item(s, pf_operand(s->cx, op, part), i);
        i -= count;
    }
    return NOTHING;
}

/* Negative numbers are not divided, because Paddle's releases round such quotients differently. */
static list_item combine(char sign, list_item a, list_item b)
{
    int64_t result;
    if (is_number(b, sign == '*' || sign == '/') && strchr("+-*/", sign))
        return a;
    if (is_number(a, sign == '*') && strchr("+*", sign))
        return b;
    if (!a.is_number || !b.is_number)
        return NOTHING;
    switch (sign) {
    case '+':
        return __builtin_add_overflow(a.number, b.number, &result) ? NOTHING : number_item(result);
    case '-':
        return __builtin_sub_overflow(a.number, b.number, &result) ? NOTHING : number_item(result);
    case '*':
        return __builtin_mul_overflow(a.number, b.number, &result) ? NOTHING : number_item(result);
    case '<':
    case '>':
        return (a.number < b.number) == (sign == '<') ? a : b;
    default:
        if (a.number < 0 || b.number <= 0)
            return NOTHING;
        return number_item(sign == '/' ? a.number / b.number : a.number % b.number);
    }
}

static list_item of_binary(search *s, pf_op op, char sign, int64_t i)
{
    pf_type result = pf_type_of(s->cx, pf_result(s->cx, op, 0));
    if (pf_is_float(result.dtype) || result.rank > 1)
        return NOTHING;
    list_item a = operand_item(s, op, 0, i);
    return combine(sign, a, operand_item(s, op, 1, i));
}

static list_item of_scale(search *s, pf_op op, int64_t i)
{
    if (pf_is_float(pf_operand_type(s->cx, op, 0).dtype))
        return NOTHING;
    list_item x = of_same_place(s, op, i), factor = operand_item(s, op, 1, 0),
              bias = integer_item(pf_attr_float(s->cx, op, "bias"));
    return pf_attr_bool(s->cx, op, "bias_after_scale") ? combine('+', combine('*', x, factor), bias)
                                                       : combine('*', combine('+', x, bias), factor);
}

static list_item of_result(search *s, pf_value value, int64_t i)
{
    static const struct {
        const char *op;
        item_rule rule;
        char sign;
    } RULES[] = {
        {"shape", of_shape},         {"shape64", of_shape},       {"numel", of_numel},
        {"slice", of_slice},         {"strided_slice", of_slice}, {"gather", of_gather},
        {"index_select", of_gather}, {"int_list", of_joined},     {"stack", of_joined},
        {"concat", of_joined},       {"cast", of_same_place},     {"assign", of_same_place},
        {"reshape", of_same_place},  {"squeeze", of_same_place},  {"unsqueeze", of_same_place},
        {"flatten", of_same_place},  {"scale", of_scale},         {"add", NULL, '+'},
        {"subtract", NULL, '-'},     {"multiply", NULL, '*'},     {"floor_divide", NULL, '/'},
        {"divide", NULL, '/'},       {"remainder", NULL, '%'},    {"minimum", NULL, '<'},
        {"maximum", NULL, '>'},
    };
    pf_op op = pf_producer(s->cx, value);
    const char *name = pf_op_name(s->cx, op);
    if (!op.id || !pf_schema_of(s->cx, op))
        return NOTHING;
    for (size_t row = 0; row < PF_COUNT(RULES); row++)
        if (strcmp(name, RULES[row].op) == 0)
            return RULES[row].rule ? RULES[row].rule(s, op, i) : of_binary(s, op, RULES[row].sign, i);
    bool splits = strcmp(name, "split") == 0 || strcmp(name, "split_with_num") == 0 ||
                  strcmp(name, "unbind") == 0 || strcmp(name, "unstack") == 0;
    return splits ? of_split(s, op, value, i) : NOTHING;
}

/* A dynamic dimension is assumed to fit int32, as Paddle assumes. */
static bool is_held_exactly(list_item known, pf_dtype dtype)
{
    if (!known.is_number)
        return dtype == PF_I32 || dtype == PF_I64 || dtype == PF_F64;
    int64_t limit = dtype == PF_F32 ? 1 << 24 : dtype == PF_I32 ? INT32_MAX : dtype == PF_F64 ? 1LL << 53 : 0;
    return dtype == PF_I64 || (limit && known.number >= -limit && known.number <= limit);
}

static list_item find_item(search *s, pf_value value, int64_t i)
{
    pf_type type = pf_type_of(s->cx, value);
    int64_t count = pf_element_count(&type);
    pf_tensor elements;
    if (s->steps_left-- <= 0 || type.kind != PF_TENSOR || i < 0 || i >= count || count > LONGEST_LIST ||
        (!pf_is_integer(type.dtype) && !pf_is_float(type.dtype)))
        return NOTHING;
    if (!pf_known(s->cx, value, &elements)) {
        list_item found = of_result(s, value, i);
        return is_held_exactly(found, type.dtype) ? found : NOTHING;
    }
    if (pf_is_weight(s->cx, value) && !is_immutable(s->cx, value))
        return NOTHING;
    return pf_is_float(type.dtype) ? integer_item(pf_get_float(s->cx, &elements, (size_t)i))
                                   : number_item(pf_get_int(s->cx, &elements, (size_t)i));
}

list_item item_of(pf_ctx *cx, pf_value value, int64_t i)
{
    return find_item(&(search){cx, MOST_STEPS}, value, i);
}

int64_t size_of_item(pf_ctx *cx, list_item known)
{
    if (known.source.id)
        return pf_type_of(cx, known.source).dims[known.axis];
    return known.is_number && known.number >= 0 ? known.number : PF_UNKNOWN;
}

bool is_size_of(pf_ctx *cx, list_item known, pf_value x, int axis)
{
    pf_type type = pf_type_of(cx, x);
    if (axis < 0 || axis >= type.rank)
        return false;
    return (known.source.id == x.id && known.axis == axis) ||
           (type.dims[axis] != PF_UNKNOWN && type.dims[axis] == size_of_item(cx, known));
}

int numbers_of(pf_ctx *cx, pf_value value, int64_t *numbers, int capacity)
{
    int64_t count = count_of(cx, value);
    if (count < 0 || count > capacity)
        return PF_UNKNOWN;
    for (int i = 0; i < count; i++) {
        list_item known = item_of(cx, value, i);
        if (!known.is_number)
            return PF_UNKNOWN;
        numbers[i] = known.number;
    }
    return (int)count;
}
