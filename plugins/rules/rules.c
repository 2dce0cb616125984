/* rules: the language of rule files, and the passes that expand the ops which those files define. */
#include "rules.h"

PF_PLUGIN(cx)
{
    static const pf_language LANGUAGE = {sizeof LANGUAGE, load_rule_file};
    pf_add_extension(cx, PF_LANGUAGE_EXTENSION("rules"), &LANGUAGE);
    pf_add_pass(cx, "expand_ops", expand_all);
    pf_add_pattern(cx, "expand_op", NULL, expand_if_defined);
}
