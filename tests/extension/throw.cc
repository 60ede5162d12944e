/* An extension that throws and catches a C++ exception, as ICU, the JIT and PostGIS do. */
#include <stdexcept>

extern "C" {
#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"

PG_MODULE_MAGIC;
PG_FUNCTION_INFO_V1(throw_and_catch);
}

Datum throw_and_catch(PG_FUNCTION_ARGS)
{
    try {
        throw std::runtime_error(text_to_cstring(PG_GETARG_TEXT_PP(0)));
    } catch (const std::runtime_error &caught) {
        PG_RETURN_TEXT_P(cstring_to_text(caught.what()));
    }
}
