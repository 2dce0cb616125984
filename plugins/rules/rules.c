/* rules: the language of rule files. */
#include "rules.h"

PF_PLUGIN(cx)
{
    static const pf_language LANGUAGE = {sizeof LANGUAGE, load_rule_file};
    pf_add_extension(cx, PF_LANGUAGE_EXTENSION("rules"), &LANGUAGE);
}
