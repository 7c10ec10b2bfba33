#include "images.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { UNSIGNED_BYTES = 0x800 };

/* An IDX file is a big-endian tag and sizes, and then bytes. Images have three dimensions, and labels one. */
static uint8_t *read_items(gzFile file, unsigned n_dims, size_t *count) {
    uint32_t header[4] = {0};
    if (gzfread(header, sizeof *header, n_dims + 1, file) != n_dims + 1 ||
        ntohl(header[0]) != UNSIGNED_BYTES + n_dims || ntohl(header[1]) > MAX_IMAGES ||
        (n_dims == 3 && (ntohl(header[2]) != SIDE || ntohl(header[3]) != SIDE))) {
        ggml_set_error(GGML_ERROR_INVALID, "this is not an IDX file of up to %d labels or images of %d by %d",
                       MAX_IMAGES, SIDE, SIDE);
        return NULL;
    }
    *count = ntohl(header[1]);
    const size_t size = n_dims == 3 ? SIDE * SIDE : 1;
    uint8_t *items = ggml_heap_alloc(*count, size);
    if (!items || gzfread(items, size, *count, file) == *count) return items;
    ggml_set_error(GGML_ERROR_INVALID, "the file is incomplete");
    free(items);
    return NULL;
}

static uint8_t *read_file(const char *folder, const char *part, unsigned n_dims, size_t *count) {
    char *path = ggml_heap_printf("%s/%s-%s-idx%u-ubyte.gz", folder, part, n_dims == 3 ? "images" : "labels", n_dims);
    if (!path) return NULL;
    gzFile file = gzopen(path, "rb");
    if (!file) ggml_set_error(GGML_ERROR_IO, "%s", strerror(errno));
    uint8_t *items = file ? read_items(file, n_dims, count) : NULL;
    if (!items) ggml_prefix_error("%s", path);
    gzclose(file);
    free(path);
    return items;
}

static bool check_labels(const uint8_t *labels, size_t n_labels, size_t n_images) {
    for (size_t i = 0; i < n_labels; i++) {
        if (labels[i] >= N_CLASSES)
            return ggml_set_error(GGML_ERROR_INVALID, "a label is %d, but there are %d classes", labels[i], N_CLASSES);
    }
    return n_labels == n_images ||
           ggml_set_error(GGML_ERROR_INVALID, "there are %zu labels for %zu images", n_labels, n_images);
}

ggml_opt_dataset_t images_read(const char *folder, const char *part) {
    size_t n = 0, n_labels = 0;
    uint8_t *pixels = read_file(folder, part, 3, &n), *labels = pixels ? read_file(folder, part, 1, &n_labels) : NULL;
    ggml_opt_dataset_t dataset =
        labels && check_labels(labels, n_labels, n)
            ? ggml_opt_dataset_init(GGML_TYPE_F32, GGML_TYPE_F32, SIDE * SIDE, N_CLASSES, (int64_t)n, 1)
            : NULL;
    float *points = ggml_get_data_f32(ggml_opt_dataset_data(dataset)),
          *classes = ggml_get_data_f32(ggml_opt_dataset_labels(dataset));
    for (size_t i = 0; dataset && i < n * SIDE * SIDE; i++) points[i] = (float)pixels[i] / UINT8_MAX;
    for (size_t i = 0; dataset && i < n * N_CLASSES; i++) classes[i] = labels[i / N_CLASSES] == i % N_CLASSES ? 1 : 0;
    free(labels);
    free(pixels);
    return dataset;
}
