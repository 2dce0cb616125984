/* What a team's threads work out together, and teams of a size that suits a row. */
#ifndef PFG_TOGETHER_CUH
#define PFG_TOGETHER_CUH

#include "cuda/internal/launch.cuh"

#ifdef __CUDACC__
#include <cub/block/block_reduce.cuh>
#endif

namespace pfg
{

/* A phase: joins what f(thread) gives each thread, and gives all of them the result. */
template <int THREADS, class F, class Join> BODY auto combine(Team<THREADS>, F f, Join join)
{
    using T = decltype(f(0));
#ifdef __CUDACC__
    __shared__ typename cub::BlockReduce<T, THREADS>::TempStorage storage;
    __shared__ T result;
    T total = f(int(threadIdx.x));
    __syncthreads();
    total = cub::BlockReduce<T, THREADS>(storage).Reduce(total, join);
    if (threadIdx.x == 0)
        result = total;
    __syncthreads();
    return T(result);
#else
    T total = f(0);
    for (int thread = 1; thread < THREADS; thread++)
        total = join(total, f(thread));
    return total;
#endif
}

/* One thread that does a team's work. */
struct Solo {
    static constexpr int SIZE = 1;
    Grid place;

    template <class F> BODY void each(F f) const
    {
        f(0);
    }

    template <class F> BODY void last(F f) const
    {
        f(0);
    }
};

template <class F, class Join> BODY auto combine(Solo, F f, Join)
{
    return f(0);
}

template <class Body, int SIZE> struct TeamPerRow {
    static constexpr int THREADS = SIZE, TEAMS_AT_ONCE = 1;
    Body body;

    BODY void operator()(Team<SIZE> team) const
    {
        body(team);
    }
};

template <class Body> struct ThreadPerRow {
    Body body;

    BODY void operator()(uint32_t row) const
    {
        body(Solo{{row}});
    }
};

/* Calls body(team) for each row, whose number is team.place.x. */
template <int THREADS, class Body>
void launch_rows(pfg_queue *queue, int64_t rows, const Body &body, size_t shared_bytes = 0)
{
    if constexpr (THREADS == 1)
        launch_each(queue, rows, ThreadPerRow<Body>{body});
    else if (is_countable(queue, rows))
        launch_teams(queue, {uint32_t(rows)}, shared_bytes, TeamPerRow<Body, THREADS>{body});
}

} // namespace pfg
#endif
