/* The plugins that were found, and what each offers. A library is opened when an offer is first needed. */
#ifndef HOST_REGISTRY_H
#define HOST_REGISTRY_H

#include "base/context.h"
#include "base/map.h"

#include <jansson.h>

enum { MANIFEST_VERSION = 1 };

typedef enum {
    OFFER_OP,
    OFFER_FORMAT,
    OFFER_PASS,
    OFFER_LOWERING,
    OFFER_DEVICE,
    OFFER_COMMAND,
    OFFER_PIPELINE, /* from here on they are files, and need no library */
    OFFER_TARGET,
    OFFER_KINDS
} offer_kind;

typedef struct {
    const char *noun, *manifest_key;
} offer_kind_names;
extern const offer_kind_names OFFER_NAMES[OFFER_KINDS];

typedef struct {
    const char *name, *folder;
    const char *library, *rule_file; /* either may be NULL */
    json_t *manifest;
    size_t search_rank; /* of the folder that it was found in */
    bool opened;
    void *handle;
    struct offer *first_op, *last_op; /* as it registered them */
    const char *rejection;            /* why it cannot be used, or NULL */
} plugin;

typedef struct {
    const char *op; /* NULL: any */
    pf_op_fn apply;
    const struct rule *rule; /* in its place */
} pattern;

typedef struct offer {
    offer_kind kind;
    const char *name; /* a lowering's is "DEVICE/OP" */
    plugin *owner;
    const json_t *entry; /* in the manifest */
    struct offer *rival; /* a later plugin's offer of the same name; only lowerings compete */
    struct offer *next_op;
    bool registered;
    const pf_schema *schema;
    const struct rule *meaning; /* of an op that a rule file defines */
    pf_format format;
    pf_device device;
    pf_command_fn command;
    pf_op_fn pass;
    LIST(pattern) patterns;
    LIST(pf_lowering) lowerings;
} offer;

typedef struct registry {
    arena memory;
    LIST(plugin *) plugins; /* in search order */
    LIST(offer *) offers[OFFER_KINDS];
    map by_name[OFFER_KINDS];
    LIST(const pf_schema *) schemas; /* filled when first asked for */
    plugin built_in;
    plugin *opening;
    bool has_meanings; /* some op has one */
} registry;

/* The bundled plugins are searched last. */
static inline bool is_bundled(const registry *known, const plugin *one)
{
    return one->search_rank == known->plugins.at[known->plugins.len - 1]->search_rank;
}

/* discover.c */
void discover_plugins(pf_ctx *cx, const char *const *folders, size_t count);

/* manifest.c: reads FOLDER/plugin.json. A plugin with a bad manifest is listed as rejected. */
void add_plugin(pf_ctx *cx, const char *folder, size_t search_rank);

/* register.c */
/* What the manifest of the plugin being opened lists under a name, or NULL. */
offer *own_offer(pf_ctx *cx, offer_kind kind, const char *name);
/* A pass tries its rules in order, and then its patterns in C. */
void add_rule(pf_ctx *cx, offer *pass, const char *op, const struct rule *added);

/* rules/read.c, the one call from here to a higher layer: registers what a rule file offers, for the plugin
 * that is being opened. */
void read_rules(pf_ctx *cx, const char *path);

/* registry.c */
void registry_free(registry *known);
offer *add_offer(pf_ctx *cx, plugin *owner, offer_kind kind, const char *name, const json_t *entry);
/* Turns the context's error into the plugin's rejection, so that the others go on working. */
void reject_plugin(pf_ctx *cx, plugin *rejected);
/* Opens a plugin's library and reads its rules unless that is done, and says whether the plugin can be used.
 */
bool open_plugin(pf_ctx *cx, plugin *wanted);
/* Without opening anything. NULL if there is none. */
offer *find_offer(pf_ctx *cx, offer_kind kind, const char *name);
/* Adds each rejected plugin, with the cause, to an error about something that none of the others offers. */
pf_status name_rejected_plugins(pf_ctx *cx);
/* Fails with the nearest name if there is none. */
offer *expect_offer(pf_ctx *cx, offer_kind kind, const char *name);
/* Opens it too, failing with its plugin's rejection. */
const offer *open_offer(pf_ctx *cx, offer_kind kind, const char *name);

#endif
