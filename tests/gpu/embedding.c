/* The mock driver's view of a program that embeds Passforge: its context, its driver, and its device memory.
 */
#include "gpu/on_device.h"
#include "gpu/stand_in/stand_in.h"

#include <pf_host.h>
#include <stdlib.h>

enum { COUNT = 40, BYTES = COUNT * sizeof(float) };

/* The start of DLPack's DLManagedTensor, as its specification gives it. */
struct DLManagedTensor {
    void *data;
    struct {
        int32_t type, id;
    } device;
    int32_t rank;
    struct {
        uint8_t code, bits;
        uint16_t lanes;
    } dtype;
    int64_t *shape, *strides;
    uint64_t byte_offset;
    void *manager;
    void (*deleter)(struct DLManagedTensor *self);
};

static pf_model *model;
static pf_runner *runner;
static float *pinned;

static void open_doubler(void)
{
    load_graph("%x: f32[5,8]\n%y = add(%x, %x)\n%y2 = tril(%x)");
    model = pf_model_load("graph.pfir", NULL);
    pf_model_prepare(model, &(pf_run_options){.device = device});
    runner = pf_runner_open(model);
    ck_assert_pstr_eq(pf_model_error(model), NULL);
}

static void close_doubler(void)
{
    pf_runner_close(runner);
    pf_model_close(model);
}

static cu_context current_context(void)
{
    cu_context current;
    cuCtxGetCurrent(&current);
    return current;
}

START_TEST(the_callers_context_stays_current)
{
    cu_context own = _i ? (cu_context)&own : NULL;
    if (own)
        cuCtxPushCurrent_v2(own);
    open_doubler();
    ck_assert_ptr_eq(current_context(), own);
    float x[COUNT] = {0};
    pf_tensor input = {pf_tensor_type(PF_F32, 2, (int64_t[]){5, 8}), x}, outputs[2];
    ck_assert_int_eq(pf_model_run(model, &input, 1, outputs, 2), PF_OK);
    input.type.dtype = PF_I32;
    ck_assert_int_eq(pf_model_run(model, &input, 1, outputs, 2), PF_FAILED);
    pf_model_release_memory(model);
    ck_assert_ptr_eq(current_context(), own);
    close_doubler();
    ck_assert_ptr_eq(current_context(), own);
}
END_TEST

/* 0, 1, 2 and so on, at an odd address. The upload is left on the legacy stream. */
static pf_tensor uploaded_ramp(void)
{
    cu_context primary;
    cu_address memory;
    cuDevicePrimaryCtxRetain(&primary, 0);
    cuCtxPushCurrent_v2(primary);
    ck_assert_int_eq(cuMemAlloc_v2(&memory, 2 * BYTES) | cuMemHostAlloc((void **)&pinned, BYTES, 0),
                     DRIVER_SUCCESS);
    for (int i = 0; i < COUNT; i++)
        pinned[i] = (float)i;
    cuMemcpyHtoDAsync_v2(memory + sizeof(float), pinned, BYTES, DRIVER_LEGACY_STREAM);
    pf_tensor ramp = {pf_tensor_type(PF_F32, 2, (int64_t[]){5, 8}), (float *)(uintptr_t)memory + 1};
    ramp.type.device = device;
    return ramp;
}

static float downloaded(const void *data, int i)
{
    ck_assert_int_eq(cuMemcpyDtoHAsync_v2(pinned, (uintptr_t)data, BYTES, DRIVER_LEGACY_STREAM),
                     DRIVER_SUCCESS);
    cuStreamSynchronize(DRIVER_LEGACY_STREAM);
    return pinned[i];
}

