/* The reference kernels' counterparts, on views of the GPU's memory. They take any numeric type, and compute
 * in double or int64. A view that is only read may be immediate. */
#ifndef PFG_VIEWS_H
#define PFG_VIEWS_H

#ifdef __cplusplus
extern "C" {
#endif

#include "cpu/reference/map.h"
#include "cpu/reference/reduce.h"
#include "cpu/reference/selection.h"
#include "cuda/queue.h"

/* What the kernels were compiled with and for, such as 13000 for CUDA 13.0 and 90 for sm_90. */
extern const int PFG_RUNTIME_VERSION, PFG_NEWEST_CAPABILITY;

void pfg_copy(pfg_queue *queue, pfk_view from, pfk_view to);
void pfg_map(pfg_queue *queue, const pfk_formula *formula, const pfk_view *arguments, size_t count,
             pfk_view out);

void pfg_reduce(pfg_queue *queue, pfk_reduction reduction, pfk_view x, int reduced_axes, pfk_view out);
void pfg_norm(pfg_queue *queue, double order, pfk_view x, int reduced_axes, pfk_view out);
void pfg_arg_extreme(pfg_queue *queue, bool largest, pfk_view x, pfk_view out);
void pfg_scan(pfg_queue *queue, pfk_reduction reduction, bool exclusive, bool reverse, pfk_view x,
              pfk_view out);
void pfg_softmax(pfg_queue *queue, bool logarithmic, pfk_view x, pfk_view out);

/* Sorts each row stably, as far as its `wanted`th element, and gives the last of those that `values` holds.
 */
size_t pfg_sort_workspace_size(int64_t count);
void pfg_sort(pfg_queue *queue, bool descending, int64_t wanted, pfk_view x, pfk_view values,
              pfk_view indices, void *workspace);

/* Of [matrices][size][size], with two doubles of workspace for each element. A singular one is a fault. */
void pfg_invert(pfg_queue *queue, pfk_view x, pfk_view out, double *workspace);

/* These report an index that is out of range as a fault, and skip it. */
void pfg_take(pfg_queue *queue, const pfk_selection *from, pfk_view out);
/* `claims` has a uint32_t for each element of the dense tensor that is written. Sums come in no fixed order.
 */
void pfg_put(pfg_queue *queue, pfk_put_mode mode, pfk_view values, const pfk_selection *to, uint32_t *claims);
/* Rows of a table, for ids that are not negative. `blank`, unless it is -1, gives zeros. */
void pfg_look_up(pfg_queue *queue, pfk_view table, pfk_view ids, int64_t blank, pfk_view out);
/* `classes` is a list, and `out` has a row for each. */
void pfg_one_hot(pfg_queue *queue, pfk_view classes, bool lenient, pfk_view out);

#ifdef __cplusplus
}
#endif
#endif
