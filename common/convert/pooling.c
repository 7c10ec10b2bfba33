#include "convert/pooling.h"

#include "convert/json_file.h"
#include "convert/settings.h"
#include "util/folder.h"

#define POOLING_FILE "1_Pooling/config.json"

static int find_mode(const json_t *module) {
    static const struct {
        const char *name, *old_switch;
    } modes[] = {
        [POOLING_MEAN] = {"mean", "pooling_mode_mean_tokens"},
        [POOLING_FIRST] = {"cls", "pooling_mode_cls_token"},
        [POOLING_LAST] = {"lasttoken", "pooling_mode_lasttoken"},
    };
    for (int mode = POOLING_MEAN; mode <= POOLING_LAST; mode++) {
        if (setting_is(module, "pooling_mode", modes[mode].name) ||
            json_is_true(setting(module, modes[mode].old_switch)))
            return mode;
    }
    return 0;
}

bool pooling_read(struct model_config *config, const char *folder) {
    if (!folder_holds(folder, POOLING_FILE)) return true;
    if (folder_holds(folder, "2_Dense")) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s/2_Dense: layers after the pooling are not supported", folder);
    }
    json_t *module = json_read_object(folder, POOLING_FILE);
    if (!module) return false;
    const int mode = find_mode(module);
    json_decref(module);
    return mode ? config_set_key(config, "pooling_type", json_integer(mode))
                : ggml_set_error(GGML_ERROR_UNSUPPORTED,
                                 "%s/" POOLING_FILE ": only mean, first-token and last-token pooling are supported",
                                 folder);
}
