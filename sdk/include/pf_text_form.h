/* pf_text_form.h: prints the current graph in the text form, .pfir. The bundled plugin `format_pfir` provides
 * it. Since ABI 1.1. The rules at the top of pf.h hold here too.
 *
 * Unlike pf_save, these calls neither verify nor copy the graph, so they also work in the middle of a pass.
 */
#ifndef PF_TEXT_FORM_H
#define PF_TEXT_FORM_H

#include "pf.h"

#define PF_TEXT_FORM_EXTENSION "pf.text_form/1"

typedef struct {
    uint32_t size;
    /* Weights of more than 64 elements are printed without them. Scratch, and "" on failure. */
    const char *(*print)(pf_ctx *cx);
    /* Writes the graph as `path`, and its weights beside that, through pf_create_file. */
    pf_status (*write)(pf_ctx *cx, const char *path);
} pf_text_form;

/* Each of these fails the context if no plugin provides the extension. */

static inline const char *pf_print_graph(pf_ctx *cx)
{
    const pf_text_form *text_form = (const pf_text_form *)pf_require_extension(cx, PF_TEXT_FORM_EXTENSION);
    return text_form ? text_form->print(cx) : "";
}

static inline pf_status pf_write_text_form(pf_ctx *cx, const char *path)
{
    const pf_text_form *text_form = (const pf_text_form *)pf_require_extension(cx, PF_TEXT_FORM_EXTENSION);
    return text_form ? text_form->write(cx, path) : PF_FAILED;
}

#endif
