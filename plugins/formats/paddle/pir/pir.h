/* Helpers over the JSON of a PIR graph. */
#ifndef PIR_PIR_H
#define PIR_PIR_H

#include "kit/mappings/op_mappings.h"
#include "node.h"

#define FORMAT "pir"
#define VERSION_ATTR "pir_version"
/* Attributes of an opaque op: its JSON, and for each operand in that JSON the length of its list, or -1 if it
 * is not a list. */
#define RECORD_ATTR "record"
#define LISTS_ATTR "operand_lists"

/* A value's name is its id in the file, as in v12. New ids start here, and their names are marked as
 * invented. */
enum { FIRST_INVENTED_ID = 1000000 };

/* An op's origin record is its place in this list, as a uint32_t. */
typedef LIST(node *) node_list;

/* The place of a parameter's name among its attributes. */
enum { PARAMETER_NAME = 3 };

/* In an op mapping with the hook "literal", this operand is held in the attributes `values` and `shape`. It
 * is read as a constant, whose origin record gives the place of the op. */
enum { LITERALS_OPERAND = 1 };
typedef struct {
    uint32_t of, unused;
} literals_origin;

static inline bool has_literals(const op_mapping *mapping)
{
    return strcmp(mapping->hook, "literal") == 0;
}

typedef struct {
    node *root;
    node *body;    /* the outermost block */
    node_list ops; /* in reading order, nested ones too */
} document;

/* document.c */
pf_status parse_document(pf_ctx *cx, pf_bytes bytes, document *parsed);
/* The "#" of an op, a type or an attribute; "" if it has none. */
const char *tag_of(const node *value);
bool has_tag(const node *value, const char *tag);
/* An operand's or a result's "%". */
int64_t id_of(const node *value);
/* A parameter's result is not in a JSON array as other ops' are, so use these two for any op. */
size_t result_count_of(const node *op);
node *result_of(const node *op, size_t i);
/* The only block of an op's region, or NULL. */
node *block_of(const node *op, size_t region);
const char *name_of_id(pf_ctx *cx, int64_t id);
/* The inverse of name_of_id; 0 for any other name. */
int64_t id_in_name(const char *name);
/* Which operand an op overwrites with its first result, or -1. */
int overwritten_operand(const node *op);

/* The place in an op mapping of the file's result i. With @extras_first, the file has its extra results
 * first. */
static inline size_t mapped_position(const op_mapping *mapping, size_t i)
{
    return strcmp(mapping->hook, "extras_first") == 0
               ? (i + mapping->schema->result_count) % mapping->results.len
               : i;
}

/* types.c */
/* {"#": tag, "D": data} */
node *tagged(pf_ctx *cx, const char *tag, node *data);
pf_type decode_type(pf_ctx *cx, const node *type);
node *encode_type(pf_ctx *cx, const pf_type *type);
attr_list decode_attrs(pf_ctx *cx, const node *op);
/* {"AT": ..., "N": name} */
node *encode_attr(pf_ctx *cx, file_attr attr, int64_t version);

pf_status read_pir(pf_ctx *cx, const pf_source *source);
pf_status write_pir(pf_ctx *cx, const char *path);

#endif
