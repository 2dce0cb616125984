/* Reference lowerings for the normalisations that have no lowering on any other device. */
#include "cpu/reference/conv_matmul.h"
#include "cpu/reference/reduce.h"
#include "kit/lowering/reference.h"
#include "kit/ops/shapes.h"
#include "lowerings.h"

static pf_status run_lrn(pf_ctx *cx, pf_call *call)
{
    pfk_ref_response response = {pf_attr_int(cx, call->op, "n"), pf_attr_float(cx, call->op, "k"),
                                 pf_attr_float(cx, call->op, "alpha"), pf_attr_float(cx, call->op, "beta")};
    int axis = has_channels_last(cx, call->op) ? call->in[0].type.rank - 1 : 1;
    pfk_ref_local_response_norm(&response, view_rows_along(&call->in[0], axis),
                                view_rows_along(&call->out[0], axis));
    return pf_check(cx);
}

static pf_status size_spectral_norm(pf_ctx *cx, pf_call *call)
{
    return reserve_numbers(cx, call,
                           pf_element_count(&call->in[0].type) + pf_element_count(&call->in[1].type) +
                               pf_element_count(&call->in[2].type));
}

static pf_status run_spectral_norm(pf_ctx *cx, pf_call *call)
{
    int axis = checked_axis(cx, pf_attr_int(cx, call->op, "dim"), call->in[0].type.rank);
    pfk_view by_row = pfk_view_permute(view_in_three(&call->in[0], axis, axis + 1), (int64_t[]){1, 0, 2});
    pfk_view given[] = {by_row, view_of(&call->in[1]), view_of(&call->in[2])};
    int64_t rows = by_row.dims[0], columns = by_row.dims[1] * by_row.dims[2];
    double *matrix = call->workspace,
           *wide[] = {matrix, matrix + rows * columns, matrix + rows * columns + rows};
    for (size_t i = 0; i < PF_COUNT(given); i++)
        pfk_ref_copy(given[i], pfk_view_doubles(wide[i], given[i].rank, given[i].dims));
    double sigma = pfk_ref_largest_singular_value(matrix, rows, columns, wide[1], wide[2],
                                                  pf_attr_int(cx, call->op, "power_iters"),
                                                  pf_attr_float(cx, call->op, "eps"));
    map_in_parallel(cx, "divide", (pfk_view[]){view_of(&call->in[0]), view_of_number(&sigma)}, 2,
                    view_of(&call->out[0]));
    return pf_check(cx);
}

void add_rare_norm_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("spectral_norm"), .accept = accept_floats, .reshape = size_spectral_norm,
         .run = run_spectral_norm},
        {REFERENCE("lrn"), .accept = accept_floats, .run = run_lrn},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
