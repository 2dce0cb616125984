/* Indexes the op mappings of one format, and parses each when it is first needed:
 *     TYPE [(OPERAND, ...)] [-> RESULT, ...] [{ATTRIBUTE, ...}] [@HOOK] */
#include "kit/mappings/op_mappings.h"

#include "kit/ops/releases.h"

#include <pf_ir.h>
#include <stdlib.h>

typedef struct {
    pf_ctx *cx;
    const char *at;
} cursor;

static bool accept(cursor *in, const char *token)
{
    in->at += strspn(in->at, " \n");
    if (pf_check(in->cx) || strncmp(in->at, token, strlen(token)) != 0)
        return false;
    in->at += strlen(token);
    return true;
}

/* "" if none comes next. */
static const char *optional_word(cursor *in)
{
    in->at += strspn(in->at, " \n");
    size_t length = pf_op_type_length(in->at);
    char *copy = pf_alloc(in->cx, length + 1, 1);
    in->at += length;
    return copy ? memcpy(copy, in->at - length, length) : "";
}

static const char *word(cursor *in)
{
    const char *text = optional_word(in);
    if (!*text)
        pf_fail(in->cx, "expected a word at '%.20s'", in->at);
    return text;
}

static void expect(cursor *in, const char *token)
{
    if (!accept(in, token))
        pf_fail(in->cx, "expected '%s' at '%.20s'", token, in->at);
}

static pf_attr literal(cursor *in, pf_attr_kind kind)
{
    if (kind >= PF_ATTR_INTS && accept(in, "[]"))
        return (pf_attr){.name = "", .kind = kind};
    const char *text = word(in);
    pf_attr value = pf_float_attr("", strcmp(text, "true") == 0 ? 1 : strtod(text, NULL));
    if (kind == PF_ATTR_STRING)
        return pf_string_attr("", text);
    if (kind != PF_ATTR_FLOAT && kind != PF_ATTR_FLOATS)
        value = pf_int_attr("", (int64_t)value.real);
    convert_attr(in->cx, &value, kind);
    return value;
}

/* TYPE[>VERSION] */
static void parse_file_type(cursor *in, file_attr *attr)
{
    static const char *const NAMES[] = {"bool", "string", "dtype", "place", "intarray", "i32", "i64",
                                        "f32",  "f64",    "i32s",  "i64s",  "f32s",     "f64s"};
    const char *name = word(in);
    size_t i = 0;
    while (i + 1 < PF_COUNT(NAMES) && strcmp(NAMES[i], name) != 0)
        i++;
    if (strcmp(NAMES[i], name) != 0)
        pf_fail(in->cx, "there is no attribute type '%s'", name);
    attr->type = (file_type)i;
    attr->wide_from = accept(in, ">") ? (int)strtol(word(in), NULL, 10) : 0;
}

/* TYPE[=VALUE]. Without a value, a list is empty and anything else has none. */
static file_attr parse_typed_value(cursor *in, const char *name)
{
    file_attr attr = {.name = name};
    parse_file_type(in, &attr);
    pf_attr_kind kind = kind_of_file_type(attr.type);
    attr.value =
        accept(in, "=") ? literal(in, kind) : (pf_attr){.kind = kind >= PF_ATTR_INTS ? kind : PF_ATTR_NONE};
    return attr;
}

/* Slot|ListSlot[]|attribute:TYPE[=DEFAULT], in order of precedence; or <Slot, or - */
static operand_mapping parse_operand(cursor *in)
{
    operand_mapping operand = {.rewritten = accept(in, "<")};
    if (operand.rewritten)
        word(in);
    if (operand.rewritten || accept(in, "-"))
        return operand;
    do {
        const char *name = word(in);
        if (accept(in, ":")) {
            operand.attr = parse_typed_value(in, name);
        } else if (accept(in, "[]")) {
            operand.list_slot = name;
            operand.list_first = !operand.slot;
        } else {
            operand.slot = name;
        }
    } while (accept(in, "|"));
    return operand;
}

