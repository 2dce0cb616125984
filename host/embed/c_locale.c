/* A program's locale may read and print numbers with a decimal comma, or fold letters its own way. So each
 * call that can parse, print or run a plugin's code switches the thread to the C locale until it returns. */
#include "embed/c_locale.h"

#include "base/system.h"

#define DEFINE_WRAPPER(type, slot, parameters, arguments) \
    type in_c_locale_##slot parameters                    \
    {                                                     \
        locale_t own = use_c_locale();                    \
        type result = sdk_##slot arguments;               \
        uselocale(own);                                   \
        return result;                                    \
    }
LOCALE_SENSITIVE_SLOTS(DEFINE_WRAPPER)
