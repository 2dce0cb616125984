/* Exports gathers, scatters, sorts and searches. */
#include "kit/ops/shapes.h"
#include "operands.h"

static onnx_value index_operand(writer *w, pf_op op, size_t i)
{
    onnx_value index = operand(w, op, i);
    return dtype_of(w, index) == PF_I32 ? index : as_dtype(w, index, PF_I64);
}

/* The second operand is a scalar, a vector or a column. This gives it as a vector. */
static onnx_value index_list(writer *w, pf_op op)
{
    onnx_value index = index_operand(w, op, 1);
    return pf_operand_type(w->cx, op, 1).rank == 1 ? index : emit_reshape(w, index, INTS(-1));
}

static int axis_attr(writer *w, pf_op op)
{
    int rank = known_rank(w, op, 0);
    return rank && !pf_op_is(w->cx, op, "index_sample")
               ? checked_axis(w->cx, pf_attr_int(w->cx, op, "axis"), rank)
               : rank > 0;
}

static void export_gather(writer *w, pf_op op, const char *detail)
{
    (void)detail;
    bool is_gather = pf_op_is(w->cx, op, "gather");
    int64_t axis = is_gather ? known_int(w, op, 2) : pf_attr_int(w->cx, op, "axis");
    onnx_value index = is_gather && known_rank(w, op, 1) == 0 ? index_operand(w, op, 1) : index_list(w, op);
    set_result_to(w, op, 0, emit_gather(w, operand(w, op, 0), index, axis));
}

static void export_gather_nd(writer *w, pf_op op, const char *detail)
{
    (void)detail;
    pf_type index = pf_operand_type(w->cx, op, 1);
    if (index.rank > 0 && index.dims[index.rank - 1] == 0)
        refuse(w, "", "GatherND needs a coordinate");
    onnx_value x = operand(w, op, 0);
    set_result_to(w, op, 0, EMIT(w, "GatherND", x, as_dtype(w, operand(w, op, 1), PF_I64)));
}

/* Gives a copy of a constant table with one row zeroed, or the table itself if the row is zero. */
static onnx_value with_blank_row(writer *w, onnx_value weight, const pf_tensor *rows, int64_t blank)
{
    size_t size = pf_byte_count(&rows->type), row_size = size / (size_t)rows->type.dims[0], zeros = 0;
    const char *row = (const char *)rows->data + (size_t)blank * row_size;
    while (zeros < row_size && !row[zeros])
        zeros++;
    if (zeros == row_size || w->dry_run)
        return weight;
    pf_tensor copy = {rows->type};
    weight = new_constant(w, &copy);
    if (copy.data)
        memset((char *)memcpy(copy.data, rows->data, size) + (size_t)blank * row_size, 0, row_size);
    return weight;
}

static void export_embedding(writer *w, pf_op op, const char *detail)
{
    (void)detail;
    int64_t blank = pf_attr_int(w->cx, op, "padding_idx");
    onnx_value ids = index_operand(w, op, 0), weight = operand(w, op, 1);
    pf_tensor rows = {info_of(w, weight)->type, (void *)info_of(w, weight)->elements};
    bool in_table = blank >= 0 && rows.data && rows.type.rank == 2 && blank < rows.type.dims[0];
    if (blank == -1 || in_table) {
        set_result_to(w, op, 0,
                      emit_gather(w, in_table ? with_blank_row(w, weight, &rows, blank) : weight, ids, 0));
        return;
    }
    onnx_value is_blank = emit_with_number(w, "Equal", ids, (double)blank);
    ids = EMIT(w, "Where", is_blank, constant_scalar(w, dtype_of(w, ids), 0), ids);
    onnx_value found = emit_gather(w, weight, ids, 0), zero = constant_scalar(w, rows.type.dtype, 0);
    set_result_to(w, op, 0, emit_where(w, emit_unsqueeze(w, is_blank, INTS(-1)), zero, found));
}

/* Paddle repeats an axis of x of size 1 to the index's size. */
static bool broadcasts_x(writer *w, pf_op op, int along)
{
    pf_type x = pf_operand_type(w->cx, op, 0), index = pf_operand_type(w->cx, op, 1);
    for (int axis = 0; axis < x.rank && axis < index.rank; axis++)
        if (axis != along && x.dims[axis] == 1 && index.dims[axis] != 1)
            return true;
    return false;
}

