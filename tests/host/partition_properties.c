/* The pass `partition` on seeded random graphs. The mock device declines the ops whose results are named
 * cpu*. */
#include "support/support.h"

#include <stdio.h>
#include <stdlib.h>

enum { GRAPHS_PER_TEST = 25, MOST_VALUES = 4096, WIDTH = 4 };

typedef struct {
    FILE *out;
    unsigned seed;
    int percent_declined, ops_made;
    bool with_effects;
    const char *in_scope[MOST_VALUES];
    int count;
} generator;

static int draw(generator *g, int limit)
{
    return rand_r(&g->seed) % limit;
}

/* Recent values are the likeliest, which makes long paths. */
static const char *pick(generator *g)
{
    return g->in_scope[g->count - 1 - draw(g, draw(g, 2) || g->count < 4 ? g->count : 4)];
}

static void write_ops(generator *g, int count, int depth);

static void write_block(generator *g, const char *argument, const char *condition, int depth)
{
    int outer_count = g->count;
    fprintf(g->out, argument ? " block(%s) {\n" : " block {\n", argument);
    if (argument)
        g->in_scope[g->count++] = argument;
    write_ops(g, 1 + draw(g, 6), depth + 1);
    fprintf(g->out, "yield(%s%s)\n}", condition, pick(g));
    g->count = outer_count;
}

static void write_ops(generator *g, int count, int depth)
{
    static const char *const BINARY[] = {"add", "subtract", "maximum"};
    while (count--) {
        int kind = draw(g, 20);
        bool nests = kind < 2 && depth < 2, effect = kind == 2 && g->with_effects;
        bool declined = nests || effect || draw(g, 100) < g->percent_declined;
        const char *name = text_of("%%%s%d", declined ? "cpu" : "v", g->ops_made++), *a = pick(g),
                   *b = pick(g);
        fprintf(g->out, "%s = ", name);
        if (nests && kind == 0) {
            fprintf(g->out, "if(%s)", draw(g, 2) ? "%yes" : "%no");
            write_block(g, NULL, "", depth);
            write_block(g, NULL, "", depth);
        } else if (nests) {
            fprintf(g->out, "while(%%yes, %s)", a);
            write_block(g, text_of("%s_carried", name), "%no, ", depth);
        } else if (effect) {
            fprintf(g->out, "mystery(%s) : f32[%d]", a, WIDTH);
        } else {
            fprintf(g->out, kind < 10 ? "tanh(%2$s)%1$.0s" : "%s(%s, %s)", BINARY[kind % 3], a, b);
        }
        fprintf(g->out, "\n");
        g->in_scope[g->count++] = name;
    }
}

/* Every value of the outermost block may be an output, and two constants are shared by all blocks. */
static void load_random_graph(unsigned seed, bool with_effects)
{
    generator g = {fopen("random.pfir", "w"), seed, .with_effects = with_effects, {"%x", "%w", "%k"}, 3};
    g.percent_declined = draw(&g, 60);
    fprintf(g.out, "pfir 1\n%%x = input {name = \"x\"} : f32[4]\n%%yes = input {name = \"yes\"} : bool[1]\n"
                   "%%no = input {name = \"no\"} : bool[1]\n%%w = weight [0.5, -1.0, 2.0, 0.25] : f32[4]\n"
                   "%%k = constant [1.0, 2.0, -3.0, 4.0] : f32[4]\n");
    write_ops(&g, 1 + draw(&g, 40), 0);
    for (int i = 0; i < 3; i++)
        fprintf(g.out, "output(%s) {name = \"y%d\"}\n", i ? pick(&g) : g.in_scope[g.count - 1], i);
    fclose(g.out);
    pf_load(host, "random.pfir", NULL);
    write_text("clean.json", "{\"pipeline\": 1, \"steps\": [\"dead_code\"]}");
    pf_run_pipeline(host, "clean.json");
    ASSERT_NO_ERROR();
}

static void partition(void)
{
    write_text("partition.json", "{\"pipeline\": 1, \"steps\": [{\"pass\": \"partition\", \"options\": "
                                 "{\"device\": \"accelerator\"}}]}");
    pf_run_pipeline(host, "partition.json");
    ASSERT_NO_ERROR();
}

static bool is_supported(pf_op op)
{
    return pf_result_count(host, op) && !pf_is_region(host, op) &&
           pf_name(host, pf_result(host, op, 0))[0] == 'v';
}

static bool has_effects(pf_op op)
{
    for (pf_op inner = op; inner.id; inner = pf_next_op_within(host, inner, op))
        if (pf_op_is(host, inner, "mystery"))
            return true;
    return false;
}

/* Whether `op` reads a result of `earlier`, or must follow it because both have effects. */
static bool depends_on(pf_op op, pf_op earlier)
{
    for (pf_op inner = op; inner.id; inner = pf_next_op_within(host, inner, op))
        for (size_t i = 0; i < pf_operand_count(host, inner); i++)
            if (pf_producer(host, pf_operand(host, inner, i)).id == earlier.id)
                return true;
    return has_effects(op) && has_effects(earlier);
}

/* With each region as one op the graph is acyclic, so regions are convex. */
static void assert_convex(pf_op region)
{
    for (pf_op later = pf_next_op(host, region); later.id; later = pf_next_op(host, later))
        ck_assert(!depends_on(region, later));
}

