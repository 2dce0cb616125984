/* The extension that the test plugin `services` publishes. */
#ifndef TESTS_SERVICES_H
#define TESTS_SERVICES_H

#include <pf.h>

#define SERVICES_EXTENSION "test.services/1"

typedef struct {
    uint32_t size;
    /* What has happened in this process, as "EVENT:USER_DATA " for each callback and release. */
    const char *(*log)(void);
} services;

#endif
