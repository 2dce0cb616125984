/* What the mock GPU says of itself. */
#include "stand_in.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_CONTEXTS = 16 };

static const char *last_refusal;
static _Thread_local cu_context contexts[MOST_CONTEXTS]; /* a stack, above a first entry of NULL */
static _Thread_local size_t current_context;

static int number_in(const char *variable, int otherwise)
{
    const char *given = getenv(variable);
    return given ? (int)strtol(given, NULL, 10) : otherwise;
}

int stand_in_capability(void)
{
    return number_in("STAND_IN_CAPABILITY", 90);
}

cu_result refuse(const char *reason)
{
    last_refusal = reason;
    return reason ? REFUSED : DRIVER_SUCCESS;
}

bool is_asked_for(const char *variable, size_t number)
{
    const char *given = getenv(variable);
    return given && strtoull(given, NULL, 10) == number;
}

cu_result cuGetErrorString(cu_result error, const char **text)
{
    *text = error == REFUSED ? last_refusal : "out of memory";
    return DRIVER_SUCCESS;
}

cu_result cuInit(unsigned flags)
{
    return refuse(flags ? "the flags must be 0" : NULL);
}

cu_result cuDriverGetVersion(int *version)
{
    *version = number_in("STAND_IN_DRIVER_VERSION", 13000);
    return DRIVER_SUCCESS;
}

cu_result cuDeviceGetCount(int *count)
{
    *count = 1;
    return DRIVER_SUCCESS;
}

cu_result cuDeviceGet(int *device, int index)
{
    *device = index;
    return refuse(index ? "there is only one device" : NULL);
}

cu_result cuDeviceGetName(char *name, int room, int device)
{
    snprintf(name, (size_t)room, "the mock GPU");
    return cuDeviceGet(&device, device);
}

cu_result cuDeviceGetAttribute(int *value, unsigned attribute, int device)
{
    *value = attribute == DRIVER_CAPABILITY_MAJOR   ? stand_in_capability() / 10
             : attribute == DRIVER_CAPABILITY_MINOR ? stand_in_capability() % 10
                                                    : 8;
    return cuDeviceGet(&device, device);
}

cu_result cuDevicePrimaryCtxRetain(cu_context *made, int device)
{
    *made = (cu_context)&last_refusal;
    return cuDeviceGet(&device, device);
}

cu_result cuCtxPushCurrent_v2(cu_context current)
{
    if (!current || current_context + 1 == MOST_CONTEXTS)
        abort();
    contexts[++current_context] = current;
    return DRIVER_SUCCESS;
}

cu_result cuCtxPopCurrent_v2(cu_context *popped)
{
    if (!current_context)
        abort();
    *popped = contexts[current_context--];
    return DRIVER_SUCCESS;
}

cu_result cuCtxGetCurrent(cu_context *current)
{
    *current = contexts[current_context];
    return DRIVER_SUCCESS;
}

const char *check_context(void)
{
    return contexts[current_context] == (cu_context)&last_refusal ? NULL : "invalid device context";
}
