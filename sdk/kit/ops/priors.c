/* Lists a cell's prior boxes. Their order must be Paddle's, because it matches the order of the model's
 * channels. */
#include "kit/ops/priors.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_PRIORS = 1 << 16, MOST_DENSITY = 1 << 8, MOST_RATIOS = 256 };

typedef struct {
    pf_ctx *cx;
    const pfk_prior_grid *grid; /* NULL while only counting */
    pfk_prior *priors;
    int64_t count;
} prior_list;

static bool has_capacity(const prior_list *list)
{
    return list->count <= MOST_PRIORS;
}

static void add_prior(prior_list *list, float width, float height, float shift_x, float shift_y)
{
    if (list->grid)
        list->priors[list->count] = (pfk_prior){{width / 2, height / 2}, {shift_x, shift_y}};
    list->count++;
}

static void add_shaped(prior_list *list, double side, float ratio)
{
    add_prior(list, (float)side * sqrtf(ratio), (float)side / sqrtf(ratio), 0, 0);
}

/* The ratio 1 comes first. A ratio that is already listed is skipped, along with its inverse. */
static size_t distinct_ratios(pf_ctx *cx, pf_op op, float *ratios)
{
    pf_floats given = pf_attr_floats(cx, op, "aspect_ratios");
    if (given.len > MOST_RATIOS)
        pf_fail(cx, "it has more than %d aspect ratios", MOST_RATIOS);
    size_t count = 0;
    ratios[count++] = 1;
    for (size_t i = 0; i < given.len && !pf_check(cx); i++) {
        bool seen = false;
        for (size_t j = 0; j < count; j++)
            seen |= fabsf((float)given.at[i] - ratios[j]) < 1e-6F;
        if (!seen)
            ratios[count++] = (float)given.at[i];
        if (!seen && pf_attr_bool(cx, op, "flip"))
            ratios[count++] = 1 / (float)given.at[i];
    }
    return count;
}

/* Each size gets a box of each ratio, and a larger square that comes either last or second. */
static void list_ssd_priors(prior_list *list, pf_op op)
{
    pf_floats least = pf_attr_floats(list->cx, op, "min_sizes"),
              most = pf_attr_floats(list->cx, op, "max_sizes");
    if (most.len && most.len != least.len)
        pf_fail(list->cx, "it has %zu min_sizes and %zu max_sizes", least.len, most.len);
    float ratios[2 * MOST_RATIOS + 1];
    size_t count = distinct_ratios(list->cx, op, ratios);
    size_t square_after = pf_attr_bool(list->cx, op, "min_max_aspect_ratios_order") ? 0 : count - 1;
    for (size_t size = 0; size < least.len && !pf_check(list->cx); size++)
        for (size_t i = 0; i < count; i++) {
            add_shaped(list, least.at[size], ratios[i]);
            if (most.len && i == square_after)
                add_shaped(list, sqrt(least.at[size] * most.at[size]), 1);
        }
}

/* Places copies of one box on a square lattice, whose spacing is truncated to whole pixels. */
static void add_lattice(prior_list *list, float side, float ratio, int density)
{
    float step = list->grid ? truncf((list->grid->step[0] + list->grid->step[1]) / 2) : 0;
    float spacing = truncf(step / (float)density), first = (spacing - step) / 2;
    for (int row = 0; row < density; row++)
        for (int column = 0; column < density; column++)
            add_prior(list, side * sqrtf(ratio), side / sqrtf(ratio), first + (float)column * spacing,
                      first + (float)row * spacing);
}

static void list_dense_priors(prior_list *list, pf_op op)
{
    pf_floats sizes = pf_attr_floats(list->cx, op, "fixed_sizes");
    pf_floats ratios = pf_attr_floats(list->cx, op, "fixed_ratios");
    pf_ints densities = pf_attr_ints(list->cx, op, "densities");
    if (sizes.len != densities.len)
        pf_fail(list->cx, "it has %zu fixed_sizes and %zu densities", sizes.len, densities.len);
    for (size_t size = 0; size < sizes.len && !pf_check(list->cx); size++) {
        if (densities.at[size] < 1 || densities.at[size] > MOST_DENSITY)
            pf_fail(list->cx, "a density of %" PRId64 " is out of range", densities.at[size]);
        for (size_t i = 0; i < ratios.len && has_capacity(list) && !pf_check(list->cx); i++)
            add_lattice(list, (float)sizes.at[size], (float)ratios.at[i], (int)densities.at[size]);
    }
}

/* A box of the cell's area is rounded to whole pixels, and then scaled. Its corners are pixels' centres. */
static void list_anchors(prior_list *list, pf_op op)
{
    pf_floats sizes = pf_attr_floats(list->cx, op, "anchor_sizes"),
              stride = pf_attr_floats(list->cx, op, "stride");
    pf_floats ratios = pf_attr_floats(list->cx, op, "aspect_ratios");
    if (stride.len != 2) {
        pf_fail(list->cx, "stride has %zu elements, not 2", stride.len);
        return;
    }
    float across = (float)stride.at[0], down = (float)stride.at[1];
    float offset = (float)pf_attr_float(list->cx, op, "offset");
    for (size_t i = 0; i < ratios.len && has_capacity(list); i++) {
        float width = roundf(sqrtf(across * down / (float)ratios.at[i]));
        float height = roundf(width * (float)ratios.at[i]);
        for (size_t size = 0; size < sizes.len; size++)
            add_prior(list, (float)sizes.at[size] / across * width - 1,
                      (float)sizes.at[size] / down * height - 1, offset * (across - 1), offset * (down - 1));
    }
}

int64_t list_priors(pf_ctx *cx, pf_op op, const pfk_prior_grid *grid, pfk_prior *priors)
{
    prior_list list = {cx, grid, priors, 0};
    if (pf_op_is(cx, op, "prior_box"))
        list_ssd_priors(&list, op);
    else if (pf_op_is(cx, op, "density_prior_box"))
        list_dense_priors(&list, op);
    else
        list_anchors(&list, op);
    if (!list.count || !has_capacity(&list))
        pf_fail(cx, "a cell must have from 1 to %d boxes", MOST_PRIORS);
    return list.count;
}
