/* Adapts the SDK's tensors to the reference kernels' views. */
#ifndef PF_KIT_REFERENCE_H
#define PF_KIT_REFERENCE_H

#include "cpu/reference/map.h"
#include "kit/lowering/accept.h"

/* The start of a pf_lowering's initialiser. */
#define REFERENCE(op_name) .op = (op_name), .device = "cpu", .score = PF_SCORE_REFERENCE

pfk_view view_of(const pf_tensor *tensor);
/* The real parts of a complex tensor, or its imaginary ones. */
pfk_view view_of_part(const pf_tensor *tensor, bool imaginary);
pfk_view view_of_number(double *number);
/* A dense view's elements, or a tensor's, in another shape. */
pfk_view reshaped(pfk_view dense, int rank, const int64_t *dims);
pfk_view view_shaped(const pf_tensor *tensor, int rank, const int64_t *dims);
/* The tensor's elements as [before][along][after], cut at two axes. */
pfk_view view_in_three(const pf_tensor *tensor, int first, int end);
/* The same as [before][after][along], for one axis, which a tensor of rank 0 has too. */
pfk_view view_rows_along(const pf_tensor *tensor, int axis);
/* A factor of matmul or linear_v2 as it is multiplied: transposed if the op says so, and a vector as a
 * matrix. */
pfk_view as_matrices(pf_ctx *cx, const pf_call *call, size_t operand);

/* All its elements. An omitted operand has none. */
pfk_row as_one_row(const pf_tensor *tensor);
/* The greatest of some sequence lengths; 0 for an omitted operand. One outside 0 to `limit` fails. */
int64_t checked_longest(pf_ctx *cx, const pf_tensor *lengths, int64_t limit);

/* pfk_ref_map, with the result shared out among the threads. */
void map_in_parallel(pf_ctx *cx, const char *formula, const pfk_view *arguments, size_t count, pfk_view out);

/* Asks for a workspace of that many doubles or int64s. A count that overflowed, and so is PF_UNKNOWN, fails.
 */
pf_status reserve_numbers(pf_ctx *cx, pf_call *call, int64_t count);

/* An op family defines this in its folder `reference`, and calls it from PF_PLUGIN. */
void add_reference_lowerings(pf_ctx *cx);

#endif
