/* What the mock GPU says of itself. */
#include "stand_in.h"

#include <stdio.h>
#include <stdlib.h>

static const char *last_refusal;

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
    *version = 0;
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
    *value = attribute == DRIVER_CAPABILITY_MINOR ? 0 : 8;
    return cuDeviceGet(&device, device);
}

cu_result cuDevicePrimaryCtxRetain(cu_context *made, int device)
{
    *made = (cu_context)&last_refusal;
    return cuDeviceGet(&device, device);
}

cu_result cuCtxSetCurrent(cu_context current)
{
    return refuse(current == (cu_context)&last_refusal ? NULL : "that is no context");
}
