/* Pictures, prepared as Pillow and transformers do it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PICTURE_CHANNELS = 4, PICTURE_MAX_SIDE = 16384 };

struct picture {
    int width, height;
    uint8_t *pixels; /* red, green, blue and one more; the caller frees them, also after a failure */
};

bool picture_read(const char *path, struct picture *picture);

/* Scales the shorter side to `scaled_side`, and keeps the square of `side` in the middle. */
bool picture_crop(struct picture *picture, int scaled_side, int side);
