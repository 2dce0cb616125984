/* Turns a thread's number into its place in strided views. */
#ifndef PFG_WALK_CUH
#define PFG_WALK_CUH

#include "cuda/internal/launch.cuh"

namespace pfg
{

/* Divides numbers below 2^31 by multiplying (Granlund and Montgomery, 1994). */
struct Divisor {
    uint32_t value, factor, shift;

    Divisor() = default;

    explicit Divisor(int64_t by) : value(uint32_t(std::clamp<int64_t>(by, 1, INT32_MAX))), shift(0)
    {
        while (uint64_t(1) << shift < value)
            shift++;
        factor = uint32_t((((uint64_t(1) << shift) - value) << 32) / value + 1);
    }

    /* Leaves the quotient in `number`, and gives the remainder. */
    __device__ uint32_t split(uint32_t &number) const
    {
        uint32_t quotient = (uint32_t(uint64_t(number) * factor >> 32) + number) >> shift,
                 rest = number - quotient * value;
        number = quotient;
        return rest;
    }
};

template <int N> struct Places {
    char *at[N];

    template <class T> __device__ T &as(int view) const
    {
        return *reinterpret_cast<T *>(at[view]);
    }
};

/* Up to N views of one shape. */
template <int N> struct Walk {
    int rank;
    Places<N> start;
    struct {
        Divisor size;
        int64_t strides[N];
    } axes[PFK_VIEW_RANK];

    __device__ Places<N> operator[](uint32_t i) const
    {
        Places<N> places = start;
        auto step = [&](int axis, uint32_t along) {
#pragma unroll
            for (int view = 0; view < N; view++)
                places.at[view] += along * axes[axis].strides[view];
        };
#pragma unroll 1
        for (int axis = rank - 1; axis > 1; axis--)
            step(axis, axes[axis].size.split(i));
        if (rank > 1) /* apart, since most walks have no more axes, and fixed ones need no loads */
            step(1, axes[1].size.split(i));
        step(0, i);
        return places;
    }
};

template <int N> Walk<N> walk_of(const pfk_view *views, int count = N)
{
    Walk<N> walk = {};
    walk.rank = views[0].rank;
    for (int view = 0; view < count; view++) {
        walk.start.at[view] = views[view].immediate ? nullptr : views[view].data;
        for (int axis = 0; axis < walk.rank; axis++) {
            walk.axes[axis].size = Divisor(views[0].dims[axis]);
            walk.axes[axis].strides[view] = views[view].strides[axis];
        }
    }
    return walk;
}

/* Whether every row of a view starts at a multiple of `bytes`. */
inline bool has_rows_aligned(const pfk_view &view, int64_t bytes)
{
    bool aligned = uintptr_t(view.data) % bytes == 0;
    for (int axis = 0; axis + 1 < view.rank; axis++)
        aligned &= view.strides[axis] % bytes == 0;
    return aligned;
}

/* Whether `items` neighbours along the last axis can be moved as one. */
inline bool can_widen(const pfk_view &view, int items)
{
    int last = view.rank - 1;
    return view.strides[last] == view.item_size && view.dims[last] % items == 0 &&
           has_rows_aligned(view, items * view.item_size);
}

inline bool repeats_along_rows(const pfk_view &view)
{
    return view.strides[view.rank - 1] == 0;
}

inline void widen(pfk_view &view, int items)
{
    view.dims[view.rank - 1] /= items;
    view.strides[view.rank - 1] *= items;
    view.item_size *= items;
}

/* BYTES that are moved in one instruction. */
template <int BYTES> struct alignas(BYTES) Item {
    uint32_t words[BYTES / 4];
};
template <> struct Item<2> {
    uint16_t word;
};
template <> struct Item<1> {
    uint8_t word;
};

__device__ inline void move_item(char *to, const char *from, int size)
{
    if (size == 16)
        *reinterpret_cast<Item<16> *>(to) = *reinterpret_cast<const Item<16> *>(from);
    else if (size == 8)
        *reinterpret_cast<Item<8> *>(to) = *reinterpret_cast<const Item<8> *>(from);
    else if (size == 4)
        *reinterpret_cast<Item<4> *>(to) = *reinterpret_cast<const Item<4> *>(from);
    else if (size == 2)
        *reinterpret_cast<Item<2> *>(to) = *reinterpret_cast<const Item<2> *>(from);
    else
        *to = *from;
}

} // namespace pfg
#endif
