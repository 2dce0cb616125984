/* Every elementwise formula, for every type. */
#include "cuda/internal/operand.cuh"

#include "common/formulas.h"

namespace pfg
{

// clang-format off
#define CASE(kind, name) case PFK_FORMULA_##name: return kind##_##name##_of(arguments);

static __device__ double real_result(int formula, const double *arguments)
{
#define REAL(name, for_reals) CASE(real, name)
#define INTEGER(name, for_integers)
#define BOTH(name, for_reals, for_integers) CASE(real, name)
    switch (formula) { FORMULAS default: return 0; }
#undef REAL
#undef INTEGER
#undef BOTH
}

static __device__ int64_t integer_result(int formula, const int64_t *arguments)
{
#define REAL(name, for_reals)
#define INTEGER(name, for_integers) CASE(integer, name)
#define BOTH(name, for_reals, for_integers) CASE(integer, name)
    switch (formula) { FORMULAS default: return 0; }
}
// clang-format on

struct Map {
    static constexpr int VIEWS = 1 + PFK_MAP_ARGUMENTS; /* the result is first */
    Walk<VIEWS> walk;
    Operand arguments[PFK_MAP_ARGUMENTS];
    pfk_dtype dtype;
    int formula;
    bool integer;

    __device__ void operator()(uint32_t i) const
    {
        Places<VIEWS> places = walk[i];
        if (integer) {
            int64_t integers[PFK_MAP_ARGUMENTS];
#pragma unroll
            for (int a = 0; a < PFK_MAP_ARGUMENTS; a++)
                integers[a] = arguments[a].integer(places.at[1 + a]);
            store_int64(places.at[0], dtype, integer_result(formula, integers));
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
    bool integer = formula->integer && !pfk_is_float(out.dtype) && !pfk_is_float(arguments[0].dtype);
    Map map = {walk_of<Map::VIEWS>(views, 1 + count), {}, out.dtype, formula->id, integer};
    for (size_t a = 0; a < PFK_MAP_ARGUMENTS; a++)
        map.arguments[a] = a < count ? Operand::of(arguments[a]) : Operand{PFK_F64, true, 0};
    launch_each(queue, pfk_view_count(&out), map);
}