START_TEST(tensors_come_and_go_in_device_memory)
{
    open_doubler();
    pf_tensor input = uploaded_ramp(), outputs[2];
    pf_runner_run_on_device(runner, &input, 1, outputs, 2);
    ck_assert_pstr_eq(pf_runner_error(runner), NULL);
    ck_assert_str_eq(outputs[0].type.device, device);
    ck_assert_float_eq(downloaded(outputs[0].data, 39), 78);
    ck_assert_float_eq(downloaded(outputs[1].data, 9), 9); /* which the CPU made */
    ck_assert_float_eq(downloaded(outputs[1].data, 10), 0);

    struct DLManagedTensor *kept = pf_runner_export(runner, &outputs[0]);
    ck_assert(kept && kept->device.type == 2 && kept->rank == 2 && kept->dtype.code == 2 &&
              kept->dtype.bits == 32);
    ck_assert(kept->shape[0] == 5 && kept->shape[1] == 8 && kept->strides[0] == 8 && kept->strides[1] == 1);
    input.data = kept->data;
    ck_assert_int_eq(pf_runner_run_on_device(runner, &input, 1, outputs, 2), PF_OK);
    ck_assert_float_eq(downloaded(outputs[0].data, 39), 156);
    close_doubler();
    pf_dlpack_retain(kept);
    kept->deleter(kept);
    ck_assert_float_eq(downloaded(kept->data, 39), 78);
    kept->deleter(kept);
    ck_assert_int_ne(cuMemcpyDtoHAsync_v2(pinned, (uintptr_t)input.data, BYTES, DRIVER_LEGACY_STREAM),
                     DRIVER_SUCCESS);
}
END_TEST

static const char *refusal_of(pf_tensor input)
{
    pf_tensor outputs[2];
    ck_assert_int_eq(pf_runner_run_on_device(runner, &input, 1, outputs, 2), PF_FAILED);
    return pf_runner_error(runner);
}

START_TEST(misplaced_tensors_are_refused)
{
    open_doubler();
    pf_tensor input = uploaded_ramp(), outputs[2];
    ck_assert_int_eq(pf_runner_run_on_device(runner, &input, 1, outputs, 2), PF_OK);
    ASSERT_CONTAINS(refusal_of(outputs[0]), "input x: lies in an output of the last run");
    input.type.device = "stand_in:1";
    ASSERT_CONTAINS(refusal_of(input), "input x: is on stand_in:1, and the model runs on stand_in:0");
    pf_runner_close(runner);
    pf_model_prepare(model, NULL);
    runner = pf_runner_open(model);
    ASSERT_CONTAINS(refusal_of(input), "cpu takes and gives tensors only in the host's memory");
    ck_assert_ptr_null(pf_runner_export(runner, &input));
    close_doubler();
}
END_TEST

/* The emulated kernels say that they were built with CUDA 12.3, for sm_90. */
START_TEST(an_old_driver_is_refused_at_once)
{
    static const struct {
        const char *driver, *capability, *needed;
    } DRIVERS[] = {{"11080", "90",
                    "is for CUDA 11.8, and on the mock GPU these kernels need one for CUDA 12.0 or later"},
                   {"12000", "90", NULL},
                   {"12020", "100", "need one for CUDA 12.3 or later"},
                   {"12030", "100", NULL}};
    load_graph("%x: f32[5,8]\n%y = relu(%x)");
    setenv("STAND_IN_DRIVER_VERSION", DRIVERS[_i].driver, 1);
    setenv("STAND_IN_CAPABILITY", DRIVERS[_i].capability, 1);
    outcome ran = PASSFORGE("run", "graph.pfir", "--device", device);
    ASSERT_EXIT(ran, DRIVERS[_i].needed != NULL, DRIVERS[_i].needed ? DRIVERS[_i].needed : "");
}
END_TEST

void add_tests(TCase *tests)
{
    choose_device();
    tcase_add_loop_test(tests, the_callers_context_stays_current, 0, 2);
    tcase_add_test(tests, tensors_come_and_go_in_device_memory);
    tcase_add_test(tests, misplaced_tensors_are_refused);
    tcase_add_loop_test(tests, an_old_driver_is_refused_at_once, 0, 4);
}
