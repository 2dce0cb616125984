/* Evaluates the expressions that GraphNet's generator writes. */
#include "kit/paddle/dtypes.h"
#include "reader.h"

#define MODULE_PREFIX "paddle."

static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool is_name(const py_node *node, const char *name)
{
    return node->kind == PY_NAME && strcmp(node->text, name) == 0;
}

static object fail_on_form(reader *r, const char *what)
{
    pf_fail(r->cx, "%s is not among the forms that samples use", what);
    return (object){0};
}

static object dtype_object(pf_dtype dtype)
{
    return (object){LITERAL_OBJECT, .literal = pf_dtype_attr("", dtype)};
}

static object evaluate_items(reader *r, const py_node *node, size_t first)
{
    object list = {LIST_OBJECT};
    for (size_t i = first; i < node->parts.len && !pf_check(r->cx); i++)
        PUSH(r->cx, list.items, evaluate(r, node->parts.at[i]));
    return list;
}

static object evaluate_member(reader *r, const py_node *node)
{
    const char *name = dotted_name(r->cx, node), *in_paddle = after_prefix(name, MODULE_PREFIX);
    if (in_paddle && paddle_dtype_called(in_paddle)->dtype)
        return dtype_object(paddle_dtype_called(in_paddle)->dtype);
    if (in_paddle || strcmp(node->text, "dtype") != 0)
        return fail_on_form(r, *name ? name : node->text);
    object owner = evaluate(r, node->parts.at[0]);
    return dtype_object(pf_type_of(r->cx, value_of_object(r->cx, &owner)).dtype);
}

static object evaluate_index(reader *r, const py_node *node)
{
    object list = evaluate(r, node->parts.at[0]);
    pf_attr index = node->parts.at[1]->literal;
    if (list.kind != LIST_OBJECT || index.kind != PF_ATTR_INT)
        return fail_on_form(r, "indexing anything but a list");
    uint64_t position = (uint64_t)index.integer + (index.integer < 0 ? list.items.len : 0);
    if (position < list.items.len)
        return list.items.at[position];
    pf_fail(r->cx, "a list of %zu has no item %lld", list.items.len, (long long)index.integer);
    return (object){0};
}

static object evaluate_operator(reader *r, const py_node *node)
{
    object pair[] = {evaluate(r, node->parts.at[0]), evaluate(r, node->parts.at[1])}, joined = {LIST_OBJECT};
    if (pair[0].kind == TENSOR_OBJECT && pair[1].kind == TENSOR_OBJECT)
        return read_call(r, *node->text == '%' ? "remainder" : "add", pair, 2);
    /* The generator joins tuples only to pad an op's results. Any other join is refused, since it could
     * double a tuple on each line. */
    if (*node->text != '+' || pair[0].kind != LIST_OBJECT || node->parts.at[1]->kind != PY_TUPLE)
        return fail_on_form(r, pf_text(r->cx, "this use of %s", node->text));
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < pair[side].items.len; i++)
            PUSH(r->cx, joined.items, pair[side].items.at[i]);
    return joined;
}

/* [x.reshape([]) for x in list] is a shape, given element by element. */
static object evaluate_comprehension(reader *r, const py_node *node)
{
    const py_node *item = node->parts.at[0];
    const char *called =
        item->kind == PY_CALL && item->parts.len == 2 ? dotted_name(r->cx, item->parts.at[0]) : "";
    if (strcmp(called, pf_text(r->cx, "%s.reshape", node->text)) != 0 || item->parts.at[1]->kind != PY_LIST ||
        item->parts.at[1]->parts.len)
        return fail_on_form(r, "this comprehension");
    object list = evaluate(r, node->parts.at[1]);
    return tensor_object(r->cx, value_of_object(r->cx, &list));
}

/* (lambda x, f: f(x))(CALL, lambda out: out if isinstance(out, (list, tuple)) else (out, None, ...)) */
static object evaluate_padded(reader *r, const py_node *call)
{
    const py_node *apply = call->parts.at[0]->parts.at[1], *pad = call->parts.at[call->parts.len - 1];
    const py_node *choice = call->parts.len == 3 && pad->kind == PY_LAMBDA ? pad->parts.at[1] : pad;
    if (apply->kind != PY_CALL || apply->parts.len != 2 || !is_name(apply->parts.at[0], "f") ||
        !is_name(apply->parts.at[1], "x") || choice == pad || choice->kind != PY_CONDITIONAL ||
        !is_name(choice->parts.at[0], "out") || choice->parts.at[1]->kind != PY_CALL ||
        !is_name(choice->parts.at[1]->parts.at[0], "isinstance") || choice->parts.at[2]->kind != PY_TUPLE)
        return fail_on_form(r, "this lambda");
    object out = evaluate(r, call->parts.at[1]), padded = {LIST_OBJECT};
    const py_node *others = choice->parts.at[2];
    for (size_t i = 0; i < others->parts.len; i++)
        PUSH(r->cx, padded.items,
             is_name(others->parts.at[i], "out") ? out : evaluate(r, others->parts.at[i]));
    return out.kind == LIST_OBJECT ? out : padded;
}

