/* pf_registry.h: the plugins that the host has found, and what they register. C11, and valid C++.
 *
 * The host provides this extension, since ABI 1.1. The rules at the top of pf.h hold here too. A `kind` is a
 * manifest's key, such as "passes" or "lowerings". Structs are scratch; the strings in them live as long as
 * the host. Only pf_open_plugins and pf_data_file open a plugin. */
#ifndef PF_REGISTRY_H
#define PF_REGISTRY_H

#include "pf.h"

#ifdef __cplusplus
extern "C" {
#endif

#define PF_REGISTRY_EXTENSION "pf.registry/1"

typedef struct {
    const char *name, *folder; /* the folder is "" for the host itself */
    const char *rejection;     /* why it cannot be used, or NULL */
    bool opened;               /* its library has been needed */
    bool bundled;              /* it was found beside the host's library, or is the host */
} pf_plugin_info;

typedef struct {
    const char *name; /* a lowering's is "DEVICE/OP" */
    const pf_plugin_info *plugin;
    bool hidden; /* by an earlier plugin's of the same name; lowerings and op mappings never are */
    bool listed; /* in the manifest; false for the host's, and for a source file's lowering of its own op */
} pf_registration;

/* Slots are appended, never moved or removed. Call them as declared below. */
typedef struct {
    uint32_t size;
    const pf_plugin_info *(*plugin_at)(pf_ctx *cx, size_t index);
    void (*open_plugins)(pf_ctx *cx);
    const char *(*kind_at)(pf_ctx *cx, size_t index, const char **noun);
    const pf_registration *(*registration_at)(pf_ctx *cx, const char *kind, const char *name, size_t index);
    pf_status (*expect)(pf_ctx *cx, const char *kind, const char *name);
    const char *(*manifest)(pf_ctx *cx, size_t plugin_index);
    const char *(*manifest_entry)(pf_ctx *cx, const char *kind, const char *name);
    const char *(*data_file)(pf_ctx *cx, const char *kind, const char *name_or_file, const char *folder);
} pf_registry_api;

// clang-format off

static inline const pf_registry_api *pf_registry_api_of(pf_ctx *cx)
    { return (const pf_registry_api *)pf_extension(cx, PF_REGISTRY_EXTENSION); }

/* The plugins in search order, rejected ones included, and then NULL. */
static inline const pf_plugin_info *pf_plugin_at(pf_ctx *cx, size_t index)
    { return pf_registry_api_of(cx)->plugin_at(cx, index); }
/* Opens every plugin, so that those whose libraries disagree with their manifests are rejected. */
static inline void pf_open_plugins(pf_ctx *cx) { pf_registry_api_of(cx)->open_plugins(cx); }
/* The kinds, and then NULL. `noun`, unless NULL, gets the word for one registration, such as "pass". */
static inline const char *pf_kind_at(pf_ctx *cx, size_t index, const char **noun)
    { return pf_registry_api_of(cx)->kind_at(cx, index, noun); }

/* The registrations of a kind in search order, and then NULL. Those of rejected plugins are included. */
static inline const pf_registration *pf_registration_at(pf_ctx *cx, const char *kind, size_t index)
    { return pf_registry_api_of(cx)->registration_at(cx, kind, NULL, index); }
/* The same, for those that have one name. */
static inline const pf_registration *pf_provider_at(pf_ctx *cx, const char *kind, const char *name, size_t index)
    { return pf_registry_api_of(cx)->registration_at(cx, kind, name, index); }
/* Fails unless a manifest lists the name. The error suggests the nearest name, and lists rejected plugins. */
static inline pf_status pf_expect_registered(pf_ctx *cx, const char *kind, const char *name)
    { return pf_registry_api_of(cx)->expect(cx, kind, name); }

/* The manifest of pf_plugin_at(index), as JSON. Scratch. NULL if it could not be parsed. */
static inline const char *pf_manifest_text(pf_ctx *cx, size_t index) { return pf_registry_api_of(cx)->manifest(cx, index); }
/* The manifest's entry for the provider that the host would use, as JSON. Scratch. NULL if there is none. */
static inline const char *pf_manifest_entry_text(pf_ctx *cx, const char *kind, const char *name)
    { return pf_registry_api_of(cx)->manifest_entry(cx, kind, name); }
/* The path of a registered pipeline or target, or else of the named file. A relative path counts from `folder`,
 * unless that is NULL. Scratch, and NULL on failure. */
static inline const char *pf_data_file(pf_ctx *cx, const char *kind, const char *name_or_file, const char *folder)
    { return pf_registry_api_of(cx)->data_file(cx, kind, name_or_file, folder); }

// clang-format on

/* Whether a usable plugin's manifest lists a lowering of the op for the device. */
static inline bool pf_lists_lowering(pf_ctx *cx, const char *device, const char *op)
{
    const char *name = pf_text(cx, "%s/%s", device, op);
    const pf_registration *lowering;
    for (size_t i = 0; (lowering = pf_provider_at(cx, "lowerings", name, i)); i++)
        if (lowering->listed && !lowering->plugin->rejection)
            return true;
    return false;
}

#ifdef __cplusplus
}
#endif
#endif
