/* Where the rows of a GGUF tensor lie in its source. */
#pragma once

#include "convert/site.h"

/* Appends to the plan the matrices that fill the site's tensor, which is the next to be declared. */
bool layout_gather(struct plan *plan, const struct site *site);