static void export_take_along_axis(writer *w, pf_op op, const char *detail)
{
    (void)detail;
    int along = axis_attr(w, op);
    onnx_value x = operand(w, op, 0), index = index_operand(w, op, 1), sizes[PF_MAX_RANK];
    pf_type type = pf_operand_type(w->cx, op, 0);
    if (broadcasts_x(w, op, along)) {
        for (int axis = 0; axis < type.rank; axis++)
            sizes[axis] = axis != along && type.dims[axis] == 1 ? emit_sizes(w, index, axis, axis + 1)
                                                                : CONSTANT_INTS(w, 1);
        x = EMIT(w, "Expand", x, emit_concat(w, sizes, (size_t)type.rank, 0));
    }
    set_result_to(w, op, 0, with_int(w, EMIT(w, "GatherElements", x, index), "axis", along));
}

/* Every scatter is a ScatterElements. ONNX Runtime runs that in order, whereas its ScatterND divides repeated
 * indices among threads. */
static onnx_value scattered(writer *w, onnx_value x, onnx_value places, onnx_value updates, int axis,
                            const char *reduction)
{
    onnx_value out = with_int(w, EMIT(w, "ScatterElements", x, places, updates), "axis", axis);
    if (!reduction)
        return out;
    if (w->opset < (has_word("add mul", reduction) ? 16 : 18))
        refuse(w, "", "ScatterElements of opset %lld cannot %s", (long long)w->opset, reduction);
    else if (dtype_of(w, x) == PF_F16 || dtype_of(w, x) == PF_BF16 || dtype_of(w, x) == PF_BOOL)
        refuse(w, " x.dtype=other", "ONNX Runtime's scatters do no arithmetic in its dtype");
    return with_string(w, out, "reduction", reduction);
}

static onnx_value updates_of(writer *w, pf_op op)
{
    return as_dtype(w, operand(w, op, 2), pf_operand_type(w->cx, op, 0).dtype);
}

/* A list of indices along an axis, repeated to the shape of the slices that it picks. */
static onnx_value places_of_slices(writer *w, onnx_value list, onnx_value slices, int axis, int rank)
{
    for (int later = axis + 1; later < rank; later++)
        list = emit_unsqueeze(w, list, INTS(-1));
    return rank == 1 ? list : EMIT(w, "Expand", list, EMIT(w, "Shape", slices));
}

static void export_index_add(writer *w, pf_op op, const char *detail)
{
    (void)detail;
    int axis = axis_attr(w, op);
    onnx_value updates = updates_of(w, op);
    onnx_value places = places_of_slices(w, index_list(w, op), updates, axis, known_rank(w, op, 0));
    set_result_to(w, op, 0, scattered(w, operand(w, op, 0), places, updates, axis, "add"));
}

/* Rows of updates beyond the last index are unused. Without `overwrite`, a row becomes the sum of its
 * updates. */
static void export_scatter(writer *w, pf_op op, const char *detail)
{
    (void)detail;
    int rank = known_rank(w, op, 0);
    onnx_value x = operand(w, op, 0), list = index_list(w, op), updates = updates_of(w, op);
    if (known_rank(w, op, 2) < rank)
        updates = emit_unsqueeze(w, updates, INTS(0));
    onnx_value zero = CONSTANT_INTS(w, 0);
    updates = EMIT(w, "Slice", updates, zero, EMIT(w, "Shape", list), zero);
    onnx_value places = places_of_slices(w, list, updates, 0, rank);
    bool overwrites = pf_attr_bool(w->cx, op, "overwrite");
    if (!overwrites) {
        onnx_value shape = EMIT(w, "Shape", updates);
        x = scattered(w, x, places, emit_filled(w, shape, constant_scalar(w, dtype_of(w, x), 0)), 0, NULL);
    }
    set_result_to(w, op, 0, scattered(w, x, places, updates, 0, overwrites ? NULL : "add"));
}

