/* Changes of view. None touches an element. */
#include "common/view.h"

pfk_view pfk_view_dense(void *data, pfk_dtype dtype, size_t item_size, int rank, const int64_t *dims)
{
    pfk_view view = {data, dtype, (int64_t)item_size, rank, {0}, {0}, false};
    int64_t stride = view.item_size;
    for (int axis = rank; axis--; stride *= dims[axis]) {
        view.dims[axis] = dims[axis];
        view.strides[axis] = stride;
    }
    return view;
}

pfk_view pfk_view_doubles(double *data, int rank, const int64_t *dims)
{
    return pfk_view_dense(data, PFK_F64, sizeof *data, rank, dims);
}

pfk_view pfk_view_permute(pfk_view view, const int64_t *order)
{
    pfk_view permuted = view;
    for (int axis = 0; axis < view.rank; axis++) {
        permuted.dims[axis] = view.dims[order[axis]];
        permuted.strides[axis] = view.strides[order[axis]];
    }
    return permuted;
}

pfk_view pfk_view_move_last(pfk_view view, int axis)
{
    int64_t order[PFK_VIEW_RANK] = {0};
    for (int i = 0; i < view.rank; i++)
        order[i] = i + 1 == view.rank ? axis : i + (i >= axis);
    return pfk_view_permute(view, order);
}

pfk_view pfk_view_narrow(pfk_view view, int axis, int64_t start, int64_t length)
{
    view.data += length ? start * view.strides[axis] : 0;
    view.dims[axis] = length;
    return view;
}

pfk_view pfk_view_repeat(pfk_view view, int axis, int64_t times)
{
    for (int i = view.rank++; i > axis; i--) {
        view.dims[i] = view.dims[i - 1];
        view.strides[i] = view.strides[i - 1];
    }
    view.dims[axis] = times;
    view.strides[axis] = 0;
    return view;
}

pfk_view pfk_view_split(pfk_view view, int axis, int64_t size)
{
    view = pfk_view_repeat(view, axis + 1, size);
    view.strides[axis + 1] = view.strides[axis];
    view.strides[axis] *= size;
    view.dims[axis] /= size;
    return view;
}

pfk_view pfk_view_broadcast(pfk_view view, const pfk_view *like)
{
    pfk_view wide = view;
    wide.rank = like->rank;
    for (int axis = 0; axis < like->rank; axis++) {
        int own = axis + view.rank - like->rank;
        wide.dims[axis] = like->dims[axis];
        wide.strides[axis] = own >= 0 && view.dims[own] != 1 ? view.strides[own] : 0;
    }
    return wide;
}

void pfk_view_merge_axes(pfk_view *views, size_t count)
{
    int kept = 0, rank = views[0].rank;
    for (int axis = 0; axis < rank; axis++) {
        int64_t size = views[0].dims[axis];
        if (size == 1)
            continue;
        bool merges = kept > 0;
        for (size_t i = 0; merges && i < count; i++)
            merges = views[i].strides[kept - 1] == size * views[i].strides[axis];
        kept += !merges;
        for (size_t i = 0; i < count; i++) {
            views[i].dims[kept - 1] = merges ? views[i].dims[kept - 1] * size : size;
            views[i].strides[kept - 1] = views[i].strides[axis];
        }
    }
    for (size_t i = 0; i < count; i++) {
        views[i].rank = kept;
        if (!kept)
            views[i] = pfk_view_repeat(views[i], 0, 1);
    }
}

int64_t pfk_view_count(const pfk_view *view)
{
    int64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        count *= view->dims[axis];
    return count;
}

int64_t pfk_view_row_count(const pfk_view *view)
{
    int64_t count = pfk_view_count(view);
    return count ? count / view->dims[view->rank - 1] : 0;
}

pfk_row pfk_view_row(const pfk_view *view, int64_t index)
{
    int last = view->rank - 1;
    int64_t offset = 0;
    for (int axis = last - 1; axis > 0; index /= view->dims[axis--])
        offset += index % view->dims[axis] * view->strides[axis];
    offset += last ? index * view->strides[0] : 0;
    return (pfk_row){view->data + offset, view->strides[last], view->dims[last], view->dtype};
}
