/* The mock GPU catches the mistakes that it is there to catch. */
#include "gpu/stand_in/stand_in.h"
#include "support/support.h"

#include <signal.h>

enum { SIZE = 64 };

static cu_stream stream;
static cu_address on_device;
static char *pinned;

static void open_stand_in(void)
{
    cu_context primary;
    cuDevicePrimaryCtxRetain(&primary, 0);
    cuCtxPushCurrent_v2(primary);
    ck_assert_int_eq(cuStreamCreate(&stream, 0) | cuMemAlloc_v2(&on_device, SIZE) |
                         cuMemHostAlloc((void **)&pinned, SIZE, 0),
                     0);
    memset(pinned, 7, SIZE);
}

static const char *reason_for(cu_result result)
{
    const char *reason = NULL;
    ck_assert_int_ne(result, DRIVER_SUCCESS);
    cuGetErrorString(result, &reason);
    return reason;
}

START_TEST(host_pointers_are_refused)
{
    char ordinary[SIZE] = {0};
    ASSERT_CONTAINS(reason_for(cuMemcpyDtoDAsync_v2(on_device, (uintptr_t)ordinary, SIZE, stream)),
                    "host pointer");
    ASSERT_CONTAINS(reason_for(cuMemcpyDtoDAsync_v2(on_device, (uintptr_t)pinned, SIZE, stream)),
                    "host pointer");
    ASSERT_CONTAINS(reason_for(cuMemcpyHtoDAsync_v2(on_device, ordinary, SIZE, stream)),
                    "needs pinned memory");
    ASSERT_CONTAINS(reason_for(cuMemcpyHtoDAsync_v2(on_device + 1, pinned, SIZE, stream)), "overruns");
}
END_TEST

START_TEST(freed_memory_is_refused)
{
    cuMemFree_v2(on_device);
    ASSERT_CONTAINS(reason_for(cuMemcpyDtoHAsync_v2(pinned, on_device, SIZE, stream)), "after it was freed");
}
END_TEST

START_TEST(work_needs_the_context)
{
    cuCtxPopCurrent_v2(&(cu_context){0});
    ASSERT_CONTAINS(reason_for(cuMemcpyDtoHAsync_v2(pinned, on_device, SIZE, stream)),
                    "invalid device context");
}
END_TEST

START_TEST(copies_need_a_wait)
{
    cuMemcpyHtoDAsync_v2(on_device, pinned, 1, stream);
    cuMemcpyDtoHAsync_v2(pinned + 1, on_device, 1, stream);
    ck_assert_int_ne(pinned[1], 7);
    ck_assert_int_eq(cuStreamSynchronize(stream), DRIVER_SUCCESS);
    ck_assert_int_eq(pinned[1], 7);
    cuMemcpyHtoDAsync_v2(on_device, pinned, 1, stream);
    pinned[0] = 8;
    ASSERT_CONTAINS(reason_for(cuStreamSynchronize(stream)), "changed before it was read");
}
END_TEST

START_TEST(freeing_needs_a_wait)
{
    cuMemcpyHtoDAsync_v2(on_device, pinned, 1, stream);
    cuMemFree_v2(on_device);
}
END_TEST

START_TEST(the_processor_cannot_touch_device_memory)
{
    signal(SIGSEGV, SIG_DFL); /* rather than AddressSanitizer's handler */
    *(volatile char *)(uintptr_t)on_device = 1;
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_stand_in, NULL);
    tcase_add_test(tests, host_pointers_are_refused);
    tcase_add_test(tests, freed_memory_is_refused);
    tcase_add_test(tests, work_needs_the_context);
    tcase_add_test(tests, copies_need_a_wait);
    tcase_add_test_raise_signal(tests, freeing_needs_a_wait, SIGABRT);
    tcase_add_test_raise_signal(tests, the_processor_cannot_touch_device_memory, SIGSEGV);
}
