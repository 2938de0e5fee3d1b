#include "base/timing.h"

#include "base/text.h"

#include <time.h>

double timing_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

bool timing_is_wanted(void) {
    const char *setting = getenv("FATWELD_LOG");
    return setting && *setting && !text_equal(setting, "0");
}

void timing_note(Diag *diag, const char *step, double seconds) {
    if (timing_is_wanted())
        note(diag, "%7.3f s  %s", seconds, step);
}