/* The last argument of paddle.arange, paddle.cast and paddle.to_tensor, which may be a keyword or a string.
 */
static object evaluate_dtype(reader *r, const py_node *node)
{
    bool keyword = node->kind == PY_KEYWORD && strcmp(node->text, "dtype") == 0;
    object given = evaluate(r, keyword ? node->parts.at[0] : node);
    if (given.kind == LITERAL_OBJECT && given.literal.kind == PF_ATTR_STRING)
        given = dtype_object(paddle_dtype_called(given.literal.items)->dtype);
    if (given.literal.kind != PF_ATTR_DTYPE || !given.literal.integer)
        pf_fail(r->cx, "expected a dtype as the last argument");
    return given;
}

static object with_dtype(reader *r, const py_node *call)
{
    object arguments = {LIST_OBJECT};
    for (size_t i = 1; i < call->parts.len; i++)
        PUSH(r->cx, arguments.items,
             (i + 1 < call->parts.len ? evaluate : evaluate_dtype)(r, call->parts.at[i]));
    return arguments;
}

/* paddle.to_tensor(values, dtype=...).reshape(shape) */
static object evaluate_listed(reader *r, const py_node *reshape)
{
    object given = with_dtype(r, reshape->parts.at[0]->parts.at[0]);
    if (given.items.len != 2 || reshape->parts.len != 2)
        return fail_on_form(r, "this call of paddle.to_tensor");
    return read_call(r, "assign_value",
                     (object[]){evaluate(r, reshape->parts.at[1]), given.items.at[1], given.items.at[0]}, 3);
}

static object evaluate_method(reader *r, const py_node *call)
{
    const py_node *method = call->parts.at[0], *owner = method->parts.at[0];
    if (strcmp(method->text, "reshape") == 0 && owner->kind == PY_CALL &&
        strcmp(dotted_name(r->cx, owner->parts.at[0]), "paddle.to_tensor") == 0)
        return evaluate_listed(r, call);
    if (strcmp(method->text, "detach") != 0 || call->parts.len != 1)
        return fail_on_form(r, pf_text(r->cx, "the method %s", method->text));
    object tensor = evaluate(r, owner);
    return tensor.kind == TENSOR_OBJECT ? alias_of(r->cx, &tensor)
                                        : fail_on_form(r, "detaching what is no tensor");
}

static bool makes_a_place(const char *function)
{
    return has_word(
        "paddle.core.CPUPlace paddle.core.CUDAPlace paddle.core.CUDAPinnedPlace paddle.core.XPUPlace "
        "paddle.CPUPlace paddle.framework._current_expected_place",
        function);
}

static object evaluate_call(reader *r, const py_node *call)
{
    const py_node *function = call->parts.at[0];
    const char *name = dotted_name(r->cx, function), *op = after_prefix(name, CALL_PREFIX);
    pf_attr literal = literal_of(r->cx, call);
    if (literal.kind)
        return (object){LITERAL_OBJECT, .literal = literal};
    if (op || has_word("paddle.arange paddle.cast", name)) {
        object arguments = op ? evaluate_items(r, call, 1) : with_dtype(r, call);
        return read_call(r, op ? op : name + strlen(MODULE_PREFIX), arguments.items.at, arguments.items.len);
    }
    if (makes_a_place(name))
        return (object){PLACE_OBJECT};
    if (function->kind == PY_LAMBDA)
        return evaluate_padded(r, call);
    if (function->kind == PY_MEMBER && !after_prefix(name, MODULE_PREFIX))
        return evaluate_method(r, call);
    return fail_on_form(r, pf_text(r->cx, "calling %s", *name ? name : "an expression"));
}

object evaluate(reader *r, const py_node *expression)
{
    const object *variable = expression->kind == PY_NAME ? table_get(&r->variables, expression->text) : NULL;
    if (expression->kind == PY_NAME && !variable)
        pf_fail(r->cx, "%s is not defined here", expression->text);
    if (variable || pf_check(r->cx))
        return variable ? *variable : (object){0};
    switch (expression->kind) {
    case PY_LITERAL:
        return (object){LITERAL_OBJECT, .literal = expression->literal};
    case PY_LIST:
    case PY_TUPLE:
        return evaluate_items(r, expression, 0);
    case PY_MEMBER:
        return evaluate_member(r, expression);
    case PY_INDEX:
        return evaluate_index(r, expression);
    case PY_OPERATOR:
        return evaluate_operator(r, expression);
    case PY_COMPREHENSION:
        return evaluate_comprehension(r, expression);
    case PY_CALL:
        return evaluate_call(r, expression);
    default:
        return fail_on_form(r, expression->kind == PY_KEYWORD ? "a keyword argument" : "this expression");
    }
}
