/* Downloads one file so that an interruption loses nothing and a wrong byte is never kept. */
#pragma once

#include "hub/listing.h"

/* Continues "<path>.part", and renames it to `path` once its checksum is right. Does nothing if `path` is there.
 * If another process is downloading the same file, waits for it. */
bool hub_download(const char *url, const char *token, const struct hub_file *file, const char *path);

bool hub_is_downloaded(const struct hub_file *file, const char *path);
