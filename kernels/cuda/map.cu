/* Every elementwise formula, for every type. */
#include "cuda/internal/operand.cuh"

#include "common/formulas.h"

namespace pfg
{

// clang-format off
#define CASE(kind, name) case PFK_FORMULA_##name: return kind##_##name##_of(arguments);

static BODY double real_result(int formula, const double *arguments)
{
#define REAL(name, for_reals) CASE(real, name)
#define WHOLE(name, for_wholes)
#define BOTH(name, for_reals, for_wholes) CASE(real, name)
    switch (formula) { FORMULAS default: return 0; }
#undef REAL
#undef WHOLE
#undef BOTH
}

static BODY int64_t whole_result(int formula, const int64_t *arguments)
{
#define REAL(name, for_reals)
#define WHOLE(name, for_wholes) CASE(whole, name)
#define BOTH(name, for_reals, for_wholes) CASE(whole, name)
    switch (formula) { FORMULAS default: return 0; }
}
// clang-format on

struct Map {
    static constexpr int VIEWS = 1 + PFK_MAP_ARGUMENTS; /* the result is first */
    Walk<VIEWS> walk;
    Operand arguments[PFK_MAP_ARGUMENTS];
    pfk_dtype dtype;
    int formula;
    bool whole;

    BODY void operator()(uint32_t i) const
    {
        Places<VIEWS> places = walk[i];
        if (whole) {
            int64_t wholes[PFK_MAP_ARGUMENTS];
#pragma unroll
            for (int a = 0; a < PFK_MAP_ARGUMENTS; a++)
                wholes[a] = arguments[a].whole(places.at[1 + a]);
            store_whole(places.at[0], dtype, whole_result(formula, wholes));
        } else {
            double reals[PFK_MAP_ARGUMENTS];
#pragma unroll
            for (int a = 0; a < PFK_MAP_ARGUMENTS; a++)
                reals[a] = arguments[a].real(places.at[1 + a]);
            store_real(places.at[0], dtype, real_result(formula, reals));
        }
    }
};

} // namespace pfg

void pfg_map(pfg_queue *queue, const pfk_formula *formula, const pfk_view *arguments, size_t count,
             pfk_view out)
{
    using namespace pfg;
    if (!is_countable(queue, pfk_view_count(&out)))
        return;
    pfk_view views[Map::VIEWS] = {out};
    for (size_t a = 0; a < count; a++)
        views[1 + a] = pfk_view_broadcast(arguments[a], &out);
    pfk_view_merge_axes(views, 1 + count);
    bool whole = formula->whole && !pfk_is_float(out.dtype) && !pfk_is_float(arguments[0].dtype);
    Map body = {walk_of<Map::VIEWS>(queue, views, 1 + count), {}, out.dtype, formula->id, whole};
    for (size_t a = 0; a < PFK_MAP_ARGUMENTS; a++)
        body.arguments[a] = a < count ? Operand::of(arguments[a]) : Operand{PFK_F64, true, 0};
    launch_each(queue, pfk_view_count(&out), body);
}
