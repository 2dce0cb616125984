/* A format's op mappings, indexed and parsed, for its reader and its writer. A mapping says how the format
 * stores one op; docs/plugins.md gives the syntax. The simplest is just the op's name in the file:
 *
 *     pf_add_op_mappings(cx, "acme", &(pf_op_mapping){"relu", "Rectify"}, 1);
 *
 *     mapping_index index = index_op_mappings(cx, "acme");
 *     const op_mapping *written_as = mapping_for(cx, &index, op);           (in the writer)
 *     const op_mapping *read_as = first_mapping(cx, &index, "Rectify");     (in the reader)
 *
 * Everything here is scratch memory. */
#ifndef PF_KIT_OP_MAPPINGS_H
#define PF_KIT_OP_MAPPINGS_H

#include "kit/base/containers.h"

/* The type of an attribute in the file. Each 32-bit type is followed by its 64-bit one. */
// clang-format off
typedef enum {
    FILE_BOOL, FILE_STRING, FILE_DTYPE, FILE_PLACE, FILE_INTARRAY,
    FILE_I32, FILE_I64, FILE_F32, FILE_F64, FILE_I32S, FILE_I64S, FILE_F32S, FILE_F64S
} file_type;
// clang-format on

typedef struct {
    const char *name; /* in the file */
    file_type type;
    int wide_from; /* the format's version from which the attribute has the 64-bit type, or 0 */
    pf_attr value;
} file_attr;

/* Where the file's op keeps an operand. A slot is a named input or output. */
typedef struct {
    const char *slot;      /* holds the operand as a tensor, or all members of a list operand */
    const char *list_slot; /* holds the operand as one tensor for each element */
    bool list_first;       /* `list_slot` takes precedence where both are filled */
    file_attr attr;        /* holds the operand as a literal; `value` is the default */
    bool rewritten;        /* for operand 0: it is the previous value of result 0's variable */
} operand_mapping;

typedef enum {
    RESULT_OWN, /* a result of the schema */
    /* The rest are extra outputs of the file's op, which the graph does not have. */
    RESULT_OPERAND, /* an operand's variable, again */
    RESULT_LIKE,    /* a tensor of an operand's type */
    RESULT_BYTES,
    RESULT_LIST, /* a tensor like each member of the first operand */
    RESULT_XSHAPE
} result_role;

typedef struct {
    const char *slot; /* NULL if the file's op lacks the result */
    result_role role;
    size_t operand;
} result_mapping;

typedef enum {
    ATTR_OWN,     /* in the schema and in the file */
    ATTR_IMPLIED, /* only in the schema; this mapping is for one value of it */
    ATTR_FIXED,   /* only in the file, where any other value means another op */
    ATTR_WRITTEN  /* only in the file, where its value does not matter */
} attr_role;

typedef struct {
    attr_role role;
    const pf_attr *declared; /* in the schema, or NULL */
    file_attr file;
} attr_mapping;

typedef struct op_mapping {
    const pf_schema *schema;
    const char *type;               /* the op's name in the file */
    const char *hook;               /* names special code in the format's plugin; "" for none */
    LIST(operand_mapping) operands; /* empty if the file has them by position */
    LIST(result_mapping) results;
    LIST(attr_mapping) attrs;
    const char *unparsed; /* the text after `type`, until the mapping is first needed */
    struct op_mapping *next_of_type, *next_of_op;
} op_mapping;

typedef struct {
    const char *format;
    struct mapping_cache *cache;
    const char *excluded; /* types that the graph's target lacks, between blanks; mapping_for skips them */
} mapping_index;

typedef LIST(pf_attr) attr_list;
typedef LIST(file_attr) file_attr_list;

enum { MOST_POSITIONS = 32 };

/* Whether the file's op has nowhere to keep the operand. */
static inline bool is_unmapped_operand(const operand_mapping *operand)
{
    return !operand->slot && !operand->list_slot && !operand->attr.name && !operand->rewritten;
}

static inline bool is_list_operand(const op_mapping *mapping, size_t position)
{
    return mapping->schema->operand_lists >> position & 1;
}

static inline bool is_optional_operand(const op_mapping *mapping, size_t position)
{
    return mapping->schema->optional_operands >> position & 1;
}

static inline bool is_list_result(const op_mapping *mapping, size_t position)
{
    return position < mapping->schema->result_count && mapping->schema->result_lists >> position & 1;
}

/* ---- Finding mappings. Each gives NULL at the end, and on failure. ---- */

/* The format's mappings, from the ops' own definitions and from any plugin. Each is looked up when it is
 * first needed, so the index must not be used inside a nested scope of scratch memory. */
mapping_index index_op_mappings(pf_ctx *cx, const char *format);
/* The name of the root's attribute from which the index takes `excluded`. */
const char *excluded_types_attr(pf_ctx *cx, const char *format);
/* For a reader: the mappings of a file's op type, one after another. */
const op_mapping *first_mapping(pf_ctx *cx, const mapping_index *index, const char *type);
const op_mapping *next_mapping(pf_ctx *cx, const op_mapping *tried);
/* All of an op's mappings, linked by `next_of_op`. Only their `schema` and `type` may be read. */
const op_mapping *mappings_of_op(pf_ctx *cx, const mapping_index *index, const char *op);
/* For a writer: the mappings that can represent all of an op's operands, used results and attributes. */
const op_mapping *mapping_for(pf_ctx *cx, const mapping_index *index, pf_op op);
const op_mapping *next_mapping_for(pf_ctx *cx, const mapping_index *index, const op_mapping *tried, pf_op op);

/* ---- Attributes ---- */

/* NULL if there is none of that name. */
pf_attr *find_attr(attr_list attrs, const char *name);
/* Converts an attribute to an equivalent kind, such as an int to a bool, or Paddle's code for an element type
 * to a dtype. False if that is not possible. */
bool convert_attr(pf_ctx *cx, pf_attr *attr, pf_attr_kind kind);
pf_attr_kind kind_of_file_type(file_type type);
/* A float is compared as a float32. */
bool attrs_equal(const pf_attr *a, const pf_attr *b);
/* For a reader of Paddle's formats: whether an attribute that the mapping lacks fuses more work into the op,
 * such as an activation. */
bool has_unmapped_fusion(const op_mapping *mapping, attr_list in_file);
/* For a reader: the op's attributes, from those in the file. False if the mapping does not match them. */
bool read_mapped_attrs(pf_ctx *cx, const op_mapping *mapping, attr_list in_file, attr_list *attrs);
/* For a reader: adds PF_OPERAND_COUNTS or PF_RESULT_COUNTS if the op has several lists. `lengths` has one for
 * each position of the signature. */
void add_list_counts(pf_ctx *cx, attr_list *attrs, const char *name, uint32_t lists, const int64_t *lengths);
/* For a writer: the attributes to put in the file. */
file_attr_list map_attrs(pf_ctx *cx, const op_mapping *mapping, pf_op op);

/* ---- A writer collects the names of the ops that have no mapping, to refuse them all in one error. ---- */

typedef LIST(const char *) name_list;
void note_unmapped(pf_ctx *cx, name_list *kinds, pf_op op);
/* Fails unless the list is empty. */
pf_status fail_on_unmapped(pf_ctx *cx, name_list kinds, const char *format);

#endif
