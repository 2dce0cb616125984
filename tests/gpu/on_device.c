/* Seeded graphs and inputs, and the comparison with the reference kernels. */
#include "gpu/on_device.h"

#include "tuned/random_graph.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>

enum { SKIPPED = 77, MOST_PORTS = 24 };

const char *device;

bool is_stand_in(void)
{
    return device && strcmp(device, "stand_in") == 0;
}

void time_kernels(const char *cache)
{
    setenv("PASSFORGE_CUDA_TUNE", cache ? "1" : "0", 1);
    setenv("PASSFORGE_CACHE", cache ? cache : "", 1);
}

void choose_device(void)
{
    device = getenv("PASSFORGE_TEST_DEVICE") ? getenv("PASSFORGE_TEST_DEVICE") : "stand_in";
    if (is_stand_in()) {
        setenv("PASSFORGE_PLUGIN_PATH", STAND_IN_FOLDER, 1);
    } else if (!dlopen("libcuda.so.1", RTLD_LAZY)) {
        puts("There is no NVIDIA driver.");
        exit(SKIPPED);
    }
}

static void fill_with_noise(const pf_tensor *tensor)
{
    bool real = pf_is_float(tensor->type.dtype);
    for (size_t i = 0; i < (size_t)pf_element_count(&tensor->type); i++)
        pf_put_float(host, tensor, i,
                     real ? random_number()
                          : (double)random_between(0, tensor->type.dtype == PF_BOOL ? 1 : 3));
}

static void make_weight(pf_op input)
{
    pf_value old = pf_result(host, input, 0);
    pf_tensor tensor = {pf_type_of(host, old)};
    pf_insert_before(host, input);
    pf_value weight = pf_new_constant(host, &tensor, true);
    fill_with_noise(&tensor);
    pf_replace(host, input, &weight, 1);
}

void load_graph(const char *text)
{
    const char *body = "", *outputs = "";
    for (size_t length; *text; text += length + (text[length] != 0)) {
        length = strcspn(text, "\n");
        int name = (int)strcspn(text, " :,\n");
        if (text[0] == '%' && text[name] == ':')
            body = text_of("%s%.*s = input {name = \"%.*s\"} %.*s\n", body, name, text, name - 1, text + 1,
                           (int)length - name, text + name);
        else
            body = text_of("%s%.*s\n", body, (int)length, text);
        for (const char *at = text; text[0] == '%' && at < text + strcspn(text, "=\n"); at++)
            if (at[0] == '%' && at[1] == 'y')
                outputs = text_of("%soutput(%.*s) {name = \"%.*s\"}\n", outputs, (int)strcspn(at, " ,"), at,
                                  (int)strcspn(at, " ,") - 1, at + 1);
    }
    load_text(text_of("%s%s", body, outputs));
    seed_random(1);
    for (pf_op op = pf_first_op(host, pf_body(host)), next; op.id; op = next) {
        next = pf_next_op(host, op);
        if (pf_op_is(host, op, "input") && pf_attr_string(host, op, "name")[0] == 'w')
            make_weight(op);
    }
    pf_save(host, "graph.pfir");
    ASSERT_NO_ERROR();
}

json_t *explained(const char *flag, const char *other_flag)
{
    return json_printed(PASSFORGE("bench", "graph.pfir", "--device", device, "--repeat", "1", "--explain",
                                  "--json", flag, other_flag));
}

const char *places_of(const json_t *explanation, const char *op)
{
    const json_t *placement = json_object_get(explanation, "placement");
    const char *places = "", *name = op[0] == '.' ? text_of("%s%s", device, op) : op;
    for (size_t i = 0; i < json_array_size(placement); i++) {
        const json_t *entry = json_array_get(placement, i);
        const char *place = json_string_value(json_object_get(entry, "device"));
        if (strcmp(json_string_value(json_object_get(entry, "op")), name) == 0)
            places =
                text_of("%s%s%s", places, *places ? " " : "", strcmp(place, device) == 0 ? "device" : place);
    }
    return places;
}

json_int_t traffic_of(const json_t *explanation, const char *key)
{
    const json_t *count = json_object_get(json_object_get(explanation, "traffic"), key);
    ck_assert_ptr_nonnull(count);
    return json_integer_value(count);
}

/* The bounds within which the project agrees with Paddle. */
static void assert_close(const char *name, const pf_tensor *actual, const pf_tensor *expected,
                         double float_share)
{
    ck_assert_str_eq(pf_type_text(host, actual->type), pf_type_text(host, expected->type));
    pf_dtype dtype = expected->type.dtype;
    size_t count = (size_t)pf_element_count(&expected->type);
    double largest = 0, share = dtype == PF_F32   ? float_share
                                : dtype == PF_F64 ? 1e-10
                                : dtype == PF_F16 ? 2e-3
                                                  : 0;
    for (size_t i = 0; i < count; i++)
        largest = isfinite(pf_get_float(host, expected, i))
                      ? fmax(largest, fabs(pf_get_float(host, expected, i)))
                      : largest;
    for (size_t i = 0; i < count; i++) {
        double got = pf_get_float(host, actual, i), want = pf_get_float(host, expected, i);
        if (got != want && !(isnan(got) && isnan(want)) && !(fabs(got - want) <= share * largest))
            ck_abort_msg("element %zu of %s is %.9g, not %.9g", i, name, got, want);
    }
}

void assert_agrees_with_reference(int runs)
{
    assert_agrees_at_precision("f32", runs);
}

void assert_agrees_at_precision(const char *precision, int runs)
{
    /* For the lower two, 16 roundings to their 11 or 8 bits, since an activation may shrink the largest
     * result. */
    double share = strcmp(precision, "fp16") == 0 ? 0x1p-7 : strcmp(precision, "bf16") == 0 ? 0x1p-4 : 1e-4;
    const char *option = text_of("precision=%s", precision);
    pf_tensor inputs[MOST_PORTS], expected[MOST_PORTS], actual[MOST_PORTS];
    const char *names[MOST_PORTS];
    size_t input_count = 0, output_count = 0;
    PF_EACH_OP(host, op, pf_body(host)) {
        ck_assert(input_count < MOST_PORTS && output_count < MOST_PORTS);
        if (pf_op_is(host, op, "output"))
            names[output_count++] = pf_attr_string(host, op, "name");
        if (!pf_op_is(host, op, "input"))
            continue;
        pf_type type = pf_type_of(host, pf_result(host, op, 0));
        inputs[input_count++] = (pf_tensor){type, pf_alloc(host, pf_byte_count(&type) + 1, 1)};
    }
    ck_assert_uint_gt(output_count, 0);
    pf_session reference = pf_session_open(host, &(pf_run_options){.reference = true, .threads = 1});
    pf_session tested = pf_session_open(
        host, &(pf_run_options){.device = device, .threads = 1, .device_options = {&option, 1}});
    for (int run = 0; run < runs; run++) {
        for (size_t i = 0; i < input_count; i++)
            fill_with_noise(&inputs[i]);
        pf_session_run(host, reference, inputs, input_count, expected, output_count);
        pf_session_run(host, tested, inputs, input_count, actual, output_count);
        ASSERT_NO_ERROR();
        for (size_t i = 0; i < output_count; i++)
            assert_close(names[i], &actual[i], &expected[i], share);
    }
    pf_session_close(host, reference);
    pf_session_close(host, tested);
}
