/* The GPU's general kernels, as view kernels. */
#include "tensor.h"

// clang-format off
#define LAUNCH(kernel, ...) \
    pfg_queue queue = queue_of(call); \
    kernel(&queue, __VA_ARGS__); \
    check_queue(cx, &queue)

static void copy(pf_ctx *cx, const pf_call *call, pfk_view from, pfk_view to)
    { LAUNCH(pfg_copy, from, to); }
static void map(pf_ctx *cx, const pf_call *call, const char *formula, const pfk_view *arguments, size_t count, pfk_view out)
    { LAUNCH(pfg_map, pfk_formula_named(formula), arguments, count, out); }
static void reduce(pf_ctx *cx, const pf_call *call, pfk_reduction reduction, pfk_view x, int reduced_axes, pfk_view out)
    { LAUNCH(pfg_reduce, reduction, x, reduced_axes, out); }
static void norm(pf_ctx *cx, const pf_call *call, double order, pfk_view x, int reduced_axes, pfk_view out)
    { LAUNCH(pfg_norm, order, x, reduced_axes, out); }
static void arg_extreme(pf_ctx *cx, const pf_call *call, bool largest, pfk_view x, pfk_view out)
    { LAUNCH(pfg_arg_extreme, largest, x, out); }
static void scan(pf_ctx *cx, const pf_call *call, pfk_reduction reduction, bool exclusive, bool reverse, pfk_view x, pfk_view out)
    { LAUNCH(pfg_scan, reduction, exclusive, reverse, x, out); }
static void softmax(pf_ctx *cx, const pf_call *call, bool logarithmic, pfk_view x, pfk_view out)
    { LAUNCH(pfg_softmax, logarithmic, x, out); }
static void take(pf_ctx *cx, const pf_call *call, const pfk_selection *from, pfk_view out)
    { LAUNCH(pfg_take, from, out); }
static void put(pf_ctx *cx, const pf_call *call, pfk_put_mode mode, pfk_view values, const pfk_selection *to, void *claims)
    { LAUNCH(pfg_put, mode, values, to, claims); }
// clang-format on

const view_kernels GPU_VIEW_KERNELS = {GPU_NAME, sizeof(uint32_t), copy, map, reduce, norm, arg_extreme,
                                       scan,     softmax,          take, put};
