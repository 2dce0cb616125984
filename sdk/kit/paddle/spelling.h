/* The spellings column of the op tables, taken apart. docs/plugins.md gives its syntax. */
#ifndef PF_KIT_PADDLE_SPELLING_H
#define PF_KIT_PADDLE_SPELLING_H

#include "kit/base/containers.h"

// clang-format off
typedef enum {
    FILE_BOOL, FILE_STRING, FILE_DTYPE, FILE_PLACE, FILE_INTARRAY,
    FILE_I32, FILE_I64, FILE_F32, FILE_F64, FILE_I32S, FILE_I64S, FILE_F32S, FILE_F64S /* each narrow, then wide */
} file_type;
// clang-format on

typedef struct {
    const char *name; /* in the file */
    file_type type;
    int wide_from; /* the PIR version from which it has the wide type, or 0 */
    pf_attr value;
} file_attr;

typedef struct {
    const char *slot;      /* that holds it as a tensor, or all of a list operand */
    const char *list_slot; /* that holds it as one tensor for each element */
    bool list_first;       /* where both are filled */
    file_attr attr;        /* that holds it as a literal; the value is its default */
    bool rewritten;        /* for a first operand: it is what the first result's variable held before */
} operand_spelling;

typedef enum {
    RESULT_OWN,
    /* The rest are written by the file's op and have no place in the vocabulary. */
    RESULT_OPERAND, /* an operand's variable, again */
    RESULT_LIKE,    /* of an operand's type */
    RESULT_BYTES,
    RESULT_LIST, /* like each member of the first operand */
    RESULT_XSHAPE
} result_role;

typedef struct {
    const char *slot; /* NULL where this form lacks the result */
    result_role role;
    size_t operand;
} result_spelling;

typedef enum {
    ATTR_OWN,     /* one of the schema's */
    ATTR_IMPLIED, /* one of the schema's, whose value this spelling stands for */
    ATTR_FIXED,   /* only in the file, where any other value means another op */
    ATTR_WRITTEN  /* only in the file, where its value does not matter */
} attr_role;

typedef struct {
    attr_role role;
    const pf_attr *declared; /* in the schema */
    file_attr file;
} attr_spelling;

typedef struct spelling {
    const pf_schema *schema;
    const char *type; /* the op's name in the file */
    const char *hook; /* "" for none */
    LIST(operand_spelling) operands;
    LIST(result_spelling) results;
    LIST(attr_spelling) attrs;
    const char *unparsed;
    struct spelling *next_of_type, *next_of_op;
} spelling;

typedef struct {
    table by_type, by_op;
    const char *excluded; /* words: types that the graph's target lacks, which are never chosen for an op */
} spelling_index;

typedef LIST(pf_attr) attr_list;
typedef LIST(file_attr) file_attr_list;

enum { MOST_POSITIONS = 32 };

/* Whether the form lacks the operand. */
static inline bool is_placeless(const operand_spelling *operand)
{
    return !operand->slot && !operand->list_slot && !operand->attr.name && !operand->rewritten;
}

static inline bool is_list_operand(const spelling *way, size_t position)
{
    return way->schema->operand_lists >> position & 1;
}

static inline bool is_optional_operand(const spelling *way, size_t position)
{
    return way->schema->optional_operands >> position & 1;
}

static inline bool is_list_result(const spelling *way, size_t position)
{
    return position < way->schema->result_count && way->schema->result_lists >> position & 1;
}

/* spelling.c. All is scratch. */
/* The attribute of the root that holds `excluded`. */
const char *excluded_types_attr(pf_ctx *cx, const char *format);
spelling_index index_spellings(pf_ctx *cx, const char *format);
/* The spellings of a file's op type, one after another. NULL at the end, and on failure. */
const spelling *first_spelling(pf_ctx *cx, const spelling_index *index, const char *type);
const spelling *next_spelling(pf_ctx *cx, const spelling *tried);
/* The first spelling that can say all of an op, or NULL. */
const spelling *spelling_for(pf_ctx *cx, const spelling_index *index, pf_op op);
const spelling *next_spelling_for(pf_ctx *cx, const spelling_index *index, const spelling *tried, pf_op op);

/* attrs.c */
pf_attr *find_attr(attr_list attrs, const char *name);
/* Converts between the kinds that files use for one meaning. False if there is no way. */
bool convert_attr(pf_ctx *cx, pf_attr *attr, pf_attr_kind kind);
pf_attr_kind kind_of_file_type(file_type type);
bool attrs_equal(const pf_attr *a, const pf_attr *b);
/* The vocabulary's attributes for a file's. False if this spelling does not fit them. */
bool read_spelled_attrs(pf_ctx *cx, const spelling *way, attr_list in_file, attr_list *attrs);
/* Adds the attribute that an op with several lists needs. `lengths` has one for each position. */
void add_list_counts(pf_ctx *cx, attr_list *attrs, const char *name, uint32_t lists, const int64_t *lengths);
file_attr_list spell_attrs(pf_ctx *cx, const spelling *way, pf_op op);

/* Collects the kinds of op that a writer cannot spell, to refuse them all at once. */
typedef LIST(const char *) name_list;
void note_unspelled(pf_ctx *cx, name_list *kinds, pf_op op);
pf_status fail_on_unspelled(pf_ctx *cx, name_list kinds, const char *format);

#endif
