/* Chooses the way of dividing a model that a command's flags ask for. */
#include "kit/cut/division.h"

int ways_to_divide(const division_request *asked)
{
    return (asked->cuts.positions != NULL) + (asked->cuts.parts > 0) + (asked->around != NULL);
}

division divide(const outline *parent, const division_request *asked)
{
    if (asked->cuts.positions || asked->cuts.parts)
        return divide_at(parent, choose_cuts(parent, &asked->cuts));
    bool *flagged = asked->around ? units_with_types(parent, asked->around) : NULL;
    const bool *refused = asked->target ? units_refused_by(parent, asked->target) : NULL;
    for (size_t u = 0; flagged && refused && u < parent->units.len; u++)
        flagged[u] |= refused[u];
    return pf_check(parent->cx) || (!flagged && !refused)
               ? (division){0}
               : divide_around(parent, flagged ? flagged : refused);
}
