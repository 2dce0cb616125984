/* For lowerings that move elements about: other shapes under which to view a tensor, and sizing a result. */
#ifndef PF_KIT_DENSE_VIEWS_H
#define PF_KIT_DENSE_VIEWS_H

#include "kit/lowering/reference.h"
#include "kit/ops/shapes.h"

static inline pfk_view flat_view_of(const pf_tensor *tensor)
{
    return view_shaped(tensor, 1, &(int64_t){pf_element_count(&tensor->type)});
}

static inline pfk_row elements_of_tensor(const pf_tensor *tensor)
{
    pfk_view flat = flat_view_of(tensor);
    return pfk_view_row(&flat, 0);
}

/* Three axes: all those before `axis`, that one, and all those after. */
static inline pfk_view view_around_axis(const pf_tensor *tensor, int axis)
{
    return view_in_three(tensor, axis, tensor->type.rank ? axis + 1 : 0);
}

/* An image as [batch][channels][height][width], whatever the op's layout. */
static inline pfk_view view_channels_first(pf_ctx *cx, const pf_call *call, const pf_tensor *image)
{
    return has_channels_last(cx, call->op) ? pfk_view_permute(view_of(image), (int64_t[]){0, 3, 1, 2})
                                           : view_of(image);
}

/* Gives a result the one size that inference may have left dynamic. */
static inline pf_status size_dynamic_axis(pf_ctx *cx, pf_call *call, size_t result, int64_t size)
{
    pf_type type = call->out[result].type;
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = type.dims[axis] < 0 ? size : type.dims[axis];
    return call->out[result].data ? pf_check(cx) : pf_size_result(cx, call, result, type);
}

#endif
