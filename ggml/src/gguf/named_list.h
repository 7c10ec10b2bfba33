/* An ordered list of items with distinct names, found by name in logarithmic time. Zero-initialise it. */
#pragma once

#include "ggml.h"

/* The first member of an item. */
struct named {
    char *name;
    int64_t id; /* its place in the list */
};

struct named_list {
    struct named **items;
    size_t count;
    size_t capacity;
    void *tree;
};

/* Appends a zeroed item of `item_size` bytes with a copy of `name`. Fails if the name is taken. */
void *named_list_add(struct named_list *list, const char *name, size_t item_size);
void *named_list_find(const struct named_list *list, const char *name);

/* These free the items and their names, but nothing else that the items point to. */
void named_list_remove(struct named_list *list, struct named *item);
void named_list_free(struct named_list *list);