/* Slot, -, ~Slot=OPERAND, ~Slot:OPERAND, ~Slot:bytes, ~Slot[] or ~XShape */
static result_mapping parse_result(cursor *in, const pf_schema *schema)
{
    if (accept(in, "-"))
        return (result_mapping){NULL, RESULT_OWN, 0};
    bool extra = accept(in, "~");
    result_mapping result = {word(in), extra ? RESULT_XSHAPE : RESULT_OWN, 0};
    if (accept(in, ":bytes"))
        result.role = RESULT_BYTES;
    else if (accept(in, "[]"))
        result.role = RESULT_LIST;
    else if (accept(in, ":"))
        result.role = RESULT_LIKE;
    else if (accept(in, "="))
        result.role = RESULT_OPERAND;
    if (result.role == RESULT_LIKE || result.role == RESULT_OPERAND)
        result.operand = strtoul(word(in), NULL, 10);
    if (result.role > RESULT_OWN && result.role != RESULT_BYTES && result.operand >= schema->operand_count)
        pf_fail(in->cx, "result %s follows an operand that there is not", result.slot);
    return result;
}

/* name[=file_name][:TYPE], name==VALUE, +file_name:TYPE[=VALUE] or ?file_name:TYPE[=VALUE] */
static void parse_attr(cursor *in, op_mapping *mapping)
{
    bool fixed = accept(in, "+");
    if (fixed || accept(in, "?")) {
        const char *name = word(in);
        expect(in, ":");
        PUSH(in->cx, mapping->attrs,
             (attr_mapping){fixed ? ATTR_FIXED : ATTR_WRITTEN, NULL, parse_typed_value(in, name)});
        return;
    }
    const char *name = word(in);
    for (attr_mapping *attr = mapping->attrs.at; attr && attr < mapping->attrs.at + mapping->attrs.len;
         attr++) {
        if (!attr->declared || strcmp(attr->declared->name, name) != 0)
            continue;
        if (accept(in, "==")) {
            attr->role = ATTR_IMPLIED;
            attr->file.value = literal(in, attr->declared->kind);
        } else if (accept(in, "=")) {
            attr->file.name = word(in);
        }
        if (accept(in, ":"))
            parse_file_type(in, &attr->file);
        return;
    }
    pf_fail(in->cx, "the op has no attribute %s", name);
}

static void add_own_attrs(pf_ctx *cx, op_mapping *mapping)
{
    static const file_type USUAL[] = {
        [PF_ATTR_BOOL] = FILE_BOOL,   [PF_ATTR_INT] = FILE_I32,       [PF_ATTR_FLOAT] = FILE_F32,
        [PF_ATTR_DTYPE] = FILE_DTYPE, [PF_ATTR_STRING] = FILE_STRING, [PF_ATTR_INTS] = FILE_I32S,
        [PF_ATTR_FLOATS] = FILE_F32S,
    };
    for (size_t i = 0; i < mapping->schema->attr_count; i++) {
        const pf_attr *declared = &mapping->schema->attrs[i];
        if (!has_word(PF_OPERAND_COUNTS " " PF_RESULT_COUNTS " " RELEASE_ATTR, declared->name))
            PUSH(cx, mapping->attrs,
                 (attr_mapping){ATTR_OWN, declared, {.name = declared->name, .type = USUAL[declared->kind]}});
    }
}

static void parse_parts(cursor *in, op_mapping *mapping)
{
    if (accept(in, "(") && !accept(in, ")")) {
        do
            PUSH(in->cx, mapping->operands, parse_operand(in));
        while (accept(in, ","));
        expect(in, ")");
    }
    for (bool more = accept(in, "->"); more; more = accept(in, ","))
        PUSH(in->cx, mapping->results, parse_result(in, mapping->schema));
    if (accept(in, "{")) {
        do
            parse_attr(in, mapping);
        while (accept(in, ","));
        expect(in, "}");
    }
    mapping->hook = accept(in, "@") ? word(in) : "";
    if (!accept(in, ";") && *in->at)
        pf_fail(in->cx, "unexpected '%.20s'", in->at);
}

