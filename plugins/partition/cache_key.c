/* The content key of a region: a hash of all that its compiled form may depend on. */
#include "kit/base/containers.h"
#include "partition.h"

#include <inttypes.h>
#include <pf_ir.h>
#include <pf_json.h>
#include <pf_registry.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct {
    XXH3_state_t hash;
    table positions; /* by value id: its position among the body's values, from 1 */
} key_builder;

static void add_number(key_builder *key, int64_t number)
{
    XXH3_128bits_update(&key->hash, &number, sizeof number);
}

/* The length goes first, so that no two sequences of fields give the same bytes. */
static void add_bytes(key_builder *key, const void *bytes, size_t len)
{
    add_number(key, (int64_t)len);
    XXH3_128bits_update(&key->hash, len ? bytes : "", len);
}

static void add_text(key_builder *key, const char *text)
{
    add_bytes(key, text, text ? strlen(text) : 0);
}

static void add_attr(key_builder *key, pf_attr attr)
{
    add_number(key, attr.kind);
    if (attr.kind == PF_ATTR_FLOAT)
        add_bytes(key, &attr.real, sizeof attr.real);
    else if (attr.kind < PF_ATTR_STRING)
        add_number(key, attr.integer);
    else
        add_bytes(key, attr.items, pf_attr_byte_count(&attr));
}

static void add_definition(pf_ctx *cx, key_builder *key, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    pf_bytes elements = pf_constant_bytes(cx, value);
    add_number(key, type.dtype);
    add_number(key, type.rank);
    add_bytes(key, type.dims, type.rank > 0 ? (size_t)type.rank * sizeof *type.dims : 0);
    add_text(key, type.layout);
    add_bytes(key, elements.at, elements.at ? elements.len : 0);
    int64_t position = (int64_t)key->positions.len + 1;
    table_put_number(cx, &key->positions, value.id, scratch_copy(cx, &position, sizeof position));
}

static void add_op(pf_ctx *cx, key_builder *key, pf_op op)
{
    const pf_schema *schema = pf_schema_of(cx, op);
    add_text(key, pf_op_name(cx, op));
    for (size_t i = 0; schema && i < schema->attr_count; i++)
        add_attr(key, pf_attr_of(cx, op, schema->attrs[i].name));
    add_number(key, (int64_t)pf_operand_count(cx, op));
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        const int64_t *position = table_get_number(&key->positions, pf_operand(cx, op, i).id);
        add_number(key, position ? *position : 0);
    }
    add_number(key, (int64_t)pf_result_count(cx, op));
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        add_definition(cx, key, pf_result(cx, op, i));
}

static pf_attr option_value(pf_ctx *cx, const char *device, const char *name, const json_t *by_default)
{
    if (json_is_string(by_default))
        return pf_string_attr(name, pf_device_option_string(cx, device, name));
    if (json_is_boolean(by_default))
        return pf_bool_attr(name, pf_device_option_bool(cx, device, name));
    return json_is_integer(by_default) ? pf_int_attr(name, pf_device_option_int(cx, device, name))
                                       : pf_float_attr(name, pf_device_option_float(cx, device, name));
}

static void add_device_options(pf_ctx *cx, key_builder *key, const char *device)
{
    const char *text = pf_manifest_entry_text(cx, "devices", device);
    json_t *entry = text ? checked(cx, pf_json_parse(text, strlen(text), JSON_DECODE_ANY, NULL)) : NULL,
           *option;
    size_t i;
    json_array_foreach(json_object_get(entry, "options"), i, option) {
        const char *name = json_string_value(json_object_get(option, "name"));
        if (name && strcmp(name, PF_CACHE_OPTION) != 0) {
            add_text(key, name);
            add_attr(key, option_value(cx, device, name, json_object_get(option, "default")));
        }
    }
    json_decref(entry);
}

pf_cache_key cache_key(pf_ctx *cx, pf_op region, const char *extra)
{
    pf_cache_key made = {""};
    const pf_region_compiler *compiler = find_compiler(cx, pf_attr_string(cx, region, "device"));
    if (!compiler)
        return made;
    key_builder key = {0};
    XXH3_128bits_reset(&key.hash);
    add_text(&key, compiler->device);
    add_text(&key, compiler->version);
    add_text(&key, extra);
    add_device_options(cx, &key, compiler->device);
    pf_block body = pf_region_body(cx, region);
    add_number(&key, (int64_t)pf_argument_count(cx, body));
    for (size_t i = 0; i < pf_argument_count(cx, body); i++)
        add_definition(cx, &key, pf_argument(cx, body, i));
    PF_EACH_OP(cx, op, body)
        add_op(cx, &key, op);
    XXH128_hash_t hash = XXH3_128bits_digest(&key.hash);
    snprintf(made.text, sizeof made.text, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    return made;
}
