/* Reads a rule file, and registers its rules and ops. */
#include "base/system.h"
#include "ir/graph.h"
#include "rules/reader.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

/* Ops that are defined by each other could otherwise double in size with every line. */
enum { RULES_VERSION = 1, LARGEST_EXPANSION = 1024, LARGEST_FILE = 1 << 20 };

static const char *const WORD_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

static void begin_rule(reader *r, const char *path)
{
    pf_ctx *cx = r->cx;
    *r = (reader){cx, r->in, r->memory};
    next_token(r);
    r->rule = (rule){
        .place = arena_string(cx, r->memory, pf_text(cx, "%s:%d", base_name(path), scanner_line(&r->in))),
        .values = pf_alloc(cx, MOST_RULE_VALUES, sizeof(rule_value)),
        .ops = pf_alloc(cx, MOST_RULE_OPS, sizeof(rule_op)),
        .variables = pf_alloc(cx, MOST_RULE_VARIABLES, sizeof(const char *)),
        .conditions = pf_alloc(cx, MOST_RULE_OPS, sizeof(condition)),
        .search = pf_alloc(cx, MOST_RULE_OPS, sizeof(search_step)),
        .value_count = 1};
}

static const rule *keep_rule(reader *r, const char *token)
{
    rule kept = r->rule;
    for (size_t i = kept.pattern_size; i < kept.op_count; i++) {
        const rule *meaning = meaning_of(r->cx, kept.ops[i].schema);
        kept.expanded_size += meaning ? 1 + meaning->expanded_size : 1;
    }
    if (kept.expanded_size > LARGEST_EXPANSION)
        fail_at(r, token, "spelt out, this makes more than %d ops", LARGEST_EXPANSION);
    kept.values = arena_copy(r->cx, r->memory, kept.values, kept.value_count * sizeof *kept.values);
    kept.ops = arena_copy(r->cx, r->memory, kept.ops, kept.op_count * sizeof *kept.ops);
    kept.variables =
        arena_copy(r->cx, r->memory, kept.variables, kept.variable_count * sizeof *kept.variables);
    kept.conditions =
        arena_copy(r->cx, r->memory, kept.conditions, kept.condition_count * sizeof *kept.conditions);
    kept.search = arena_copy(r->cx, r->memory, kept.search, kept.pattern_size * sizeof *kept.search);
    return arena_copy(r->cx, r->memory, &kept, sizeof kept);
}

/* The entry of the manifest that this file fills. */
static registration *claim_listed(reader *r, registration_kind kind, const char *name, const char *token)
{
    registration *listed = pf_check(r->cx) ? NULL : own_registration(r->cx, kind, name);
    if (!listed)
        fail_at(r, token, "plugin.json does not list %s under \"%s\"", name, KIND_NAMES[kind].manifest_key);
    else if (kind == KIND_OP && listed->registered)
        fail_at(r, token, "the op %s is defined twice", name);
    return listed;
}

/* rule PASS: PATTERN [if CONDITIONS] => REPLACEMENT */
static void read_rule(reader *r)
{
    const char *token = next_token(r);
    registration *pass = claim_listed(r, KIND_PASS, scan_name(&r->in), token);
    scan_expect(&r->in, ":");
    token = next_token(r);
    r->binding = true;
    size_t last = read_side(r);
    r->binding = false;
    r->rule.pattern_size = r->rule.op_count;
    if (!r->rule.pattern_size || (last && last != r->rule.ops[r->rule.op_count - 1].first_result))
        fail_at(r, token, "a pattern must end in an op");
    if (scan_keyword(&r->in, "if"))
        read_conditions(r);
    scan_expect(&r->in, "=>");
    token = next_token(r);
    last = read_side(r);
    if (!pass || pf_check(r->cx))
        return;
    if (last)
        replace_value_by(r, r->rule.ops[r->rule.pattern_size - 1].first_result, last, token);
    plan_rule(r);
    pass->registered = true;
    const rule *kept = r->left_out ? NULL : keep_rule(r, token);
    if (kept && !pf_check(r->cx))
        add_rule(r->cx, pass, kept->ops[kept->pattern_size - 1].schema->def->name, kept);
}

/* These names go into signatures, spellings and Paddle's files. */
static const char *read_word(reader *r)
{
    const char *token = next_token(r), *name = scan_name(&r->in);
    if (!is_plain_name(name) || name[strspn(name, WORD_CHARACTERS)])
        fail_at(r, token, "this name may hold only letters, digits and _, and may not start with a digit");
    return name;
}

/* Reads "%a, %b", and gives "a, b". */
static const char *read_ports(reader *r, bool results)
{
    const char *list = "";
    size_t count = 0;
    do {
        const char *token = next_token(r);
        scan_expect(&r->in, "%");
        const char *name = read_word(r);
        if (find_name(r, name))
            fail_at(r, token, "%%%s already stands for another value", name);
        add_name(r, (value_name){name, add_value(r, (rule_value){pf_text(r->cx, "%%%s", name)}), !results});
        list = pf_text(r->cx, "%s%s%s", list, count ? ", " : "", name);
    } while (has_room(r, count++, MOST_RULE_PORTS, "operands or results") && scan_accept(&r->in, ","));
    return list;
}

