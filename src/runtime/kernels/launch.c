// The steps around a launch. The constructor table names these two where it would name
// libomptarget's own, and what they call in turn does the construct's maps (maps/takeover.c).
#include "runtime/kernels/variables.h"

int __real___tgt_target_kernel(KERNEL_PARAMETERS);
int fatweld_rt___tgt_target_kernel(KERNEL_PARAMETERS);
int fatweld_rt___tgt_target_kernel_nowait(KERNEL_PARAMETERS, int32_t waits, void *wait_list,
                                          int32_t others, void *other_list);

static int run(const Launch *launch) {
    const LoadedImage *image = fatweld_rt_image_on(launch->device);
    bool is_alone = image && image->image->needs.sends && fatweld_rt_launch_begins();
    int status = __real___tgt_target_kernel(launch->place, launch->device, launch->teams,
                                            launch->threads, launch->kernel, launch->arguments);
    if (is_alone)
        fatweld_rt_launch_returns();
    return status;
}

int fatweld_rt___tgt_target_kernel(KERNEL_PARAMETERS) {
    return fatweld_rt_launch_with_variables(
        fatweld_rt_image_on(device), &(Launch){place, device, teams, threads, kernel, arguments},
        run);
}

// The task that calls this has already waited for what it depends on.
int fatweld_rt___tgt_target_kernel_nowait(KERNEL_PARAMETERS, int32_t waits, void *wait_list,
                                          int32_t others, void *other_list) {
    (void)waits, (void)wait_list, (void)others, (void)other_list;
    return fatweld_rt___tgt_target_kernel(place, device, teams, threads, kernel, arguments);
}
