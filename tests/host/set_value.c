/* Thousands of seeded windows against a naive definition: as the kernels run them, and as the pass decomposes
 * them out. */
#include "support/support.h"

#include <stdlib.h>

enum { RANK = 6, MOST_ELEMENTS = 1 << 12, BATCHES = 8, WINDOWS_PER_BATCH = 400 };

static unsigned seed;

static int draw(int low, int high)
{
    return low + rand_r(&seed) % (high - low + 1);
}

typedef struct {
    int64_t at[2 * RANK];
    int len;
} list;

static void add(list *to, int64_t item)
{
    to->at[to->len++] = item;
}

static int64_t product_of(list sizes)
{
    return sizes.len ? sizes.at[--sizes.len] * product_of(sizes) : 1;
}

typedef struct {
    pf_dtype dtype;
    bool open_sizes, fed_bounds;
    list shape, axes, bounds[3], decrease_axes, none_axes, value_shape;
    list picked[RANK]; /* the indices that each axis takes, in order */
    bool broadcast[RANK];
} trial;

/* Python's range(*slice(start, end, step).indices(size)), found by walking. */
static list walk(int64_t size, int64_t start, int64_t end, int64_t step)
{
    list picked = {0};
    start += start < 0 ? size : 0;
    end += end < 0 ? size : 0;
    int64_t at = step > 0 ? start < 0 ? 0 : start : start >= size ? size - 1 : start;
    for (; at >= 0 && at < size && (step > 0 ? at < end : at > end); at += step)
        add(&picked, at);
    return picked;
}

