#include "model/architectures.h"

#include <stdlib.h>
#include <string.h>

#include "convert/archs.h"
#include "flags/tool.h"
#include "llama.h"

enum { NAME_WIDTH = 16 };

bool architectures_print(void *options, const char *value) {
    (void)options, (void)value;
    printf("%-*s %s\n", NAME_WIDTH, "GGUF", "model_type in config.json");
    for (size_t i = 0; llama_architecture_name(i); i++) {
        const char *name = llama_architecture_name(i);
        int padding = NAME_WIDTH - printf("%s", name);
        for (size_t row = 0; convert_arch_at(row); row++) {
            if (strcmp(convert_arch_at(row)->name, name) != 0) continue;
            printf("%*s ", padding, "");
            for (const char *c = convert_arch_at(row)->model_types; *c; c++) putchar(*c == '|' ? ' ' : *c);
            padding = 0;
        }
        putchar('\n');
    }
    exit(tool_finish(true));
}
