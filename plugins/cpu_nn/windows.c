/* Convolution, pooling and resizing. Each keeps its window as its state. */
#include "cpu/reference/products.h"
#include "lowerings.h"
#include "support/reference.h"
#include "support/window.h"

static const int64_t TO_CHANNELS_FIRST[] = {0, 3, 1, 2}, TO_CHANNELS_LAST[] = {0, 2, 3, 1};

static pfk_view channels_first(const window *shape, const pf_tensor *image)
{
    return shape->channels_last ? pfk_view_permute(view_of(image), TO_CHANNELS_FIRST) : view_of(image);
}

static pfk_view channels_last(const window *shape, const pf_tensor *image)
{
    return pfk_view_permute(channels_first(shape, image), TO_CHANNELS_LAST);
}

static pfk_ref_axis kernel_axis(const window_axis *axis)
{
    return (pfk_ref_axis){axis->in, axis->out, axis->kernel, axis->stride, axis->dilation, axis->before};
}

static bool is_transposed(const pf_call *call)
{
    return call->in_count == 3;
}

static pf_status shape_conv(pf_ctx *cx, pf_call *call)
{
    call->workspace_size =
        sizeof(double) * (size_t)(pf_element_count(&call->in[0].type) + pf_element_count(&call->in[1].type) +
                                  pf_element_count(&call->out[0].type) + 1);
    return (is_transposed(call) ? transposed_conv_window : conv_window)(cx, call->op, call->state);
}

/* A filter is stored as [groups][out][in][height][width], and with in and out swapped when transposed. */
static pfk_view filter_by_tap(const pf_call *call, int64_t groups)
{
    pfk_view filter = view_of(&call->in[1]);
    int64_t dims[] = {groups, filter.dims[0] / groups, filter.dims[1], filter.dims[2], filter.dims[3]};
    filter = pfk_view_dense(filter.data, filter.dtype, (size_t)filter.item_size, 5, dims);
    return pfk_view_permute(filter,
                            is_transposed(call) ? (int64_t[]){3, 4, 0, 1, 2} : (int64_t[]){3, 4, 0, 2, 1});
}

/* Images shaped [batch][height][width][channels]. One row at a time stays in cache, whatever the two layouts.
 */
static void copy_image_row(void *images, size_t row, unsigned worker)
{
    (void)worker;
    pfk_view views[2];
    memcpy(views, images, sizeof views);
    int64_t height = views[0].dims[1];
    for (int i = 0; i < 2; i++)
        views[i] = pfk_view_permute(pfk_view_narrow(pfk_view_narrow(views[i], 0, (int64_t)row / height, 1), 1,
                                                    (int64_t)row % height, 1),
                                    TO_CHANNELS_FIRST);
    pfk_ref_copy(views[0], views[1]);
}

static void copy_image(pf_ctx *cx, pfk_view from, pfk_view to)
{
    pf_parallel(cx, (size_t)(to.dims[0] * to.dims[1]), copy_image_row, (pfk_view[]){from, to});
}

static void convolve_row(void *conv, size_t row, unsigned worker)
{
    (void)worker;
    pfk_ref_conv_row(conv, (int64_t)row);
}

static pf_status run_conv(pf_ctx *cx, pf_call *call)
{
    const window *shape = call->state;
    pfk_view x = channels_last(shape, &call->in[0]), out = channels_last(shape, &call->out[0]);
    pfk_view filter = filter_by_tap(call, shape->groups);
    double *wide_x = call->workspace, *wide_filter = wide_x + pfk_view_count(&x);
    double *wide_out = wide_filter + pfk_view_count(&filter);
    copy_image(cx, x, pfk_view_doubles(wide_x, x.rank, x.dims));
    pfk_ref_copy(filter, pfk_view_doubles(wide_filter, filter.rank, filter.dims));
    pfk_ref_conv conv = {kernel_axis(&shape->axes[0]),
                         kernel_axis(&shape->axes[1]),
                         shape->groups,
                         filter.dims[3],
                         filter.dims[4],
                         is_transposed(call),
                         wide_x,
                         wide_filter,
                         wide_out};
    pf_parallel(cx, (size_t)(shape->batch * shape->axes[0].out), convolve_row, &conv);
    copy_image(cx, pfk_view_doubles(wide_out, out.rank, out.dims), out);
    return PF_OK;
}

static pf_status shape_pool(pf_ctx *cx, pf_call *call)
{
    return pool_window(cx, call->op, call->state);
}

static pf_status run_pool(pf_ctx *cx, pf_call *call)
{
    const window *shape = call->state;
    pfk_ref_pooling pooling = {kernel_axis(&shape->axes[0]), kernel_axis(&shape->axes[1]),
                               pf_attr_is(cx, call->op, "pooling_type", "max"),
                               pf_attr_bool(cx, call->op, "adaptive"),
                               pf_attr_bool(cx, call->op, "exclusive")};
    pfk_ref_pool(&pooling, channels_first(shape, &call->in[0]), channels_first(shape, &call->out[0]));
    return pf_check(cx);
}

static pf_status shape_resize(pf_ctx *cx, pf_call *call)
{
    return resize_window(cx, call->op, call->state);
}

static pf_status run_resize(pf_ctx *cx, pf_call *call)
{
    const window *shape = call->state;
    bool linear = pf_op_is(cx, call->op, "bilinear_interp"),
         corners = pf_attr_bool(cx, call->op, "align_corners");
    pfk_ref_resizing resizing = {{shape->axes[0].step, shape->axes[1].step},
                                 linear,
                                 linear ? !corners && pf_attr_int(cx, call->op, "align_mode") == 0 : corners};
    pfk_ref_resize(&resizing, channels_first(shape, &call->in[0]), channels_first(shape, &call->out[0]));
    return pf_check(cx);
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
        WINDOWED("conv2d_transpose", accept_floats, conv),
        WINDOWED("depthwise_conv2d_transpose", accept_floats, conv),
        WINDOWED("pool2d", accept_floats, pool),
        WINDOWED("nearest_interp", accept_numbers, resize),
        WINDOWED("bilinear_interp", accept_floats, resize),
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
