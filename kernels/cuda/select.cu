/* Gathers and scatters. Indices come from data, so each is checked. */
#include "cuda/internal/operand.cuh"

#include "common/totals.h"

namespace pfg
{

/* A selection beside a plain view. */
struct Picker {
    enum { PICKED, PLAIN };
    Walk<2> walk;
    int count;
    struct {
        int64_t strides[PFK_VIEW_RANK];
        const char *data;
        pfk_dtype dtype;
        int64_t size, stride;
    } indices[PFK_SELECTION_INDICES];
    Witness witness;

    /* PICKED is NULL where an index is out of range. */
    __device__ Places<2> operator[](uint32_t i) const
    {
        Places<2> places = walk[i];
#pragma unroll 1
        for (int n = 0; n < count; n++) {
            const char *at = indices[n].data;
            uint32_t rest = i;
#pragma unroll 1
            for (int axis = walk.rank - 1; axis >= 0; axis--)
                at += walk.axes[axis].size.split(rest) * indices[n].strides[axis];
            int64_t index = load_as_int64(at, indices[n].dtype), size = indices[n].size;
            if (index < -size || index >= size) {
                witness.report(index, size);
                return {};
            }
            places.at[PICKED] += (index < 0 ? index + size : index) * indices[n].stride;
        }
        return places;
    }
};

static Picker picker_of(pfg_queue *queue, const pfk_selection *selection, pfk_view plain)
{
    pfk_view views[2 + PFK_SELECTION_INDICES] = {selection->origin,
                                                 pfk_view_broadcast(plain, &selection->origin)};
    std::copy_n(selection->indices, selection->count, views + 2);
    pfk_view_merge_axes(views, 2 + selection->count);
    Picker picker = {walk_of<2>(views), selection->count, {}, Witness::of(queue)};
    for (int n = 0; n < picker.count; n++) {
        picker.indices[n] = {
            {}, views[2 + n].data, views[2 + n].dtype, selection->sizes[n], selection->strides[n]};
        std::copy_n(views[2 + n].strides, views[0].rank, picker.indices[n].strides);
    }
    return picker;
}

struct Put {
    Picker picker;
    Operand values;
    pfk_put_mode mode;
    pfk_dtype dtype;
    int item_size;

    __device__ void assign(Places<2> places) const
    {
        if (values.dtype == dtype && !values.immediate)
            move_item(places.at[Picker::PICKED], places.at[Picker::PLAIN], item_size);
        else if (pfk_is_float(values.dtype))
            store_real(places.at[Picker::PICKED], dtype, values.real(places.at[Picker::PLAIN]));
        else
            store_int64(places.at[Picker::PICKED], dtype, values.integer(places.at[Picker::PLAIN]));
    }

    /* Swaps the aligned word that holds the element, until no other thread has got there first. */
    template <class Word> __device__ void combine(Places<2> places) const
    {
        size_t within = uintptr_t(places.at[Picker::PICKED]) % sizeof(Word);
        Word *word = reinterpret_cast<Word *>(places.at[Picker::PICKED] - within), seen = 0, expected;
        do {
            union {
                Word word;
                char bytes[sizeof(Word)];
            } changed = {expected = seen};
            char *element = changed.bytes + within;
            if (pfk_is_float(dtype))
                store_real(
                    element, dtype,
                    combine_reals(mode, load_real(element, dtype), values.real(places.at[Picker::PLAIN])));
            else
                store_int64(element, dtype,
                            combine_integers(mode, dtype, load_as_int64(element, dtype),
                                             values.integer(places.at[Picker::PLAIN])));
            seen = atomicCAS(word, expected, changed.word);
        } while (seen != expected);
    }
};

/* Of the values for one element, the last must stay, so each first claims it by its number. */
static void assign_last(pfg_queue *queue, const Put &put, int64_t count, uint32_t *claims)
{
    enum { CLEAR, CLAIM, ASSIGN };
    for (int step : {CLEAR, CLAIM, ASSIGN})
        launch_each(queue, count, [=] __device__(uint32_t i) {
            Places<2> places = put.picker[i];
            if (!places.at[Picker::PICKED])
                return;
            uint32_t *claim =
                claims +
                (places.at[Picker::PICKED] - put.picker.walk.start.at[Picker::PICKED]) / put.item_size;
            if (step == CLEAR)
                atomicExch(claim, 0U);
            else if (step == CLAIM)
                atomicMax(claim, i);
            else if (*claim == i)
                put.assign(places);
        });
}

} // namespace pfg

