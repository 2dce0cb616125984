/* Imports gathers, scatters, sorting and searching. Our ops count negative indices from the end, as ONNX
 * does.
 */
#include "arguments.h"

/* Shapes are traced, and Paddle 2 reads, only indices from the start. A shape's length follows from a rank.
 */
static pf_value indices_from_start(pf_ctx *cx, pf_value x, pf_value indices)
{
    double index, length = (double)pf_type_of(cx, x).dims[0];
    if (!is_list_of_sizes(cx, x) || !is_constant_scalar(cx, indices, &index) || index >= 0 || index < -length)
        return indices;
    return build_binary(cx, "add", indices, build_scalar_like(cx, indices, length));
}

static void import_gather(source_node *n)
{
    pf_value x = input(n, 0), indices = indices_from_start(n->cx, x, input(n, 1));
    set_output(n, 0, build_taken(n->cx, x, indices, axis_argument(n, "axis", 0)));
}

static void import_gather_elements(source_node *n)
{
    set_output(n, 0,
               build_folded(n->cx, "take_along_axis", OPERANDS(input(n, 0), input(n, 1)),
                            ATTRS(pf_int_attr("axis", int_attr(n, "axis", 0)))));
}

/* The positions in the batch become the first coordinates. */
static void import_gather_nd(source_node *n)
{
    pf_ctx *cx = n->cx;
    pf_value indices = input(n, 1), columns[PF_MAX_RANK];
    int64_t batch_rank = int_attr(n, "batch_dims", 0);
    int rank = batch_rank ? input_rank(n, 1) : 1;
    if (batch_rank < 0 || batch_rank >= rank) {
        pf_fail(cx, "its batch_dims does not fit the rank of its indices");
        return;
    }
    pf_value shape =
        build_concat(cx, OPERANDS(build_sizes(cx, indices, 0, rank - 1), build_number(cx, 1)), 0);
    for (int axis = 0; axis < batch_rank; axis++)
        columns[axis] = build_binary(
            cx, "expand", build_iota(cx, build_size_along(cx, indices, axis), rank - 1 - axis), shape);
    columns[batch_rank] = indices;
    set_output(n, 0,
               build_binary(cx, "gather_nd", input(n, 0),
                            build_concat(cx, columns, (size_t)batch_rank + 1, rank - 1)));
}

/* As put_along_axis names it. */
static const char *scatter_reduction(source_node *n)
{
    static const char *const NAMES[] = {"assign", "add", "mul", "amax", "amin", "mean"};
    return NAMES[choice_argument(n, "reduction", "none add mul max min mean")];
}

static pf_value put_along(pf_ctx *cx, pf_value x, pf_value indices, pf_value updates, int64_t axis,
                          const char *reduction)
{
    return pf_build(cx, "put_along_axis", OPERANDS(x, indices, updates),
                    ATTRS(pf_int_attr("axis", axis), pf_string_attr("reduce", reduction)));
}

static void import_scatter_elements(source_node *n)
{
    set_output(n, 0,
               put_along(n->cx, input(n, 0), input(n, 1), input(n, 2), int_attr(n, "axis", 0),
                         scatter_reduction(n)));
}

/* x becomes a matrix with a row for each tuple of coordinates. The rows' numbers are gathered, which checks
 * the coordinates. */
