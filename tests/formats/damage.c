/* Seeded damage to real graphs. Each damaged file is refused with a message that names it, or else is a graph
 * that can be cleaned, written and read again. Nothing may crash, which the sanitizers sharpen. */
#include "support/support.h"

#include <ctype.h>
#include <stdlib.h>

static const char *const FOLDERS[] = {
    EXAMPLE,
    CASES "/array_collect_legacy",
    CASES "/if_without_else_legacy",
    CASES "/nested_while_legacy",
    CASES "/array_collect_pir",
    CASES "/conv_norm_reshape_pir",
    CASES "/copy_then_mutated_pir",
    CASES "/if_without_else_pir",
    CASES "/nested_while_pir",
};

/* Half the changes swap a digit for a digit or a small number for another, so that the file still parses. */
static void damage(char *bytes, size_t size, unsigned *seed)
{
    size_t at = (size_t)rand_r(seed) % size;
    if (rand_r(seed) % 2) {
        bytes[at] = (char)(rand_r(seed) % 2 ? rand_r(seed) : bytes[(size_t)rand_r(seed) % size]);
        return;
    }
    while (at + 1 < size && !isdigit((unsigned char)bytes[at]) && (unsigned char)bytes[at] > 8)
        at++;
    bytes[at] = (char)(isdigit((unsigned char)bytes[at]) ? '0' + rand_r(seed) % 10 : rand_r(seed) % 9);
}

static bool has_loop(void)
{
    PF_EACH_OP_DEEP(host, op, pf_root(host))
        if (pf_op_is(host, op, "while"))
            return true;
    return false;
}

/* A damaged loop need not end, so it is not run. */
static void run_on_zeros(void)
{
    enum { MOST_PORTS = 8, OPEN_SIZE = 4, MOST_BYTES = 1 << 16 };
    pf_tensor inputs[MOST_PORTS], outputs[MOST_PORTS];
    size_t input_count = 0, output_count = 0;
    PF_EACH_OP(host, op, pf_body(host)) {
        output_count += pf_op_is(host, op, "output") && output_count < MOST_PORTS;
        if (!pf_op_is(host, op, "input") || input_count == MOST_PORTS)
            continue;
        pf_type type = pf_type_of(host, pf_result(host, op, 0));
        for (int axis = 0; axis < type.rank; axis++)
            type.dims[axis] = type.dims[axis] < 0 ? OPEN_SIZE : type.dims[axis];
        inputs[input_count++] =
            (pf_tensor){type, pf_byte_count(&type) < MOST_BYTES ? pf_alloc(host, MOST_BYTES, 1) : NULL};
    }
    pf_session session = pf_session_open(host, &(pf_run_options){.threads = 1});
    if (session.id && !has_loop())
        pf_session_run(host, session, inputs, input_count, outputs, output_count);
    pf_session_close(host, session);
    pf_host_reset(host);
}

/* Returns whether the graph was accepted. */
static bool exercise(const char *path, const char *out, unsigned round)
{
    pf_graph graph = pf_load(host, path, NULL);
    if (!graph.id)
        ASSERT_CONTAINS(pf_host_error(host), path);
    if (graph.id) {
        run_on_zeros();
        pf_set_attr(host, pf_root(host), pf_bool_attr("edited", true));
        if (round % 2)
            pf_run_pipeline(host, "default");
        if (pf_save(host, out) == PF_OK) {
            pf_close(host, pf_load(host, out, NULL));
            ck_assert_msg(!pf_host_error(host), "round %u: %s", round, pf_host_error(host));
        }
    }
    pf_host_reset(host);
    pf_close(host, graph);
    return graph.id != 0;
}

START_TEST(damaged_graphs_are_refused_or_handled)
{
    const char *rounds = getenv("DAMAGE_ROUNDS"), *folder = FOLDERS[_i / 2];
    const char *extension = _i % 2 ? ".pfir" : strstr(folder, "_pir") ? ".json" : ".pdmodel";
    const char *path = text_of("model%s", extension),
               *out = strstr(folder, "_pir") ? "out.json" : "out.pdmodel";
    ASSERT_DONE(PASSFORGE("opt", folder, "-o", path, "--passes", ""));
    pf_bytes sound = read_bytes(path);
    char *bytes = (char *)read_text(path);
    unsigned seed = (unsigned)_i, accepted = 0, total = rounds ? (unsigned)strtoul(rounds, NULL, 10) : 200;
    for (unsigned round = 0; round < total; round++) {
        memcpy(bytes, sound.at, sound.len);
        for (unsigned changes = 1 + round % 3; changes; changes--)
            damage(bytes, sound.len, &seed);
        write_bytes(path, bytes, sound.len);
        accepted += exercise(path, out, round);
    }
    ck_assert(accepted > 0 && accepted < total);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, damaged_graphs_are_refused_or_handled, 0, 2 * PF_COUNT(FOLDERS));
}