using namespace pfg;

void pfg_take(pfg_queue *queue, const pfk_selection *from, pfk_view out)
{
    if (!pfk_view_count(&from->origin))
        return;
    Picker picker = picker_of(queue, from, out);
    int size = out.item_size;
    launch_each(queue, pfk_view_count(&from->origin), [=] __device__(uint32_t i) {
        Places<2> places = picker[i];
        if (places.at[Picker::PICKED])
            move_item(places.at[Picker::PLAIN], places.at[Picker::PICKED], size);
    });
}

void pfg_put(pfg_queue *queue, pfk_put_mode mode, pfk_view values, const pfk_selection *to, uint32_t *claims)
{
    int64_t count = pfk_view_count(&to->origin);
    if (!count)
        return;
    Put put = {picker_of(queue, to, values), Operand::of(values), mode, to->origin.dtype,
               int(to->origin.item_size)};
    if (mode == PFK_PUT_ASSIGN)
        return assign_last(queue, put, count, claims);
    launch_each(queue, count, [=] __device__(uint32_t i) {
        Places<2> places = put.picker[i];
        if (places.at[Picker::PICKED] && put.item_size == 8)
            put.combine<unsigned long long>(places);
        else if (places.at[Picker::PICKED])
            put.combine<unsigned>(places);
    });
}

void pfg_look_up(pfg_queue *queue, pfk_view table, pfk_view ids, int64_t blank, pfk_view out)
{
    while (table.item_size < 16 && can_widen(table, 2))
        widen(table, 2);
    Witness witness = Witness::of(queue);
    Divisor width(table.dims[1]);
    const char *rows = table.data, *id_data = ids.data;
    char *results = out.data;
    int64_t row_count = table.dims[0], size = table.item_size, id_size = ids.item_size;
    pfk_dtype id_type = ids.dtype;
    launch_each(queue, pfk_view_count(&ids) * table.dims[1], [=] __device__(uint32_t i) {
        uint32_t row = i, column = width.split(row);
        int64_t id = load_as_int64(id_data + row * id_size, id_type);
        Item<16> zeros = {};
        if (id == blank && blank != -1)
            move_item(results + i * size, reinterpret_cast<char *>(&zeros), size);
        else if (id >= 0 && id < row_count)
            move_item(results + i * size, rows + (id * width.value + column) * size, size);
        else
            witness.report(id, row_count);
    });
}

void pfg_one_hot(pfg_queue *queue, pfk_view classes, bool lenient, pfk_view out)
{
    if (!pfk_view_count(&out))
        return;
    pfk_view views[] = {out, pfk_view_repeat(classes, 1, out.dims[1])};
    Walk<2> walk = walk_of<2>(views);
    Witness witness = Witness::of(queue);
    int64_t depth = out.dims[1];
    pfk_dtype class_type = classes.dtype, dtype = out.dtype;
    launch_each(queue, pfk_view_count(&out), [=] __device__(uint32_t i) {
        Places<2> places = walk[i];
        int64_t hot = load_as_int64(places.at[1], class_type), column = walk.axes[1].size.split(i);
        store_int64(places.at[0], dtype, hot == column);
        if (!lenient && column == 0 && (hot < 0 || hot >= depth))
            witness.report(hot, depth);
    });
}
