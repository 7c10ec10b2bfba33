/* Sizes of files on a command line. */
#pragma once

#include "ggml.h"

/* Reads a positive number of bytes, which K, M, G or T multiply by powers of 1000: "500M", "4.2G". */
bool size_parse(const char *text, uint64_t *size);
