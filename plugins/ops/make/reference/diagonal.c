/* Reference lowerings for the diagonals and triangles of matrices. A diagonal is a view that steps along two
 * axes at once. */
#include "kit/lowering/dense_views.h"
#include "lowerings.h"

typedef struct {
    int64_t offset; /* above the main diagonal */
    int row_axis, column_axis;
} diagonal;

/* The diagonal's own axis comes last. */
static pfk_view view_of_diagonal(const pf_tensor *matrices, diagonal which, int64_t length)
{
    pfk_view x = view_of(matrices);
    x = pfk_view_narrow(x, which.row_axis, which.offset < 0 ? -which.offset : 0, length);
    x = pfk_view_narrow(x, which.column_axis, which.offset > 0 ? which.offset : 0, length);
    x.strides[which.row_axis] += x.strides[which.column_axis];
    x = pfk_view_move_last(x, which.row_axis);
    x = pfk_view_move_last(x, which.column_axis - (which.column_axis > which.row_axis));
    x.rank--;
    return x;
}

static int64_t last_size(const pf_tensor *tensor)
{
    return tensor->type.rank ? tensor->type.dims[tensor->type.rank - 1] : 1;
}

static void take_diagonal(const pf_call *call, diagonal which)
{
    pfk_ref_copy(view_of_diagonal(&call->in[0], which, last_size(&call->out[0])), view_of(&call->out[0]));
}

static void fill(double number, pfk_view view)
{
    pfk_ref_copy(view_of_number(&number), view);
}

static void embed_diagonal(const pf_call *call, diagonal which, double elsewhere)
{
    if (elsewhere == 0)
        memset(call->out[0].data, 0, pf_byte_count(&call->out[0].type));
    else
        fill(elsewhere, view_of(&call->out[0]));
    pfk_ref_copy(view_of(&call->in[0]), view_of_diagonal(&call->out[0], which, last_size(&call->in[0])));
}

static diagonal diagonal_in_attrs(pf_ctx *cx, pf_op op, const char *row_axis, const char *column_axis,
                                  int rank)
{
    return (diagonal){pf_attr_int(cx, op, "offset"), checked_axis(cx, pf_attr_int(cx, op, row_axis), rank),
                      checked_axis(cx, pf_attr_int(cx, op, column_axis), rank)};
}

static pf_status run_diagonal(pf_ctx *cx, pf_call *call)
{
    take_diagonal(call, diagonal_in_attrs(cx, call->op, "axis1", "axis2", call->in[0].type.rank));
    return pf_check(cx);
}

static pf_status run_diag_embed(pf_ctx *cx, pf_call *call)
{
    embed_diagonal(call, diagonal_in_attrs(cx, call->op, "dim1", "dim2", call->out[0].type.rank), 0);
    return pf_check(cx);
}

static pf_status run_diag(pf_ctx *cx, pf_call *call)
{
    diagonal which = {pf_attr_int(cx, call->op, "offset"), 0, 1};
    if (call->in[0].type.rank == 2)
        take_diagonal(call, which);
    else
        embed_diagonal(call, which, pf_attr_float(cx, call->op, "padding_value"));
    return pf_check(cx);
}

static pf_status accept_diag(pf_ctx *cx, pf_op op)
{
    return pf_attr_float(cx, op, "padding_value") == 0 ? PF_OK : accept_numbers(cx, op);
}

static pf_status run_eye(pf_ctx *cx, pf_call *call)
{
    const int64_t *dims = call->out[0].type.dims;
    memset(call->out[0].data, 0, pf_byte_count(&call->out[0].type));
    fill(1, view_of_diagonal(&call->out[0], (diagonal){0, 0, 1}, dims[0] < dims[1] ? dims[0] : dims[1]));
    return pf_check(cx);
}

static pf_status run_triangle(pf_ctx *cx, pf_call *call)
{
    bool lower = pf_op_is(cx, call->op, "tril");
    int64_t offset = pf_attr_int(cx, call->op, "diagonal");
    pfk_view out = view_of(&call->out[0]);
    memmove(out.data, call->in[0].data, pf_byte_count(&call->in[0].type));
    for (int64_t row = 0, end = pfk_view_row_count(&out); row < end; row++) {
        pfk_row elements = pfk_view_row(&out, row);
        int64_t cut = row % out.dims[out.rank - 2] + offset + lower;
        cut = cut < 0 ? 0 : cut > elements.length ? elements.length : cut;
        int64_t first = lower ? cut : 0, count = lower ? elements.length - cut : cut;
        memset(elements.at + first * out.item_size, 0, (size_t)(count * out.item_size));
    }
    return pf_check(cx);
}

// clang-format off
static const pf_lowering LOWERINGS[] = {
    {REFERENCE("diagonal"), .run = run_diagonal},
    {REFERENCE("diag_embed"), .run = run_diag_embed},
    {REFERENCE("diag"), .accept = accept_diag, .run = run_diag},
    {REFERENCE("eye"), .accept = accept_numbers, .run = run_eye},
    {REFERENCE("tril"), .run = run_triangle, .in_place = 1},
    {REFERENCE("triu"), .run = run_triangle, .in_place = 1},
};
// clang-format on

void add_diagonal_lowerings(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
