// Gives a kernel the host's variables (abi/variables.h).
#pragma once

#include "runtime/kernels/kernels.h"
#include "runtime/maps/tree.h"

// A copy of host memory that stays on the device between launches. The snapshot always has the
// device's bytes, so only changes need travel.
typedef struct {
    char *on_device, *snapshot;
    size_t size;
} Mirror;

// One variable, during one launch.
typedef struct {
    const LinkedVariable *variable;
    Range range;
    const DerivedType *type; // by which its descriptors are found; or null
    char *on_device;
    char *data_on_device; // of a mirrored allocatable
    Range mapped;         // what we have mapped of it; empty if it is mirrored
    bool is_written;      // by the kernel, under this name
    bool comes_back;      // it may be written under any name
    bool was_present;     // by the program's own map
    bool is_surveyed;
} Binding;

// Launches the kernel with its construct's maps, and returns what __tgt_target_kernel does.
typedef int Launcher(const Launch *launch);

// What is known of a launch's variables and of all that they lead to.
typedef struct Survey Survey;

#pragma GCC visibility push(hidden)

// variables.c
int fatweld_rt_launch_with_variables(LoadedImage *image, const Launch *launch, Launcher *launcher);
// On the CPU device, other files' kernels may call this one's code. It then uses the host's own.
void fatweld_rt_prepare_variables(void);
void fatweld_rt_free_variables(LoadedImage *image);

// mirrors.c. These copy, or stop the run.
void fatweld_rt_write_device(int device, void *to, const void *from, size_t size);
void fatweld_rt_read_device(int device, void *to, const void *from, size_t size);
void *fatweld_rt_device_memory(int device, size_t size, const char *name);
// Gives the mirror this size. A new one starts with these bytes.
void fatweld_rt_size_mirror(int device, Mirror *mirror, const char *bytes, size_t size,
                            const char *name);
void fatweld_rt_free_mirror(int device, Mirror *mirror);
// Each exchanges the changes in the bytes that the mirror has at this offset.
void fatweld_rt_send_mirror(int device, Mirror *mirror, size_t offset, Range bytes);
void fatweld_rt_fetch_mirror(int device, Mirror *mirror, size_t offset, Range bytes);

// allocations.c, in the order of their use.
Survey *fatweld_rt_start_survey(int device, VariableTable *table);
void fatweld_rt_survey(Survey *survey, Binding *bindings, size_t count);
// Has each variable that leads to this memory come back.
void fatweld_rt_note_write(Survey *survey, Range range);
void fatweld_rt_lend(Survey *survey);
// While the variables are still on the device.
void fatweld_rt_find_changes(Survey *survey, const Launch *launch, Launcher *launcher);
// Once their data is back. This frees the survey.
void fatweld_rt_apply_changes(Survey *survey);

#pragma GCC visibility pop
