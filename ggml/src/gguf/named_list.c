#include "gguf/named_list.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct named *)a)->name, ((const struct named *)b)->name);
}

void *named_list_find(const struct named_list *list, const char *name) {
    const struct named wanted = {.name = (char *)name};
    void *const *node = name ? tfind(&wanted, &list->tree, compare_names) : NULL;
    return node ? *node : NULL;
}

void *named_list_add(struct named_list *list, const char *name, size_t item_size) {
    if (named_list_find(list, name)) {
        ggml_set_error(GGML_ERROR_INVALID, "the name appears twice");
        return NULL;
    }
    if (!ggml_heap_grow(&list->items, &list->capacity, list->count + 1, sizeof(void *))) return NULL;

    const size_t name_size = strlen(name) + 1;
    struct named *item = ggml_heap_alloc(1, item_size + name_size);
    if (!item) return NULL;
    item->name = memcpy((char *)item + item_size, name, name_size);
    item->id = (int64_t)list->count;
    if (!tsearch(item, &list->tree, compare_names)) {
        free(item);
        ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory");
        return NULL;
    }
    list->items[list->count++] = item;
    return item;
}

void named_list_remove(struct named_list *list, struct named *item) {
    tdelete(item, &list->tree, compare_names);
    list->count--;
    for (size_t i = (size_t)item->id; i < list->count; i++) {
        list->items[i] = list->items[i + 1];
        list->items[i]->id--;
    }
    free(item);
}

void named_list_free(struct named_list *list) {
    while (list->count > 0) named_list_remove(list, list->items[list->count - 1]);
    free(list->items);
}
