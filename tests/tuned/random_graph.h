/* Writes small random graphs in the text form. */
#ifndef TESTS_TUNED_RANDOM_GRAPH_H
#define TESTS_TUNED_RANDOM_GRAPH_H

#include <pf.h> /* before check.h, whose macro `fail` would clash with it */
#include <stdio.h>

void seed_random(int seed);
int random_between(int low, int high); /* both included */
float random_number(void);             /* between -1 and 1 */

/* The graph has two inputs of type f32[?,C,?,?], and C is returned. It runs on any sizes, provided that the
 * two inputs broadcast together. */
int write_random_graph(FILE *file);

#endif