/* Gives "{axis: int = 0}" as it stands, since a signature has the same form. */
static const char *read_declared_attrs(reader *r)
{
    const char *token = next_token(r);
    if (!scan_accept(&r->in, "{"))
        return "";
    for (size_t i = 0; scan_more(&r->in, i, "}"); i++) {
        const char *name_token = next_token(r), *name = read_word(r);
        for (size_t j = 0; j < i && !pf_check(r->cx); j++)
            if (strcmp(r->rule.variables[j], name) == 0)
                fail_at(r, name_token, "%s is given twice", name);
        add_variable(r, name, false);
        scan_expect(&r->in, ":");
        scan_name(&r->in);
        if (scan_accept(&r->in, "="))
            scan_literal(&r->in);
    }
    return pf_check(r->cx) ? "" : pf_text(r->cx, " %.*s", (int)(r->in.at - token), token);
}

/* A format reads the rest when it meets the op, but indexes every op by these two words. */
static const char *read_spellings(reader *r)
{
    const char *token = next_token(r);
    if (scan_peek(&r->in) != '"')
        scan_fail(&r->in, "spellings in quotes");
    const char *text = scan_name(&r->in);
    for (const char *at = text; *(at += strspn(at, "; \n")); at += strcspn(at, ";")) {
        at += strspn(at, WORD_CHARACTERS);
        if (*at != ' ' || !strspn(at + strspn(at, " "), WORD_CHARACTERS))
            fail_at(r, token, "each spelling starts with a format and a type, as in \"pir 3.my_op\"");
    }
    return text;
}

/* op NAME(OPERANDS) [-> RESULTS] [{ATTRIBUTES}] [spelt "SPELLINGS"] means OPS */
static void read_op_definition(reader *r)
{
    pf_ctx *cx = r->cx;
    const char *token = next_token(r), *name = read_word(r);
    claim_listed(r, KIND_OP, name, token);
    scan_expect(&r->in, "(");
    const char *operands = read_ports(r, false), *results = "out";
    size_t first_result = r->rule.value_count;
    scan_expect(&r->in, ")");
    if (scan_accept(&r->in, "->"))
        results = read_ports(r, true);
    else
        add_value(r, (rule_value){"its result"});
    size_t end_of_results = r->rule.value_count;
    const char *attrs_token = next_token(r), *attrs = read_declared_attrs(r);
    pf_op_def def = {arena_string(cx, r->memory, name),
                     arena_string(cx, r->memory, pf_text(cx, "%s -> %s%s", operands, results, attrs))};
    if (!pf_check(cx) && !parse_schema(cx, &host(cx)->scratch, &def, NULL))
        r->in.at = attrs_token;
    def.spellings = arena_string(cx, r->memory,
                                 scan_keyword(&r->in, "spelt") ? read_spellings(r)
                                                               : pf_text(cx, "pir 3.%s; legacy %s(%s) -> %s",
                                                                         name, name, operands, results));
    if (!scan_keyword(&r->in, "means"))
        scan_fail(&r->in, "'means'");
    size_t last = read_side(r);
    if (last)
        replace_value_by(r, end_of_results - 1, last, token);
    for (size_t i = first_result; i < end_of_results; i++)
        if (!r->rule.values[i].replacement)
            fail_at(r, token, "the meaning of %s does not define %s", name, r->rule.values[i].label);
    const rule *meaning = pf_check(cx) ? NULL : keep_rule(r, token);
    if (!pf_check(cx))
        add_defined_op(cx, def, meaning);
}

static void read_item(reader *r, const char *path)
{
    begin_rule(r, path);
    r->optional = scan_keyword(&r->in, "optional");
    if (scan_keyword(&r->in, "rule"))
        read_rule(r);
    else if (!r->optional && scan_keyword(&r->in, "op"))
        read_op_definition(r);
    else
        scan_fail(&r->in, r->optional ? "'rule'" : "'rule' or 'op'");
}

static pf_bytes read_whole_file(pf_ctx *cx, const char *path)
{
    struct stat info;
    FILE *file = fopen(path, "re");
    if (!file || fstat(fileno(file), &info) != 0)
        pf_fail(cx, "%s: %s", path, strerror(errno));
    else if (info.st_size > LARGEST_FILE)
        pf_fail(cx, "%s: a rule file may have at most %d bytes", path, LARGEST_FILE);
    char *text = file && !pf_check(cx) ? pf_alloc(cx, (size_t)info.st_size + 1, 1) : NULL;
    size_t size = text ? fread(text, 1, (size_t)info.st_size, file) : 0;
    if (file)
        fclose(file);
    return (pf_bytes){text, size};
}

void read_rules(pf_ctx *cx, const char *path)
{
    pf_bytes text = read_whole_file(cx, path);
    if (!text.at)
        return;
    reader r = {cx, scanner_over(cx, text.at, text.len), &host(cx)->registry->memory};
    if (!scan_keyword(&r.in, "rules"))
        scan_fail(&r.in, "'rules 1'");
    const char *token = next_token(&r);
    pf_attr version = scan_number(&r.in);
    if (version.kind != PF_ATTR_INT || version.integer < 1 || version.integer > RULES_VERSION)
        fail_at(&r, token, "this release reads rules up to version %d", RULES_VERSION);
    while (next_token(&r) < r.in.end && !pf_check(cx)) {
        arena mark = host(cx)->scratch;
        read_item(&r, path);
        arena_rewind(&host(cx)->scratch, mark);
    }
    pf_locate_error(cx, "%s:%d:%d", path, scanner_line(&r.in), scanner_column(&r.in));
}