static pf_value scattered_rows(source_node *n, int64_t count, const char *reduction)
{
    pf_ctx *cx = n->cx;
    pf_value x = input(n, 0), height = build_count(cx, build_sizes(cx, x, 0, count)),
             width = build_count(cx, build_sizes(cx, x, count, PF_MAX_RANK));
    pf_value numbers = build_binary(cx, "reshape", build_iota(cx, height, 0), build_sizes(cx, x, 0, count));
    pf_value rows = build_flat(cx, build_binary(cx, "gather_nd", numbers, input(n, 1)));
    pf_value shape = build_concat(cx, OPERANDS(build_size_along(cx, rows, 0), width), 0);
    pf_value updates = build_binary(cx, "reshape", input(n, 2), shape);
    pf_value matrix = build_binary(cx, "reshape", x, build_concat(cx, OPERANDS(height, width), 0));
    if (strcmp(reduction, "assign") == 0)
        matrix = pf_build(cx, "scatter", OPERANDS(matrix, rows, updates), NO_ATTRS);
    else
        matrix = put_along(cx, matrix, build_binary(cx, "expand", build_new_axis(cx, rows, 1), shape),
                           updates, 0, reduction);
    return build_binary(cx, "reshape", matrix, build_sizes(cx, x, 0, PF_MAX_RANK));
}

static pf_value assigned_at(source_node *n, int count, int rank)
{
    pf_ctx *cx = n->cx;
    pf_value operands[PF_MAX_RANK + 2] = {input(n, 0)};
    for (int i = 0; i < count; i++)
        operands[1 + i] = build_taken(cx, input(n, 1), build_scalar(cx, PF_I64, i), rank - 1);
    operands[count + 1] = input(n, 2);
    return pf_build(cx, "index_put", operands, (size_t)count + 2, NO_ATTRS);
}

static void import_scatter_nd(source_node *n)
{
    const char *reduction = scatter_reduction(n);
    if (strcmp(reduction, "add") == 0) {
        set_output(
            n, 0,
            pf_build(n->cx, "scatter_nd_add", OPERANDS(input(n, 0), input(n, 1), input(n, 2)), NO_ATTRS));
        return;
    }
    int rank = input_rank(n, 1);
    int64_t count = rank > 0 ? input_type(n, 1).dims[rank - 1] : PF_UNKNOWN;
    /* The updates have the axes of the indices but the last, and those of the data that are not indexed. */
    if (count < 0 && rank > 0)
        count = rank - 1 + input_rank(n, 0) - input_rank(n, 2);
    if (n->declined || count < 0 || count > PF_MAX_RANK)
        decline(n, "the number of its coordinates is not known");
    else if (strcmp(reduction, "assign") == 0 && count && rank > 1)
        set_output(n, 0, assigned_at(n, (int)count, rank));
    else
        set_output(n, 0, scattered_rows(n, count, reduction));
}

/* Each item of the batch writes its update from its own position on. */
static void import_tensor_scatter(source_node *n)
{
    pf_ctx *cx = n->cx;
    pf_value cache = input(n, 0), update = input(n, 1), starts = optional_input(n, 2);
    int rank = input_rank(n, 0), axis = axis_argument(n, "axis", -2);
    pf_value places = build_iota(cx, build_size_along(cx, update, axis), rank - 1 - axis);
    if (starts.id)
        places = build_binary(cx, "add", places, build_along_axis(cx, starts, rank - 1));
    if (choice_argument(n, "mode", "linear circular"))
        places = build_binary(cx, "remainder", places, build_size_along(cx, cache, axis));
    places = build_binary(cx, "expand", places, build_sizes(cx, update, 0, rank));
    set_output(n, 0, put_along(cx, cache, places, update, axis, "assign"));
}

static void import_reverse_sequence(source_node *n)
{
    pf_ctx *cx = n->cx;
    pf_value x = input(n, 0);
    int rank = input_rank(n, 0), time = axis_argument(n, "time_axis", 0),
        batch = axis_argument(n, "batch_axis", 1);
    pf_value steps = build_iota(cx, build_size_along(cx, x, time), rank - 1 - time);
    pf_value lengths = build_along_axis(cx, input(n, 1), rank - 1 - batch);
    pf_value mirrored = EXPRESSION(cx, "subtract(subtract(lengths, 1), steps)", lengths, steps);
    pf_value sources = build_choice(cx, build_binary(cx, "less_than", steps, lengths), mirrored, steps);
    sources = build_binary(cx, "expand", sources, build_sizes(cx, x, 0, rank));
    set_output(n, 0, pf_build(cx, "take_along_axis", OPERANDS(x, sources), ATTRS(pf_int_attr("axis", time))));
}