/* The coordinates pick from a tensor of positions, and the updates are added at those. */
static void export_scatter_nd_add(writer *w, pf_op op, const char *detail)
{
    (void)detail;
    onnx_value x = operand(w, op, 0), shape = EMIT(w, "Shape", x);
    pf_type index = pf_operand_type(w->cx, op, 1);
    if (index.rank > 0 && index.dims[index.rank - 1] == 0)
        refuse(w, "", "GatherND needs a coordinate");
    onnx_value positions = emit_exact_reshape(w, emit_positions(w, EMIT(w, "Size", x)), shape);
    onnx_value places = EMIT(w, "GatherND", positions, as_dtype(w, operand(w, op, 1), PF_I64));
    places = emit_reshape(w, places, INTS(-1));
    onnx_value updates = emit_reshape(w, updates_of(w, op), INTS(-1));
    x = scattered(w, emit_reshape(w, x, INTS(-1)), places, updates, 0, "add");
    set_result_to(w, op, 0, emit_exact_reshape(w, x, shape));
}

/* Along each axis, the values are either broadcast or at least as long as the index. */
static onnx_value values_for_places(writer *w, pf_op op, onnx_value places)
{
    onnx_value values = updates_of(w, op), shape = EMIT(w, "Shape", places);
    pf_type own = pf_operand_type(w->cx, op, 2), index = pf_operand_type(w->cx, op, 1);
    for (int back = 1, rank = known_rank(w, op, 2); back <= rank && back <= known_rank(w, op, 1); back++) {
        int64_t size = own.dims[own.rank - back];
        if (size == 1 || (size != PF_UNKNOWN && size == index.dims[index.rank - back]))
            continue;
        onnx_value end = emit_sizes(w, places, index.rank - back, index.rank - back + 1),
                   zero = CONSTANT_INTS(w, 0);
        values = EMIT(w, "Slice", values, zero, end, CONSTANT_INTS(w, rank - back));
    }
    return EMIT(w, "Expand", values, shape);
}

static void export_put_along_axis(writer *w, pf_op op, const char *detail)
{
    (void)detail;
    static const char *const REDUCTIONS[][2] = {
        {"add", "add"}, {"mul", "mul"}, {"multiply", "mul"}, {"amax", "max"}, {"amin", "min"}};
    const char *reduction = NULL;
    for (size_t i = 0; i < PF_COUNT(REDUCTIONS); i++)
        reduction = pf_attr_is(w->cx, op, "reduce", REDUCTIONS[i][0]) ? REDUCTIONS[i][1] : reduction;
    int axis = axis_attr(w, op);
    if ((!reduction && !pf_attr_is(w->cx, op, "reduce", "assign")) || broadcasts_x(w, op, axis))
        refuse(w, "", "ScatterElements neither averages nor broadcasts");
    onnx_value x = operand(w, op, 0), places = index_operand(w, op, 1),
               values = values_for_places(w, op, places);
    if (reduction && !pf_attr_bool(w->cx, op, "include_self")) {
        onnx_value neutral = constant_scalar(w, dtype_of(w, x), strcmp(reduction, "mul") == 0);
        onnx_value first =
            has_word("add mul", reduction) ? emit_filled(w, EMIT(w, "Shape", places), neutral) : values;
        x = scattered(w, x, places, first, axis, NULL);
    }
    set_result_to(w, op, 0, scattered(w, x, places, values, axis, reduction));
}

static void export_masked_fill(writer *w, pf_op op, const char *detail)
{
    (void)detail;
    onnx_value mask = as_dtype(w, operand(w, op, 1), PF_BOOL), value = updates_of(w, op);
    if (pf_element_count(&info_of(w, value)->type) == 1)
        value = scalar_operand(w, op, 2, dtype_of(w, value));
    set_result_to(w, op, 0, emit_where(w, mask, value, operand(w, op, 0)));
}

static void export_masked_select(writer *w, pf_op op, const char *detail)
{
    (void)detail;
    onnx_value x = operand(w, op, 0), mask = operand(w, op, 1);
    x = EMIT(w, "Expand", x, EMIT(w, "Shape", mask));
    mask = emit_reshape(w, EMIT(w, "Expand", mask, EMIT(w, "Shape", x)), INTS(-1));
    set_result_to(w, op, 0, EMIT(w, "Compress", emit_reshape(w, x, INTS(-1)), mask));
}

static void export_nonzero(writer *w, pf_op op, const char *detail)
{
    (void)detail;
    onnx_value x = operand(w, op, 0);
    bool scalar = pf_operand_type(w->cx, op, 0).rank == 0;
    x = can_emit(w, "NonZero", dtype_of(w, x)) ? x : as_dtype(w, x, PF_BOOL);
    x = emit_transpose(w, EMIT(w, "NonZero", scalar ? emit_unsqueeze(w, x, INTS(0)) : x), INTS(1, 0));
    set_result_to(w, op, 0, scalar ? emit_slice(w, x, 1, 0, 0) : x);
}

