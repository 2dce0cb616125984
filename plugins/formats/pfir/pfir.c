/* pfir: reads and writes the text form, and prints it for other plugins. */
#include "pfir.h"

#include <pf_text_form.h>

PF_PLUGIN(cx)
{
    static const pf_text_form TEXT_FORM = {sizeof TEXT_FORM, print_graph, write_graph};
    pf_add_format(cx, &(pf_format){"pfir", is_text_form, parse_graph, write_graph, parse_weight_file});
    pf_add_extension(cx, PF_TEXT_FORM_EXTENSION, &TEXT_FORM);
}