static void import_compress(source_node *n)
{
    pf_ctx *cx = n->cx;
    pf_value chosen = build_flat(cx, pf_build(cx, "nonzero", OPERANDS(input(n, 1)), NO_ATTRS));
    set_output(n, 0,
               has_attr(n, "axis") ? build_taken(cx, input(n, 0), chosen, axis_argument(n, "axis", 0))
                                   : build_taken(cx, build_flat(cx, input(n, 0)), chosen, 0));
}

static void import_non_zero(source_node *n)
{
    pf_value rows = pf_build(n->cx, "nonzero", OPERANDS(input(n, 0)), NO_ATTRS);
    set_output(n, 0, build_transpose(n->cx, rows, (int64_t[]){1, 0}, 2));
}

/* Equal elements keep their order, which they do not in `topk`. Without `sorted`, any order will do. */
static void import_top_k(source_node *n)
{
    pf_ctx *cx = n->cx;
    pf_value k = has_attr(n, "k") ? build_number(cx, int_attr(n, "k", 0)) : build_flat(cx, input(n, 1));
    int64_t axis = axis_argument(n, "axis", -1), wanted;
    pf_type type = input_type(n, 0);
    if (is_known_number(cx, k, &wanted) &&
        (wanted < 0 || (axis < type.rank && type.dims[axis] >= 0 && wanted > type.dims[axis])))
        pf_fail(cx, "%s has no %lld elements to give", pf_type_text(cx, type), (long long)wanted);
    pf_op sort =
        build_op(cx, "argsort", OPERANDS(input(n, 0)),
                 ATTRS(pf_int_attr("axis", axis), pf_bool_attr("descending", int_attr(n, "largest", 1)),
                       pf_bool_attr("stable", true)),
                 2);
    ignore_attrs(n, "sorted");
    for (size_t i = 0; i < 2; i++)
        set_output(n, i, build_span(cx, pf_result(cx, sort, i), (int)axis, build_number(cx, 0), k));
}

static void import_unique(source_node *n)
{
    enum { RESULTS = 4 };
    int64_t axis = has_attr(n, "axis") ? axis_argument(n, "axis", 0) : 0;
    /* Past the second axis, Paddle would compare the slices' elements in another order. */
    int moved = axis > 1 ? (int)axis : 0;
    axis -= moved;
    pf_value x = moved ? build_moved_axis(n->cx, input(n, 0), moved, 0) : input(n, 0);
    pf_op unique = build_op(n->cx, "unique", OPERANDS(x),
                            ATTRS(pf_bool_attr("return_index", has_output(n, 1)),
                                  pf_bool_attr("return_inverse", has_output(n, 2)),
                                  pf_bool_attr("return_counts", has_output(n, 3)),
                                  pf_ints_attr("axis", &axis, has_attr(n, "axis")),
                                  pf_bool_attr("is_sorted", int_attr(n, "sorted", 1))),
                            RESULTS);
    pf_value distinct = pf_result(n->cx, unique, 0);
    set_output(n, 0, moved ? build_moved_axis(n->cx, distinct, 0, moved) : distinct);
    for (size_t i = 1; i < RESULTS; i++)
        set_output(n, i, pf_result(n->cx, unique, i));
}

const importer INDEXING_IMPORTERS[] = {
    {"Gather", import_gather},
    {"GatherElements", import_gather_elements},
    {"GatherND", import_gather_nd},
    {"Scatter ScatterElements", import_scatter_elements},
    {"ScatterND", import_scatter_nd},
    {"TensorScatter", import_tensor_scatter},
    {"ReverseSequence", import_reverse_sequence},
    {"Compress", import_compress},
    {"NonZero", import_non_zero},
    {"TopK", import_top_k},
    {"Unique", import_unique},
    {0},
};
