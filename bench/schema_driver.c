/* Turns the JSON Schema on standard input into GBNF on standard output. */
#include <stdlib.h>

#include "schema/schema.h"

int main(void) {
    json_t *schema = json_loadf(stdin, 0, NULL);
    struct text gbnf = {0};
    const bool ok = schema_append_rules(&gbnf, schema, "root");
    fputs(ok ? gbnf.data : ggml_last_error()->message, ok ? stdout : stderr);
    text_free(&gbnf);
    json_decref(schema);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
