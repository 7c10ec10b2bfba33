/* Classifies pictures with a ResNet checkpoint, such as microsoft/resnet-50. */
#include "network.h"
#include "picture.h"

#include <stdlib.h>
#include <unistd.h>

enum { N_SHOWN = 5, MAX_SIDE = 2048 };

struct classifier {
    struct checkpoint model;
    int side, scaled_side;
    struct ggml_tensor *image, *logits, *probabilities, *ranking;
    bool prints_logits, prints_time;
};

static bool build(struct classifier *c) {
    const json_t *settings = c->model.preprocessing;
    const int64_t side =
        GGML_MAX(setting(settings, "size"), setting(json_object_get(settings, "size"), "shortest_edge"));
    const double share = json_number_value(json_object_get(settings, "crop_pct"));
    if (side < 1 || side > MAX_SIDE || share < 0.1 || share > 1)
        return ggml_set_error(GGML_ERROR_INVALID,
                              "preprocessor_config.json needs a size up to %d and a crop_pct from 0.1 to 1", MAX_SIDE);
    c->side = (int)side;
    c->scaled_side = (int)(c->side / share);

    struct ggml_context *ctx = checkpoint_new_graph(&c->model);
    c->image = ggml_new_tensor_3d(ctx, GGML_TYPE_F32, side, side, 3);
    c->logits = resnet_build(&c->model, c->image);
    c->probabilities = ggml_soft_max(ctx, c->logits);
    c->ranking = ggml_argsort(ctx, c->probabilities, GGML_SORT_ORDER_DESC);
    ggml_set_output(c->logits);
    ggml_set_output(c->probabilities);
    return checkpoint_allocate(&c->model, c->ranking);
}

static void set_image(const struct classifier *c, const uint8_t *pixels) {
    float *out = c->image->data;
    for (int channel = 0; channel < 3; channel++) {
        const double mean =
            json_number_value(json_array_get(json_object_get(c->model.preprocessing, "image_mean"), channel));
        const double deviation =
            json_number_value(json_array_get(json_object_get(c->model.preprocessing, "image_std"), channel));
        for (int i = 0; i < c->side * c->side; i++)
            *out++ = (float)((pixels[i * PICTURE_CHANNELS + channel] / 255.0 - mean) / deviation);
    }
}

static void print_classes(const struct classifier *c) {
    for (int rank = 0; rank < N_SHOWN && rank < c->ranking->ne[0]; rank++) {
        const int32_t id = ggml_get_i32_1d(c->ranking, rank);
        char key[16];
        snprintf(key, sizeof key, "%d", id);
        const char *label = json_string_value(json_object_get(json_object_get(c->model.config, "id2label"), key));
        printf("%6.2f%%  %s\n", 100 * ggml_get_f32_1d(c->probabilities, id), label ? label : key);
    }
}

static bool classify(struct classifier *c, const char *path) {
    struct picture picture = {0};
    const bool was_read = picture_read(path, &picture) && picture_crop(&picture, c->scaled_side, c->side);
    if (was_read) set_image(c, picture.pixels);
    free(picture.pixels);
    const int64_t start = ggml_time_us();
    if (!was_read || !checkpoint_compute(&c->model)) return false;
    if (c->prints_time) fprintf(stderr, "%.2f ms\n", (double)(ggml_time_us() - start) / 1e3);
    if (!c->prints_logits) print_classes(c);
    for (int i = 0; c->prints_logits && i < c->logits->ne[0]; i++) printf("%.7g\n", ggml_get_f32_1d(c->logits, i));
    return true;
}

int main(int argc, char **argv) {
    struct classifier classifier = {0};
    int n_threads = 0, flag;
    while ((flag = getopt(argc, argv, "t:lv")) != -1 && flag != '?') {
        if (flag == 't') n_threads = atoi(optarg);
        if (flag == 'l') classifier.prints_logits = true;
        if (flag == 'v') classifier.prints_time = true;
    }
    if (flag == '?' || argc - optind < 2) {
        fprintf(stderr,
                "usage: %s [-t THREADS] [-l] [-v] CHECKPOINT_FOLDER PICTURE...\n  -l  print all logits\n  -v  print "
                "the network's time\n",
                argv[0]);
        return 2;
    }
    bool ok = checkpoint_open(&classifier.model, argv[optind], "resnet", n_threads) && build(&classifier);
    for (int i = optind + 1; ok && i < argc; i++) {
        if (i > optind + 1) putchar('\n');
        ok = classify(&classifier, argv[i]);
    }
    if (!ok) fprintf(stderr, "error: %s\n", ggml_last_error()->message);
    checkpoint_close(&classifier.model);
    return !ok;
}
