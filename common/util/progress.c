#include "util/progress.h"

#include <unistd.h>

#include "flags/tool.h"

enum { BAR_WIDTH = 20, REDRAW_US = 100000 };

void progress_update(struct progress *progress, uint64_t done, uint64_t total) {
    const int64_t now = ggml_time_us();
    if (!progress->start_us) {
        progress->start_us = now;
        progress->start_bytes = done;
    }
    if (now - GGML_MAX(progress->start_us, progress->drawn_us) < REDRAW_US) return;
    if (done > total || !total || tool_is_quiet() || !isatty(STDERR_FILENO)) return;
    progress->drawn_us = now;

    const double share = (double)done / (double)total;
    const int filled = (int)(share * BAR_WIDTH);
    const double rate = (double)(done - GGML_MIN(done, progress->start_bytes)) / (double)(now - progress->start_us);
    fprintf(stderr, "\r%.24s [%.*s%*s] %3.0f%% of ", progress->label, filled,
            "====================", BAR_WIDTH - filled, "", share * 100);
    if (progress->unit) {
        fprintf(stderr, "%.0f %s\033[K", (double)total, progress->unit);
    } else {
        fprintf(stderr, "%.0f MB, %.1f MB/s\033[K", (double)total / 1e6, rate);
    }
}

void progress_end(struct progress *progress) {
    if (progress->drawn_us) fputs("\r\033[K", stderr);
    progress->start_us = progress->drawn_us = 0;
}
