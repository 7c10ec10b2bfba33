#include "picture.h"

#include "util/file.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>
#include <turbojpeg.h>

enum { MAX_FILE_SIZE = 1 << 29, WEIGHT_ONE = 1 << 22 };

static bool allocate(struct picture *picture) {
    if (picture->width < 1 || picture->height < 1 || GGML_MAX(picture->width, picture->height) > PICTURE_MAX_SIDE)
        return ggml_set_error(GGML_ERROR_LIMIT, "a side must have 1 to %d pixels", PICTURE_MAX_SIDE);
    return (picture->pixels = ggml_heap_alloc((size_t)picture->width * picture->height, PICTURE_CHANNELS));
}

static bool decode_png(const struct text *file, struct picture *picture) {
    png_image png = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_memory(&png, file->data, file->size))
        return ggml_set_error(GGML_ERROR_INVALID, "%s", png.message);
    png.format = PNG_FORMAT_RGBA;
    png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
    *picture = (struct picture){(int)png.width, (int)png.height, NULL};
    const bool ok = allocate(picture) && (png_image_finish_read(&png, NULL, picture->pixels, 0, NULL) ||
                                          ggml_set_error(GGML_ERROR_INVALID, "%s", png.message));
    png_image_free(&png);
    return ok;
}

static bool decode_jpeg(const struct text *file, struct picture *picture) {
    tjhandle jpeg = tjInitDecompress();
    const unsigned char *bytes = (const unsigned char *)file->data;
    const bool ok =
        (tjDecompressHeader(jpeg, (unsigned char *)bytes, file->size, &picture->width, &picture->height) == 0 ||
         ggml_set_error(GGML_ERROR_INVALID, "this is neither a PNG nor a JPEG")) &&
        allocate(picture) &&
        (tjDecompress2(jpeg, bytes, file->size, picture->pixels, 0, 0, 0, TJPF_RGBX, 0) == 0 ||
         ggml_set_error(GGML_ERROR_INVALID, "%s", tjGetErrorStr2(jpeg)));
    tjDestroy(jpeg);
    return ok;
}

bool picture_read(const char *path, struct picture *picture) {
    struct text file = {0};
    bool ok = file_read(path, MAX_FILE_SIZE, &file);
    const bool is_png = ok && png_sig_cmp((png_const_bytep)text_string(&file), 0, file.size) == 0;
    ok = ok && ((is_png ? decode_png : decode_jpeg)(&file, picture) || ggml_prefix_error("%s", path));
    text_free(&file);
    return ok;
}

/* Keys' cubic with a = -0.5 */
static double cubic(double x) {
    x = fabs(x);
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? -0.5 * (x - 1) * (x - 2) * (x - 2) : 0;
}

/* Scales the rows to `width` and makes the middle `kept` columns the rows of the picture, so two calls do both sides.
 * Weights and results are rounded as in Pillow: one level of difference shows in the logits. */
static bool scale_and_transpose(struct picture *picture, int64_t width, int kept) {
    uint8_t *pixels = ggml_heap_alloc((size_t)kept * picture->height, PICTURE_CHANNELS), *out = pixels;
    if (!pixels) return false;
    const double stride = (double)picture->width / (double)width, spread = fmax(stride, 1);
    static int32_t weights[PICTURE_MAX_SIDE];
    for (int64_t x = (width - kept) / 2; x < (width - kept) / 2 + kept; x++) {
        const double centre = ((double)x + 0.5) * stride - 0.5;
        const int first = (int)fmax(ceil(centre - 2 * spread), 0),
                  last = (int)fmin(centre + 2 * spread, picture->width - 1);
        double total = 0;
        for (int i = first; i <= last; i++) total += cubic((i - centre) / spread);
        for (int i = first; i <= last; i++)
            weights[i] = (int32_t)lround(cubic((i - centre) / spread) / total * WEIGHT_ONE);
        for (size_t y = 0; y < (size_t)picture->height; y++) {
            for (int channel = 0; channel < PICTURE_CHANNELS; channel++) {
                int64_t sum = WEIGHT_ONE / 2;
                for (int i = first; i <= last; i++)
                    sum += (int64_t)weights[i] * picture->pixels[(y * picture->width + i) * PICTURE_CHANNELS + channel];
                *out++ = (uint8_t)GGML_MIN(GGML_MAX(sum / WEIGHT_ONE, 0), UINT8_MAX);
            }
        }
    }
    free(picture->pixels);
    picture->pixels = pixels;
    picture->width = picture->height;
    picture->height = kept;
    return true;
}

bool picture_crop(struct picture *picture, int scaled_side, int side) {
    const int64_t shorter = GGML_MIN(picture->width, picture->height);
    const int64_t width = (int64_t)scaled_side * picture->width / shorter,
                  height = (int64_t)scaled_side * picture->height / shorter;
    return scale_and_transpose(picture, width, side) && scale_and_transpose(picture, height, side);
}
