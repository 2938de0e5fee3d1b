// The steps around a launch. The constructor table names these two where it would name
// libomptarget's own, and what they call in turn does the construct's maps (maps/takeover.c).
#include "runtime/kernels/kernels.h"

#define KERNEL_PARAMETERS                                                                          \
    void *place, int64_t device, int32_t teams, int32_t threads, void *kernel, void *arguments

int __real___tgt_target_kernel(KERNEL_PARAMETERS);
int fatweld_rt___tgt_target_kernel(KERNEL_PARAMETERS);
int fatweld_rt___tgt_target_kernel_nowait(KERNEL_PARAMETERS, int32_t waits, void *wait_list,
                                          int32_t others, void *other_list);

int fatweld_rt___tgt_target_kernel(KERNEL_PARAMETERS) {
    const LoadedImage *image = fatweld_rt_image_on(device);
    bool is_alone = image && image->image->needs.sends && fatweld_rt_launch_begins();
    int status = __real___tgt_target_kernel(place, device, teams, threads, kernel, arguments);
    if (is_alone)
        fatweld_rt_launch_returns();
    return status;
}

// The task that calls this has already waited for what it depends on.
int fatweld_rt___tgt_target_kernel_nowait(KERNEL_PARAMETERS, int32_t waits, void *wait_list,
                                          int32_t others, void *other_list) {
    (void)waits, (void)wait_list, (void)others, (void)other_list;
    return fatweld_rt___tgt_target_kernel(place, device, teams, threads, kernel, arguments);
}