static const op_mapping *parsed(pf_ctx *cx, op_mapping *mapping)
{
    if (mapping && mapping->unparsed && !pf_check(cx)) {
        cursor in = {cx, mapping->unparsed};
        mapping->unparsed = NULL;
        if (!*mapping->type)
            pf_fail(cx, "it does not start with the op's name in the file");
        add_own_attrs(cx, mapping);
        parse_parts(&in, mapping);
        for (size_t i = mapping->results.len; i < mapping->schema->result_count; i++)
            PUSH(cx, mapping->results, (result_mapping){"Out", RESULT_OWN, 0});
        for (size_t i = 0; i < mapping->results.len; i++)
            if ((mapping->results.at[i].role == RESULT_OWN) != (i < mapping->schema->result_count))
                pf_fail(cx, "its results are not the signature's, followed by the extra ones");
        if (mapping->operands.len && mapping->operands.len != mapping->schema->operand_count)
            pf_fail(cx, "it has %zu operands, and the signature %zu", mapping->operands.len,
                    mapping->schema->operand_count);
        pf_locate_error(cx, "the op mapping of %s to '%s'", mapping->schema->def->name, mapping->type);
    }
    return pf_check(cx) ? NULL : mapping;
}

typedef struct mapping_cache {
    table by_type, by_op; /* each entry points to the first of a list, which may be empty */
} mapping_cache;

/* Adds an empty list to one of the cache's tables. NULL on failure. */
static op_mapping **add_list(pf_ctx *cx, table *lists, const char *key)
{
    op_mapping **first = pf_alloc(cx, 1, sizeof(op_mapping *));
    if (first)
        table_put(cx, lists, pf_text(cx, "%s", key), first);
    return first;
}

static op_mapping *list_for_op(pf_ctx *cx, const mapping_index *index, const char *op)
{
    op_mapping **first = index->cache ? table_get(&index->cache->by_op, op) : NULL;
    if (first || !index->cache || !(first = add_list(cx, &index->cache->by_op, op)))
        return first ? *first : NULL;
    const pf_schema *schema = pf_ir_of(cx)->find_schema(cx, op);
    op_mapping **end = first;
    cursor in = {cx};
    for (size_t i = 0; schema && (in.at = pf_op_mapping_at(cx, index->format, op, i)); i++) {
        op_mapping *mapping = *end = pf_alloc(cx, 1, sizeof *mapping);
        if (!mapping)
            break;
        mapping->schema = schema;
        mapping->type = optional_word(&in); /* a bad mapping is an error only when it is needed */
        mapping->unparsed = in.at;
        end = &mapping->next_of_op;
    }
    return *first;
}

/* It does not parse the mapping. */
static bool has_hook(const op_mapping *mapping, const char *name)
{
    const char *hook =
        mapping->unparsed ? mapping->unparsed + strcspn(mapping->unparsed, "@;") : mapping->hook;
    return hook && (!mapping->unparsed || *hook++ == '@') && strncmp(hook, name, strlen(name)) == 0;
}

static op_mapping *list_for_type(pf_ctx *cx, const mapping_index *index, const char *type)
{
    op_mapping **first = index->cache ? table_get(&index->cache->by_type, type) : NULL;
    if (first || !index->cache || !(first = add_list(cx, &index->cache->by_type, type)))
        return first ? *first : NULL;
    op_mapping **end = first, *last_resorts = NULL, **last_end = &last_resorts;
    const pf_schema *schema;
    for (size_t i = 0; (schema = pf_ir_of(cx)->schema_for_type(cx, index->format, type, i)); i++)
        for (op_mapping *one = list_for_op(cx, index, schema->def->name); one; one = one->next_of_op)
            if (strcmp(one->type, type) == 0) {
                op_mapping ***list =
                    has_hook(one, "side_outputs") || has_hook(one, "read_only") ? &last_end : &end;
                **list = one;
                *list = &one->next_of_type;
            }
    *end = last_resorts;
    return *first;
}

