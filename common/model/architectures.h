/* The flag that lists what loads and what converts. */
#pragma once

#include <stdbool.h>

/* Prints the list, and ends the program. */
bool architectures_print(void *options, const char *value);

#define ARCHITECTURES_FLAG                                                                                             \
    {                                                                                                                  \
        "--list-architectures", NULL, "print the architectures, and the checkpoints that convert to each",             \
            .apply = architectures_print                                                                               \
    }