/* Whether a topk's results only go back to their places, as in a mask of the best, so that their order is
 * unseen. */
static bool is_only_put_back(pf_ctx *cx, pf_op op)
{
    pf_value values = pf_result(cx, op, 0), indices = pf_result(cx, op, 1);
    if (!pf_op_is(cx, op, "topk") || pf_use_count(cx, values) != 1 || pf_use_count(cx, indices) != 1)
        return false;
    size_t position;
    pf_op user = pf_user(cx, pf_first_use(cx, indices), &position);
    return pf_op_is(cx, user, "put_along_axis") && position == 1 && pf_operand(cx, user, 2).id == values.id &&
           pf_attr_int(cx, user, "axis") == pf_attr_int(cx, op, "axis");
}

/* TopK puts the first of equal elements first. Paddle leaves their order to its sorting algorithm. */
static void export_topk(writer *w, pf_op op, const char *detail)
{
    (void)detail;
    pf_ctx *cx = w->cx;
    bool is_old = pf_op_is(cx, op, "topk_v1"), is_sort = pf_op_is(cx, op, "argsort"),
         scalar = pf_operand_type(cx, op, 0).rank == 0;
    int64_t axis = is_old ? -1 : pf_attr_int(cx, op, "axis");
    onnx_value x = scalar ? emit_unsqueeze(w, operand(w, op, 0), INTS(0)) : operand(w, op, 0);
    onnx_value k = is_sort ? emit_unsqueeze(w, emit_size(w, x, axis), INTS(0)) : int_vector_operand(w, op, 1);
    onnx_value values = with_int(w, EMIT(w, "TopK", x, k), "axis", axis),
               indices = next_output(w, values, PF_I64);
    with_int(w, values, "largest", is_old || pf_attr_bool(cx, op, is_sort ? "descending" : "largest"));
    if (is_only_put_back(cx, op))
        with_int(w, values, "sorted", 0);
    set_result_to(w, op, 0, scalar ? emit_squeeze(w, values, INTS(0)) : values);
    set_result_to(w, op, 1, scalar ? emit_squeeze(w, indices, INTS(0)) : indices);
}

static void export_unique(writer *w, pf_op op, const char *detail)
{
    (void)detail;
    pf_ints axes = pf_attr_ints(w->cx, op, "axis");
    onnx_value x = operand(w, op, 0);
    int rank = axes.len ? known_rank(w, op, 0) : 0, axis = rank ? checked_axis(w->cx, axes.at[0], rank) : 0;
    /* Paddle compares slices with the axis and the first exchanged. */
    int64_t exchange[PF_MAX_RANK];
    for (int i = 0; i < rank; i++)
        exchange[i] = i == 0 ? axis : i == axis ? 0 : i;
    bool exchanges = axis > 1;
    x = !axes.len   ? emit_reshape(w, x, INTS(-1))
        : exchanges ? emit_transpose(w, x, exchange, (size_t)rank)
                    : x;
    onnx_value distinct = with_int(w, EMIT(w, "Unique", x), "sorted", pf_attr_bool(w->cx, op, "is_sorted"));
    if (axes.len)
        with_int(w, distinct, "axis", exchanges ? 0 : axis);
    set_result_to(w, op, 0, exchanges ? emit_transpose(w, distinct, exchange, (size_t)rank) : distinct);
    for (size_t i = 1; i < pf_result_count(w->cx, op); i++) {
        pf_dtype dtype = pf_type_of(w->cx, pf_result(w->cx, op, i)).dtype;
        set_result_to(w, op, i, as_dtype(w, next_output(w, distinct, PF_I64), dtype));
    }
}

const exporter INDEXING_EXPORTERS[] = {
    {"gather index_select", export_gather},
    {"gather_nd", export_gather_nd},
    {"embedding", export_embedding},
    {"take_along_axis index_sample", export_take_along_axis},
    {"index_add", export_index_add},
    {"scatter", export_scatter},
    {"scatter_nd_add", export_scatter_nd_add},
    {"put_along_axis", export_put_along_axis},
    {"masked_fill", export_masked_fill},
    {"masked_select", export_masked_select},
    {"nonzero", export_nonzero},
    {"topk topk_v1 argsort", export_topk},
    {"unique", export_unique},
    {0},
};