static int64_t draw_bound(int64_t size)
{
    static const int64_t OPEN[] = {INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
    return draw(0, 3) ? draw(-(int)size - 2, (int)size + 2) : OPEN[draw(0, 3)];
}

static void draw_axis(trial *t, int axis)
{
    int64_t size = t->shape.at[axis], start = 0, end = size, step = 1;
    if (draw(0, 2)) {
        do {
            start = draw_bound(size), end = draw_bound(size);
            step = draw(0, 1) ? draw(1, 3) : -draw(1, 3);
        } while (!walk(size, start, end, step).len && draw(0, 15));
        add(&t->axes, axis);
        add(&t->bounds[0], start), add(&t->bounds[1], end), add(&t->bounds[2], step);
    }
    t->picked[axis] = walk(size, start, end, step);
}

static trial draw_trial(void)
{
    static const pf_dtype DTYPES[] = {PF_BOOL, PF_I8,  PF_U8,   PF_I16, PF_I32,
                                      PF_I64,  PF_F16, PF_BF16, PF_F32, PF_F64};
    trial t = {DTYPES[draw(0, PF_COUNT(DTYPES) - 1)], !draw(0, 2), !draw(0, 2)};
    for (int rank = draw(1, RANK); t.shape.len < rank;)
        add(&t.shape, draw(1, rank > 3 ? 3 : 7));
    bool begun = false; /* the value may leave out any number of leading axes */
    for (int axis = 0; axis < t.shape.len; axis++) {
        draw_axis(&t, axis);
        begun |= !draw(0, 1);
        if (!draw(0, 5) && t.none_axes.len < 3) {
            add(&t.none_axes, axis);
            t.value_shape.at[t.value_shape.len] = 1;
            t.value_shape.len += begun;
        }
        bool dropped = t.picked[axis].len == 1 && draw(0, 1);
        t.broadcast[axis] = dropped || !begun || !draw(0, 3);
        if (dropped)
            add(&t.decrease_axes, axis);
        else if (begun)
            add(&t.value_shape, t.broadcast[axis] ? 1 : t.picked[axis].len);
    }
    return t;
}

static pf_tensor draw_tensor(pf_dtype dtype, list shape)
{
    pf_tensor tensor = {pf_tensor_type(dtype, shape.len, shape.at),
                        pf_alloc(host, (size_t)product_of(shape), 8)};
    for (size_t i = 0; i < (size_t)product_of(shape); i++)
        pf_put_int(host, &tensor, i, draw(0, dtype == PF_BOOL ? 1 : 100));
    return tensor;
}

typedef struct {
    double out[MOST_ELEMENTS], x_grad[MOST_ELEMENTS], value_grad[MOST_ELEMENTS];
} answer;

/* x serves as the gradient of the result too. */
static void visit(const trial *t, const pf_tensor *inputs, answer *naive, int axis, size_t in_x,
                  size_t in_value)
{
    if (axis == t->shape.len) {
        naive->out[in_x] = pf_get_float(host, &inputs[1], in_value);
        naive->x_grad[in_x] = 0;
        naive->value_grad[in_value] += pf_get_float(host, &inputs[0], in_x);
        return;
    }
    const list *picked = &t->picked[axis];
    for (int i = 0; i < picked->len; i++)
        visit(t, inputs, naive, axis + 1, in_x * (size_t)t->shape.at[axis] + (size_t)picked->at[i],
              t->broadcast[axis] ? in_value : in_value * (size_t)picked->len + (size_t)i);
}

static pf_value add_input(const char *name, pf_type type, bool open)
{
    pf_attr attr = pf_string_attr("name", name);
    pf_value input = pf_result(host, pf_create(host, "input", NULL, 0, &attr, 1, 1), 0);
    pf_set_type(host, input, open ? pf_tensor_type(type.dtype, type.rank, NULL) : type);
    return input;
}

static void add_outputs(pf_op op)
{
    pf_infer(host, op);
    for (size_t i = 0; i < pf_result_count(host, op); i++) {
        pf_attr name = pf_string_attr("name", text_of("%s%zu", pf_op_name(host, op), i));
        pf_create(host, "output", (pf_value[]){pf_result(host, op, i)}, 1, &name, 1, 0);
    }
}

/* Sums of up to 729 numbers below 100 are exact in these. */
static bool has_gradient(const trial *t)
{
    return pf_dtype_size(t->dtype) >= 4;
}

static pf_graph build_graph(const trial *t, const pf_tensor *inputs)
{
    static const char *const NAMES[] = {"x", "value", "starts", "ends", "steps"};
    pf_graph graph = load_text("");
    pf_value operands[PF_COUNT(NAMES)];
    pf_insert_at_end(host, pf_body(host));
    for (size_t i = 0; i < PF_COUNT(NAMES); i++)
        operands[i] = i < 2 || t->fed_bounds ? add_input(NAMES[i], inputs[i].type, i < 2 && t->open_sizes)
                                             : pf_constant(host, inputs[i].type, inputs[i].data);
    pf_attr attrs[] = {pf_ints_attr("axes", t->axes.at, (size_t)t->axes.len),
                       pf_ints_attr("decrease_axes", t->decrease_axes.at, (size_t)t->decrease_axes.len),
                       pf_ints_attr("none_axes", t->none_axes.at, (size_t)t->none_axes.len)};
    add_outputs(pf_create(host, "set_value", operands, 5, attrs, 3, 1));
    if (has_gradient(t))
        add_outputs(pf_create(host, "set_value_grad",
                              (pf_value[]){operands[1], operands[0], operands[2], operands[3], operands[4]},
                              5, attrs, 3, 2));
    return graph;
}

static void assert_holds(pf_tensor actual, const pf_tensor *like, const double *expected)
{
    const char *type = pf_type_text(host, actual.type);
    if (strcmp(type, pf_type_text(host, like->type)) != 0)
        ck_abort_msg("a result is %s in\n%.3000s", type, graph_text());
    for (size_t i = 0; i < (size_t)pf_element_count(&like->type); i++)
        if (pf_get_float(host, &actual, i) != expected[i])
            ck_abort_msg("element %zu of %s is %g, not %g, in\n%.3000s", i, type,
                         pf_get_float(host, &actual, i), expected[i], graph_text());
}

static void assert_runs_as(const trial *t, const pf_tensor *inputs, const answer *naive)
{
    pf_tensor outputs[3];
    pf_session session = pf_session_open(host, &(pf_run_options){.threads = 1, .reference = true});
    pf_session_run(host, session, inputs, t->fed_bounds ? 5 : 2, outputs, has_gradient(t) ? 3 : 1);
    ASSERT_NO_ERROR();
    assert_holds(outputs[0], &inputs[0], naive->out);
    if (has_gradient(t)) {
        assert_holds(outputs[1], &inputs[0], naive->x_grad);
        assert_holds(outputs[2], &inputs[1], naive->value_grad);
    }
    pf_session_close(host, session);
}

static void run_trial(trial t)
{
    static answer naive;
    pf_tensor inputs[5] = {draw_tensor(t.dtype, t.shape), draw_tensor(t.dtype, t.value_shape)};
    for (size_t i = 0; i < 3; i++)
        inputs[2 + i] = (pf_tensor){pf_tensor_type(PF_I64, 1, &(int64_t){t.axes.len}), t.bounds[i].at};
    memset(&naive, 0, sizeof naive);
    for (size_t i = 0; i < (size_t)product_of(t.shape); i++)
        naive.out[i] = naive.x_grad[i] = pf_get_float(host, &inputs[0], i);
    visit(&t, inputs, &naive, 0, 0, 0);

    pf_graph graph = build_graph(&t, inputs);
    assert_runs_as(&t, inputs, &naive);
    pf_run_pipeline(host, "lower.json");
    ASSERT_NO_ERROR();
    PF_EACH_OP(host, op, pf_body(host))
        ck_assert_ptr_null(strstr(pf_op_name(host, op), "set_value"));
    assert_runs_as(&t, inputs, &naive);
    pf_close(host, graph);
}

START_TEST(random_windows_match_the_naive_definition)
{
    seed = (unsigned)_i;
    write_text("lower.json", "{\"pipeline\": 1, \"steps\": [{\"pass\": \"set_value\"}]}");
    for (int i = 0; i < WINDOWS_PER_BATCH; i++)
        run_trial(draw_trial());
}
END_TEST

static const struct {
    const char *op, *message;
} FAULTS[] = {
    {"set_value(%x, %v, %zero, %two, %zero) {axes = [0]}", "its step on axis 0 is 0"},
    {"set_value(%x, %v, %zero, %two, %one) {axes = [2]}", "axis 2 is out of range for rank 2"},
    {"set_value(%x, %v, %zero, %two, %one) {axes = [1]}", "a value of type f32[3] does not fit its window"},
    {"set_value(%x, %v, %zero, %two, %one) {axes = [0, 1]}", "the numbers of its bounds and its axes"},
    {"set_value(%x, %v, %pair, %pair, %pair) {axes = [0, -2]}", "it names axis 0 twice"},
    {"set_value(%x, %v, %zero, %two, %one) {axes = [0], bounds = \"numpy\"}", "not python or paddle2"},
};

START_TEST(a_window_that_cannot_be_is_refused)
{
    write_text(
        "bad.pfir",
        text_of(
            "pfir 1\n%%x = input {name = \"x\"} : f32[4,3]\n%%v = input {name = \"v\"} : f32[3]\n"
            "%%zero = constant [0] : i64[1]\n%%one = constant [1] : i64[1]\n%%two = constant [2] : i64[1]\n"
            "%%pair = constant [1, 1] : i64[2]\n%%y = %s\noutput(%%y) {name = \"y\"}\n",
            FAULTS[_i].op));
    ASSERT_EXIT(PASSFORGE("run", "bad.pfir"), 1, FAULTS[_i].message);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, random_windows_match_the_naive_definition, 0, BATCHES);
    tcase_add_loop_test(tests, a_window_that_cannot_be_is_refused, 0, PF_COUNT(FAULTS));
}
