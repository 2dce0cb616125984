/* Reference lowerings for convolution, pooling, resizing and patches. Each lowering's state is its window. */
#include "cpu/reference/conv_matmul.h"
#include "kit/lowering/reference.h"
#include "kit/lowering/volumes.h"
#include "kit/ops/shapes.h"
#include "lowerings.h"

#include <math.h>

/* The kernels take three spatial axes, so 1-D and 2-D inputs gain leading axes of size 1. */
static pfk_view as_volume(const window *shape, const pf_tensor *tensor)
{
    pfk_view view = view_of(tensor);
    for (int i = 0; shape->channels_last && i < shape->rank; i++)
        view = pfk_view_move_last(view, 1);
    while (view.rank < 2 + WINDOW_RANK)
        view = pfk_view_repeat(view, 2, 1);
    return view;
}

static pf_status shape_conv(pf_ctx *cx, pf_call *call)
{
    reserve_numbers(cx, call,
                    pf_element_count(&call->in[0].type) + pf_element_count(&call->in[1].type) +
                        pf_element_count(&call->out[0].type));
    return any_conv_window(cx, call->op, call->state);
}

/* A filter is stored as [groups][out][in][taps], and with in and out swapped when transposed. */
static pfk_view filter_by_tap(const pf_tensor *filter, int64_t groups, bool transposed)
{
    pfk_view stored = view_in_three(filter, 1, 2);
    int64_t dims[] = {groups, stored.dims[0] / groups, stored.dims[1], stored.dims[2]};
    return pfk_view_permute(view_shaped(filter, 4, dims),
                            transposed ? (int64_t[]){3, 0, 1, 2} : (int64_t[]){3, 0, 2, 1});
}

/* A volume of doubles that is stored with its channels last. */
static pfk_view wide_volume(double *data, const pfk_view *like)
{
    pfk_view stored = pfk_view_move_last(*like, 1);
    return pfk_view_permute(pfk_view_doubles(data, stored.rank, stored.dims), (int64_t[]){0, 4, 1, 2, 3});
}

static size_t pixel_rows(const pfk_view *volume)
{
    return pfk_view_count(volume) ? (size_t)(volume->dims[0] * volume->dims[2] * volume->dims[3]) : 0;
}

/* The copy goes one row of pixels at a time, which stays in the cache in any layout. */
static void copy_pixel_row(void *volumes, size_t index, unsigned worker)
{
    (void)worker;
    pfk_view views[2];
    memcpy(views, volumes, sizeof views);
    int64_t row = (int64_t)index, depth = views[0].dims[2], height = views[0].dims[3];
    for (int i = 0; i < 2; i++) {
        views[i] = pfk_view_narrow(views[i], 0, row / height / depth, 1);
        views[i] = pfk_view_narrow(views[i], 2, row / height % depth, 1);
        views[i] = pfk_view_narrow(views[i], 3, row % height, 1);
    }
    pfk_ref_copy(views[0], views[1]);
}

static void copy_volume(pf_ctx *cx, pfk_view from, pfk_view to)
{
    pf_parallel(cx, pixel_rows(&to), copy_pixel_row, (pfk_view[]){from, to});
}

static void convolve_row(void *conv, size_t row, unsigned worker)
{
    (void)worker;
    pfk_ref_conv_row(conv, (int64_t)row);
}

static pf_status run_conv(pf_ctx *cx, pf_call *call)
{
    const window *shape = call->state;
    pfk_view x = as_volume(shape, &call->in[0]), out = as_volume(shape, &call->out[0]);
    pfk_view filter = filter_by_tap(&call->in[1], shape->groups, is_transposed_conv(cx, call->op));
    double *wide_x = call->workspace, *wide_filter = wide_x + pfk_view_count(&x);
    double *wide_out = wide_filter + pfk_view_count(&filter);
    copy_volume(cx, x, wide_volume(wide_x, &x));
    pfk_ref_copy(filter, pfk_view_doubles(wide_filter, filter.rank, filter.dims));
    pfk_ref_conv conv = {.depth = kernel_axis(shape, 0),
                         .height = kernel_axis(shape, 1),
                         .width = kernel_axis(shape, 2),
                         .groups = shape->groups,
                         .group_in = filter.dims[2],
                         .group_out = filter.dims[3],
                         .transposed = is_transposed_conv(cx, call->op),
                         .x = wide_x,
                         .filter = wide_filter,
                         .out = wide_out};
    pf_parallel(cx, pixel_rows(&out), convolve_row, &conv);
    copy_volume(cx, wide_volume(wide_out, &out), out);
    return PF_OK;
}

static pf_status shape_pool(pf_ctx *cx, pf_call *call)
{
    return pool_window(cx, call->op, call->state);
}

static void pool_row(void *pooling, size_t row, unsigned worker)
{
    (void)worker;
    pfk_ref_pool_row(pooling, (int64_t)row);
}

