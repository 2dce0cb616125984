/* Activations and broadcasting arithmetic, four floats to a thread where the shapes allow. */
#include "cuda/floats.h"
#include "cuda/internal/packs.cuh"
#include "cuda/internal/walk.cuh"

namespace pfg
{

template <int N>
static void activate_packs(pfg_queue *queue, pfk_epilogue epilogue, int64_t packs, const float *x, float *out)
{
    launch_each(
        queue, packs,
        LAMBDA(uint32_t i) { store(out + N * size_t(i), finished(epilogue, load<N>(x + N * size_t(i)))); });
}

template <int N> static BODY void apply(pfg_operator operation, Pack<N> &a, Pack<N> b)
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
        return a.change(b, [](float x, float y) { return x > y ? x : y; });
    case PFG_MINIMUM:
        return a.change(b, [](float x, float y) { return x < y ? x : y; });
    case PFG_PRELU:
        return a.change(b, [](float x, float y) { return x < 0 ? x * y : x; });
    }
}

enum { OUT, A, B, VIEWS };

static bool repeats_along_rows(const pfk_view &view)
{
    return view.strides[view.rank - 1] == 0;
}

template <int N>
static void combine_packs(pfg_queue *queue, pfg_operator operation, pfk_epilogue epilogue, pfk_view *views)
{
    bool one_a = repeats_along_rows(views[A]), one_b = repeats_along_rows(views[B]);
    for (int view = 0; view < VIEWS; view++)
        widen(views[view], N);
    Walk<VIEWS> walk = walk_of<VIEWS>(queue, views);
    launch_each(
        queue, pfk_view_count(&views[OUT]), LAMBDA(uint32_t i) {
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
    using namespace pfg;
    expect_on_gpu(queue, {x, out});
    activate_packs<4>(queue, *epilogue, count / 4, x, out);
    activate_packs<1>(queue, *epilogue, count % 4, x + count / 4 * 4, out + count / 4 * 4);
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
