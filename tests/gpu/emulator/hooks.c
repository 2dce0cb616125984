/* What g++ calls in code that it compiles with -fsanitize=thread,alignment,bounds. These take the place of
 * the sanitizers' own libraries. */
#include "internal.h"

// clang-format off
/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define HOOK(name, ...) __attribute__((visibility("default"))) void name(__VA_ARGS__); void name(__VA_ARGS__)
#define HOOKS_OF_SIZE(size) \
    HOOK(__tsan_read##size, const void *address) { check_access(address, size, LOAD); } \
    HOOK(__tsan_write##size, const void *address) { check_access(address, size, STORE); }

HOOKS_OF_SIZE(1) HOOKS_OF_SIZE(2) HOOKS_OF_SIZE(4) HOOKS_OF_SIZE(8) HOOKS_OF_SIZE(16)
HOOK(__tsan_read_range, const void *address, size_t size) { check_access(address, size, LOAD); }
HOOK(__tsan_write_range, const void *address, size_t size) { check_access(address, size, STORE); }
HOOK(__tsan_init, void) {}
// clang-format on

/* The start of what the compiler passes for each check. */
typedef struct {
    const char *file;
    uint32_t line;
} source_location;

static void report(const source_location *where, const char *what)
{
    if (!running.thread)
        __builtin_trap();
    kernel_fault("%s at %s:%u", what, where->file, where->line);
}

HOOK(__ubsan_handle_type_mismatch_v1, const source_location *where)
{
    report(where, "makes a misaligned access");
}

HOOK(__ubsan_handle_out_of_bounds, const source_location *where)
{
    report(where, "overruns an array");
}
/* NOLINTEND(bugprone-reserved-identifier) */
