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

void pfg_copy(pfg_queue *queue, pfk_view from, pfk_view to);
void pfg_map(pfg_queue *queue, const pfk_formula *formula, const pfk_view *arguments, size_t count,
             pfk_view out);

void pfg_reduce(pfg_queue *queue, pfk_reduction reduction, pfk_view x, int reduced_axes, pfk_view out);
void pfg_norm(pfg_queue *queue, double order, pfk_view x, int reduced_axes, pfk_view out);
void pfg_arg_extreme(pfg_queue *queue, bool largest, pfk_view x, pfk_view out);
void pfg_scan(pfg_queue *queue, pfk_reduction reduction, bool exclusive, bool reverse, pfk_view x,
              pfk_view out);
void pfg_softmax(pfg_queue *queue, bool logarithmic, pfk_view x, pfk_view out);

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
