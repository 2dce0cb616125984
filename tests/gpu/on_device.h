/* Runs graphs on the mock GPU, or on the device that PASSFORGE_TEST_DEVICE names. */
#ifndef TESTS_ON_DEVICE_H
#define TESTS_ON_DEVICE_H

#include "support/support.h"

extern const char *device;

/* Call it first in add_tests. It ends the program as skipped if a GPU is wanted and there is no driver. */
void choose_device(void);
bool is_stand_in(void);
/* With their choices kept in that folder. NULL turns timing off. */
void time_kernels(const char *cache);

/* Loads a graph in a short form of the text form, and saves it as graph.pfir. A line "%NAME: TYPE" is an
 * input, or a weight with seeded values if NAME starts with w. Each value whose name starts with y is an
 * output. */
void load_graph(const char *text);
#define INTS(name, ...) "%" name " = constant [" #__VA_ARGS__ "]"
#define LIST(name, count, ...) INTS(name, __VA_ARGS__) " : i64[" #count "]\n"

/* What `bench --explain` says of graph.pfir's last run. The further flags may be NULL. */
json_t *explained(const char *flag, const char *other_flag);
/* Where each op of that name ran, joined by blanks. A name that starts with a dot is the device's own. */
const char *places_of(const json_t *explanation, const char *op);
json_int_t traffic_of(const json_t *explanation, const char *key);

/* Runs the current graph several times, on fresh seeded inputs, there and on the reference kernels. Integers
 * are drawn from 0 to 3. */
void assert_agrees_with_reference(int runs);
/* "f32", "fp16" or "bf16". */
void assert_agrees_at_precision(const char *precision, int runs);

#endif
