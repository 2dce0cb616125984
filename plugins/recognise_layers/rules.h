/* The patterns of recognise_layers, by the file that adds them. */
#ifndef RECOGNISE_LAYERS_RULES_H
#define RECOGNISE_LAYERS_RULES_H

#include <pf.h>

#define PASS "recognise_layers"

void add_activation_rules(pf_ctx *cx);
void add_layer_norm_rules(pf_ctx *cx);

#endif