const char *excluded_types_attr(pf_ctx *cx, const char *format)
{
    return pf_text(cx, "%s_excluded", format);
}

mapping_index index_op_mappings(pf_ctx *cx, const char *format)
{
    pf_attr excluded = pf_attr_of(cx, pf_root(cx), excluded_types_attr(cx, format));
    return (mapping_index){pf_text(cx, "%s", format), pf_alloc(cx, 1, sizeof(mapping_cache)),
                           excluded.kind == PF_ATTR_STRING ? excluded.items : ""};
}

const op_mapping *mappings_of_op(pf_ctx *cx, const mapping_index *index, const char *op)
{
    return list_for_op(cx, index, op);
}

const op_mapping *first_mapping(pf_ctx *cx, const mapping_index *index, const char *type)
{
    return parsed(cx, list_for_type(cx, index, type));
}

const op_mapping *next_mapping(pf_ctx *cx, const op_mapping *tried)
{
    return parsed(cx, tried->next_of_type);
}

static bool has_place_for_values(pf_ctx *cx, const op_mapping *mapping, pf_op op)
{
    bool placed = true;
    for (size_t i = 0; i < mapping->operands.len; i++) {
        pf_range given =
            is_unmapped_operand(&mapping->operands.at[i]) ? pf_operands_at(cx, op, i) : (pf_range){0, 0};
        placed &= !given.count || !pf_operand(cx, op, given.first).id;
    }
    for (size_t i = 0; i < mapping->schema->result_count; i++) {
        pf_range made = mapping->results.at[i].slot ? (pf_range){0, 0} : pf_results_at(cx, op, i);
        for (size_t j = made.first; j < made.first + made.count; j++)
            placed &= !pf_use_count(cx, pf_result(cx, op, j));
    }
    return placed;
}

static bool can_represent(pf_ctx *cx, const op_mapping *mapping, pf_op op)
{
    for (size_t i = 0; i < mapping->attrs.len; i++) {
        const attr_mapping *attr = &mapping->attrs.at[i];
        pf_attr value =
            attr->role == ATTR_IMPLIED ? pf_attr_of(cx, op, attr->declared->name) : attr->file.value;
        pf_attr own = attr->role == ATTR_OWN ? pf_attr_of(cx, op, attr->declared->name) : (pf_attr){0};
        if (own.kind == PF_ATTR_FLOAT && !convert_attr(cx, &own, kind_of_file_type(attr->file.type)))
            return false;
        /* A form that names no dtype keeps its operand's. */
        if (value.kind == PF_ATTR_DTYPE && !attr->file.value.integer && pf_operand_count(cx, op) &&
            value.integer == pf_operand_type(cx, op, 0).dtype)
            continue;
        if (!attrs_equal(&value, &attr->file.value))
            return false;
    }
    return has_place_for_values(cx, mapping, op) && !has_hook(mapping, "read_only");
}

static const op_mapping *first_representing(pf_ctx *cx, const mapping_index *index, op_mapping *mapping,
                                            pf_op op)
{
    while (parsed(cx, mapping) &&
           (has_word(index->excluded, mapping->type) || !can_represent(cx, mapping, op)))
        mapping = mapping->next_of_op;
    return parsed(cx, mapping);
}

const op_mapping *mapping_for(pf_ctx *cx, const mapping_index *index, pf_op op)
{
    return first_representing(cx, index, list_for_op(cx, index, pf_op_name(cx, op)), op);
}

const op_mapping *next_mapping_for(pf_ctx *cx, const mapping_index *index, const op_mapping *tried, pf_op op)
{
    return first_representing(cx, index, tried->next_of_op, op);
}
