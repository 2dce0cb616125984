/* Activations and broadcasting arithmetic, four floats to a thread where the shapes allow. */
#include "cuda/floats.h"
#include "cuda/internal/packs.cuh"
#include "cuda/internal/walk.cuh"

namespace pfg
{

template <int N, class Change> struct Changed {
    const float *x;
    float *out;
    Change change;

    __device__ PendingStore<Pack<N>> operator()(uint32_t i) const
    {
        Pack<N> pack = load<N>(x + N * size_t(i));
        change(pack);
        return {reinterpret_cast<Pack<N> *>(out) + i, pack};
    }
};

/* Calls change(pack) on all of x: four floats at a time, and then the rest. */
template <class Change>
static void change_all(pfg_queue *queue, int64_t count, const float *x, float *out, const Change &change)
{
    launch_stores<2>(queue, count / 4, Changed<4, Change>{x, out, change});
    launch_stores<1>(queue, count % 4, Changed<1, Change>{x + count / 4 * 4, out + count / 4 * 4, change});
}

struct Activation {
    pfk_epilogue epilogue;

    template <int N> __device__ void operator()(Pack<N> &pack) const
    {
        pack = finished(epilogue, pack);
    }
};

struct Function {
    pfg_function function;

    template <int N> __device__ void operator()(Pack<N> &pack) const
    {
        switch (function) {
        case PFG_ABS:
            return pack.change([](float x) { return fabsf(x); });
        case PFG_ERF:
            return pack.change([](float x) { return erff(x); });
        case PFG_FLOOR:
            return pack.change([](float x) { return floorf(x); });
        case PFG_LOG:
            return pack.change([](float x) { return logf(x); });
        case PFG_RECIPROCAL:
            return pack.change([](float x) { return 1 / x; });
        case PFG_RSQRT:
            return pack.change([](float x) { return 1 / sqrtf(x); });
        case PFG_SQRT:
            return pack.change([](float x) { return sqrtf(x); });
        case PFG_SQUARE:
            return pack.change([](float x) { return x * x; });
        }
    }
};

template <int N> static __device__ void apply(pfg_operator operation, Pack<N> &a, Pack<N> b)
{
    switch (operation) {
    case PFG_ADD:
        return a += b;
    case PFG_SUBTRACT:
        return a.change(b, [](float x, float y) { return x - y; });
    case PFG_MULTIPLY:
        return a.change(b, [](float x, float y) { return x * y; });
    case PFG_DIVIDE:
        return a.change(b, [](float x, float y) { return x / y; });
    case PFG_MAXIMUM:
        return a.change(b, [](float x, float y) { return x > y || isnan(x) ? x : y; });
    case PFG_MINIMUM:
        return a.change(b, [](float x, float y) { return x < y || isnan(x) ? x : y; });
    case PFG_PRELU:
        return a.change(b, [](float x, float y) { return x < 0 ? x * y : x; });
    }
}

enum { OUT, A, B, VIEWS };

template <int N>
static void combine_packs(pfg_queue *queue, pfg_operator operation, pfk_epilogue epilogue, pfk_view *views)
{
    bool one_a = repeats_along_rows(views[A]), one_b = repeats_along_rows(views[B]);
    for (int view = 0; view < VIEWS; view++)
        widen(views[view], N);
    Walk<VIEWS> walk = walk_of<VIEWS>(views);
    launch_each(queue, pfk_view_count(&views[OUT]), [=] __device__(uint32_t i) {
        Places<VIEWS> places = walk[i];
        Pack<N> a = one_a ? Pack<N>::of(places.as<float>(A)) : places.as<Pack<N>>(A);
        Pack<N> b = one_b ? Pack<N>::of(places.as<float>(B)) : places.as<Pack<N>>(B);
        apply(operation, a, b);
        places.as<Pack<N>>(OUT) = finished(epilogue, a);
    });
}

} // namespace pfg

void pfg_activate(pfg_queue *queue, const pfk_epilogue *epilogue, int64_t count, const float *x, float *out)
{
    pfg::change_all(queue, count, x, out, pfg::Activation{*epilogue});
}

void pfg_apply(pfg_queue *queue, pfg_function function, int64_t count, const float *x, float *out)
{
    pfg::change_all(queue, count, x, out, pfg::Function{function});
}

void pfg_binary(pfg_queue *queue, pfg_operator operation, const pfk_epilogue *epilogue, pfk_view a,
                pfk_view b, pfk_view out)
{
    using namespace pfg;
    if (!is_countable(queue, pfk_view_count(&out)))
        return;
    pfk_view views[] = {out, pfk_view_broadcast(a, &out), pfk_view_broadcast(b, &out)};
    pfk_view_merge_axes(views, VIEWS);
    bool wide = can_widen(views[OUT], 4);
    for (int view : {A, B})
        wide &= repeats_along_rows(views[view]) || can_widen(views[view], 4);
    (wide ? combine_packs<4> : combine_packs<1>)(queue, operation, *epilogue, views);
}