static pf_status run_pool(pf_ctx *cx, pf_call *call)
{
    const window *shape = call->state;
    pfk_ref_pooling pooling = pooling_of(cx, call->op, shape);
    pooling.x = as_volume(shape, &call->in[0]);
    pooling.out = as_volume(shape, &call->out[0]);
    if (pf_op_is(cx, call->op, "lp_pool2d")) {
        pooling.order = pf_attr_float(cx, call->op, "norm_type");
        pooling.kind = pooling.order == INFINITY ? PFK_POOLING_MAX : PFK_POOLING_NORM;
    }
    if (call->out_count == 2)
        pooling.places = as_volume(shape, &call->out[1]);
    pf_parallel(cx, (size_t)pfk_view_row_count(&pooling.out), pool_row, &pooling);
    return pf_check(cx);
}

static void clear(const pf_tensor *tensor)
{
    double zero = 0;
    pfk_ref_copy(view_of_number(&zero), view_of(tensor));
}

/* Views a tensor with a row for each channel of each image. */
static pfk_view planes_of(pf_ctx *cx, const pf_call *call, const pf_tensor *tensor)
{
    int rank = tensor->type.rank;
    return pfk_view_move_last(has_channels_last(cx, call->op) ? view_in_three(tensor, 1, rank - 1)
                                                              : view_in_three(tensor, 2, rank),
                              1);
}

static pf_status run_unpool(pf_ctx *cx, pf_call *call)
{
    clear(&call->out[0]);
    if (!pfk_ref_unpool(planes_of(cx, call, &call->in[0]), planes_of(cx, call, &call->in[1]),
                        planes_of(cx, call, &call->out[0])))
        return pf_fail(cx, "an index lies outside its result, %s", pf_type_text(cx, call->out[0].type));
    return PF_OK;
}

static pf_status shape_resize(pf_ctx *cx, pf_call *call)
{
    return resize_window(cx, call->op, call->state);
}

static void resize_row(void *resizing, size_t row, unsigned worker)
{
    (void)worker;
    pfk_ref_resize_row(resizing, (int64_t)row);
}

static pf_status run_resize(pf_ctx *cx, pf_call *call)
{
    const window *shape = call->state;
    pfk_ref_resizing resizing = resizing_of(cx, call->op, shape);
    resizing.x = as_volume(shape, &call->in[0]);
    resizing.out = as_volume(shape, &call->out[0]);
    pf_parallel(cx, (size_t)pfk_view_row_count(&resizing.out), resize_row, &resizing);
    return pf_check(cx);
}

static pf_status shape_patches(pf_ctx *cx, pf_call *call)
{
    return patch_window(cx, call->op, call->state);
}

static pf_status run_patches(pf_ctx *cx, pf_call *call)
{
    bool fold = pf_op_is(cx, call->op, "fold");
    pfk_slide axes[] = {kernel_axis(call->state, 1), kernel_axis(call->state, 2)};
    pfk_view image = view_of(fold ? &call->out[0] : &call->in[0]);
    int64_t dims[] = {image.dims[0], image.dims[1], axes[0].kernel, axes[1].kernel, axes[0].out, axes[1].out};
    clear(&call->out[0]);
    if (pfk_view_count(&image))
        pfk_ref_patches(axes, fold, image, view_shaped(fold ? &call->in[0] : &call->out[0], 6, dims));
    return PF_OK;
}

#define WINDOWED(name, accepted, kind)                                                     \
    {                                                                                      \
        REFERENCE(name), .accept = (accepted), .reshape = shape_##kind, .run = run_##kind, \
                         .state_size = sizeof(window)                                      \
    }

void add_window_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        WINDOWED("conv2d", accept_floats, conv),
        WINDOWED("depthwise_conv2d", accept_floats, conv),
        WINDOWED("conv3d", accept_floats, conv),
        WINDOWED("conv2d_transpose", accept_floats, conv),
        WINDOWED("depthwise_conv2d_transpose", accept_floats, conv),
        WINDOWED("conv3d_transpose", accept_floats, conv),
        WINDOWED("pool2d", accept_floats, pool),
        WINDOWED("pool3d", accept_floats, pool),
        WINDOWED("lp_pool2d", accept_floats, pool),
        WINDOWED("max_pool2d_with_index", accept_floats, pool),
        WINDOWED("max_pool3d_with_index", accept_floats, pool),
        WINDOWED("nearest_interp", accept_numbers, resize),
        WINDOWED("linear_interp", accept_numbers, resize),
        WINDOWED("bilinear_interp", accept_numbers, resize),
        WINDOWED("trilinear_interp", accept_numbers, resize),
        WINDOWED("bicubic_interp", accept_floats, resize),
        WINDOWED("unfold", accept_floats, patches),
        WINDOWED("fold", accept_floats, patches),
        {REFERENCE("unpool"), .accept = accept_numbers, .run = run_unpool},
        {REFERENCE("unpool3d"), .accept = accept_numbers, .run = run_unpool},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
