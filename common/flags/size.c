#include "flags/size.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool size_parse(const char *text, uint64_t *size) {
    static const char units[] = "KMGT";
    char *end;
    double bytes = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) bytes *= pow(1000, (double)(unit - units + 1));
    if (end[unit != NULL] || !(bytes >= 1 && bytes < 0x1p62)) {
        return ggml_set_error(GGML_ERROR_INVALID, "expected a size such as 500M or 4.2G, found '%s'", text);
    }
    *size = (uint64_t)llround(bytes);
    return true;
}