/* A path through another op leads to every later region, so a merge with it would make a cycle. */
static void assert_maximal(pf_op region)
{
    pf_op reached[MOST_VALUES];
    size_t count = 0;
    for (pf_op later = pf_next_op(host, region); later.id; later = pf_next_op(host, later)) {
        bool indirect = false;
        for (size_t i = 0; i < count; i++)
            indirect |= depends_on(later, reached[i]);
        ck_assert(indirect || !pf_is_region(host, later));
        if (indirect || depends_on(later, region))
            reached[count++] = later;
    }
}

static const char *order_of_effects(void)
{
    const char *order = "";
    PF_EACH_OP_DEEP(host, op, pf_root(host))
        if (pf_op_is(host, op, "mystery") || pf_op_is(host, op, "input") || pf_op_is(host, op, "output"))
            order = pf_op_is(host, op, "output") ? text_of("%s %s", order, pf_attr_string(host, op, "name"))
                                                 : text_of("%s %s", order, pf_describe(host, op));
    return order;
}

START_TEST(regions_are_convex_maximal_and_deterministic)
{
    size_t regions = 0;
    for (unsigned seed = _i * GRAPHS_PER_TEST; seed < (_i + 1U) * GRAPHS_PER_TEST; seed++) {
        load_random_graph(seed, true);
        const char *effects = order_of_effects();
        partition();
        ck_assert_str_eq(order_of_effects(), effects);
        PF_EACH_OP_DEEP(host, op, pf_root(host)) {
            ck_assert_msg(!is_supported(op), "seed %u leaves %s out", seed, pf_describe(host, op));
            if (!pf_is_region(host, op))
                continue;
            regions++;
            assert_convex(op);
            assert_maximal(op);
            PF_EACH_OP(host, inner, pf_block_at(host, op, 0))
                ck_assert(is_supported(inner) || pf_op_is(host, inner, "constant") ||
                          pf_op_is(host, inner, "yield"));
            for (size_t i = 0; i < pf_operand_count(host, op); i++)
                ck_assert(!pf_op_is(host, pf_producer(host, pf_operand(host, op, i)), "constant"));
        }
        const char *first = graph_text();
        load_random_graph(seed, true);
        partition();
        ck_assert_str_eq(graph_text(), first);
    }
    ck_assert_uint_gt(regions, GRAPHS_PER_TEST);
}
END_TEST

static void run(const pf_run_options *options, pf_tensor *outputs)
{
    static float x[WIDTH] = {0.3F, -1.5F, 2, 0.01F};
    static bool yes = true, no = false;
    pf_type flag = pf_tensor_type(PF_BOOL, 1, (int64_t[]){1});
    pf_tensor inputs[] = {{pf_tensor_type(PF_F32, 1, (int64_t[]){WIDTH}), x}, {flag, &yes}, {flag, &no}};
    pf_session_run(host, pf_session_open(host, options), inputs, PF_COUNT(inputs), outputs, 3);
    ASSERT_NO_ERROR();
}

START_TEST(regions_compute_the_same_numbers)
{
    for (unsigned seed = _i * GRAPHS_PER_TEST; seed < (_i + 1U) * GRAPHS_PER_TEST; seed++) {
        pf_tensor expected[3], on_device[3], stored[3];
        load_random_graph(1000 + seed, false);
        run(&(pf_run_options){.threads = 1, .reference = true}, expected);
        run(&(pf_run_options){.threads = 1, .device = "accelerator", .pipeline = "clean.json"}, on_device);
        partition();
        run(&(pf_run_options){.threads = 1, .reference = true}, stored);
        for (int i = 0; i < 3; i++) {
            assert_floats(stored[i], expected[i].data, WIDTH);
            for (int k = 0; k < WIDTH; k++) /* the CPU's tuned tanh rounds differently */
                ck_assert_float_eq_tol(((float *)on_device[i].data)[k], ((float *)expected[i].data)[k], 1e-4);
        }
    }
}
END_TEST

/* A quadratic pass would exceed the suite's time limit. */
START_TEST(a_hundred_thousand_ops_are_partitioned)
{
    enum { OPS = 100000 };
    int period = _i ? 2 : OPS + 1;
    load_text("%x = input {name = \"x\"} : f32[4] %k = constant [1.0] : f32[1]");
    pf_value x = pf_result(host, pf_first_op(host, pf_body(host)), 0), last = x;
    pf_value k = pf_result(host, pf_last_op(host, pf_body(host)), 0);
    pf_insert_at_end(host, pf_body(host));
    for (int i = 1; i <= OPS; i++) {
        last = pf_build(host, "add", (pf_value[]){last, i % 3 ? x : k}, 2, NULL, 0);
        pf_set_name(host, last, i % period ? "v" : "cpu");
    }
    pf_create(host, "output", &last, 1, (pf_attr[]){pf_string_attr("name", "y")}, 1, 0);
    partition();
    int regions = 0;
    PF_EACH_OP(host, op, pf_body(host))
        regions += pf_is_region(host, op);
    ck_assert_int_eq(regions, _i ? OPS / 2 : 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, regions_are_convex_maximal_and_deterministic, 0, 4);
    tcase_add_loop_test(tests, regions_compute_the_same_numbers, 0, 4);
    tcase_add_loop_test(tests, a_hundred_thousand_ops_are_partitioned, 0, 2);
}
