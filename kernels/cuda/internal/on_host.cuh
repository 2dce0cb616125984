/* launch.cuh's ThreadBlock as loops, for tests. on_gpu.cuh says what each name means. */
#include <stdlib.h>

#define BODY inline
#define BODY_OR_HOST
#define LAMBDA [=]

/* The mock driver's. Each gives an error, or NULL. The launch keeps a copy of `arguments`. */
extern "C" const char *stand_in_launch(struct CUstream_st *stream, void (*run)(const void *),
                                       const void *arguments, size_t size);
extern "C" const char *stand_in_check_address(const void *address);

namespace pfg
{

template <int THREADS> struct ThreadBlock {
    static constexpr int SIZE = THREADS;
    Grid place;
    void *memory;

    /* Backwards in every other thread block, so that a body that counts on an order goes wrong. */
    template <class F> void each(F f) const
    {
        for (int i = 0; i < THREADS; i++)
            f(place.x % 2 ? i : THREADS - 1 - i);
    }

    template <class F> void last(F f) const
    {
        each(f);
    }

    template <class T> T *shared() const
    {
        return static_cast<T *>(memory);
    }
};

template <class T, int THREADS> struct PerThread {
    T all[THREADS];

    T &operator[](int thread)
    {
        return all[thread];
    }
};

template <int FLOATS> void start_copy(float *to, const float *from, bool wanted)
{
    if (uintptr_t(to) % (4 * FLOATS) || (wanted && uintptr_t(from) % (4 * FLOATS)))
        abort();
    for (int i = 0; i < FLOATS; i++)
        to[i] = wanted ? from[i] : 0;
}

inline void end_batch_of_copies()
{
}

template <int LEFT> void await_copies()
{
}

template <class T> T swap_if_equal(T *at, T expected, T wanted)
{
    T old = *at;
    *at = old == expected ? wanted : old;
    return old;
}

inline void raise_to(uint32_t *at, uint32_t least)
{
    *at = std::max(*at, least);
}

template <class Body> struct Launch {
    Grid grid;
    size_t shared_bytes;
    Body body;

    static void run(const void *self)
    {
        const Launch &launch = *static_cast<const Launch *>(self);
        void *shared = malloc(launch.shared_bytes + 1);
        for (uint32_t z = 0; shared && z < launch.grid.z; z++)
            for (uint32_t y = 0; y < launch.grid.y; y++)
                for (uint32_t x = 0; x < launch.grid.x; x++)
                    launch.body(
                        ThreadBlock<Body::THREADS>{{x, y, z}, memset(shared, 0xFF, launch.shared_bytes)});
        free(shared);
    }
};

template <class Body> void launch_blocks(pfg_queue *queue, Grid grid, size_t shared_bytes, const Body &body)
{
    Launch<Body> launch = {grid, shared_bytes, body};
    if (!grid.x || !grid.y || !grid.z || grid.y > UINT16_MAX || grid.z > UINT16_MAX)
        fail(queue, "invalid configuration argument");
    if (!queue->error)
        fail(queue, stand_in_launch(queue->stream, Launch<Body>::run, &launch, sizeof launch));
}

inline void expect_on_gpu(pfg_queue *queue, std::initializer_list<const void *> addresses)
{
    for (const void *address : addresses)
        fail(queue, address ? stand_in_check_address(address) : nullptr);
}

} // namespace pfg
