/* Turns Python's objects into the graph's values and attributes. */
#include "kit/paddle/literals.h"
#include "reader.h"

object tensor_object(pf_ctx *cx, pf_value value)
{
    storage *memory = pf_alloc(cx, 1, sizeof *memory);
    return memory ? (object){TENSOR_OBJECT, .value = value, .memory = memory} : (object){0};
}

object list_of_tensors(pf_ctx *cx, pf_op op, pf_range results)
{
    object list = {LIST_OBJECT};
    for (size_t i = 0; i < results.count; i++)
        PUSH(cx, list.items, tensor_object(cx, pf_result(cx, op, results.first + i)));
    return list;
}

object alias_of(pf_ctx *cx, const object *original)
{
    object alias = *original;
    alias.value = pf_build(cx, "assign", (pf_value[]){value_of_object(cx, original)}, 1, NULL, 0);
    alias.overwrites = original->memory->overwrites;
    return alias;
}

void overwrite(const object *target, object *result)
{
    if (target->kind != TENSOR_OBJECT || result->kind != TENSOR_OBJECT)
        return;
    result->memory = target->memory;
    result->memory->overwritten_by = result->value;
    result->overwrites = ++result->memory->overwrites;
}

bool is_none(const object *given)
{
    return given->kind == LITERAL_OBJECT && !given->literal.kind;
}

static bool is_number(const object *given)
{
    pf_attr_kind kind = given->kind == LITERAL_OBJECT ? given->literal.kind : PF_ATTR_NONE;
    return kind == PF_ATTR_BOOL || kind == PF_ATTR_INT || kind == PF_ATTR_FLOAT;
}

pf_attr attr_of_object(pf_ctx *cx, const object *given)
{
    pf_attr none = {.name = ""};
    if (given->kind != LIST_OBJECT)
        return given->kind == LITERAL_OBJECT && given->literal.kind ? given->literal : none;
    size_t count = given->items.len;
    int64_t *integers = pf_alloc(cx, count, sizeof *integers);
    double *reals = pf_alloc(cx, count, sizeof *reals);
    bool integer = true;
    for (size_t i = 0; i < count; i++) {
        const object *item = &given->items.at[i];
        if (!is_number(item) || !integers || !reals)
            return none;
        integer &= item->literal.kind != PF_ATTR_FLOAT;
        integers[i] = item->literal.integer;
        reals[i] = item->literal.kind == PF_ATTR_FLOAT ? item->literal.real : (double)integers[i];
    }
    return integer ? pf_ints_attr("", integers, count) : pf_floats_attr("", reals, count);
}

static pf_value shape_of_items(pf_ctx *cx, const object *list)
{
    value_list items = {0};
    for (const object *item = list->items.at; item < list->items.at + list->items.len; item++) {
        if ((item->kind == LIST_OBJECT && !item->value.id) || is_none(item))
            pf_fail(cx, "a list that stands for a tensor may hold only numbers and tensors");
        else
            PUSH(cx, items, value_of_object(cx, item));
    }
    return pf_build(cx, "int_list", items.at, items.len, NULL, 0);
}

pf_value value_of_object(pf_ctx *cx, const object *given)
{
    if (given->kind == TENSOR_OBJECT && given->overwrites != given->memory->overwrites)
        return given->memory->overwritten_by;
    if (given->value.id || is_none(given))
        return given->value;
    pf_attr literal = attr_of_object(cx, given);
    if (is_number(given) || literal.kind >= PF_ATTR_INTS)
        return operand_of_attr(cx, literal);
    if (given->kind == LIST_OBJECT)
        return shape_of_items(cx, given);
    if (given->kind == DROPPED_OBJECT)
        pf_fail(cx, "it reads %s, which only training needs and which is not computed",
                (const char *)given->literal.items);
    else
        pf_fail(cx, "expected a tensor, not a string, a dtype or a place");
    return (pf_value){0};
}
