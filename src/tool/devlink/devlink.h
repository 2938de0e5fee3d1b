// OpenMP's device link: makes an image for each target from the device code of a link's inputs.
//
// Clang would do this before the host's link. It runs inside that instead, where it is known which
// archive members and shared libraries the program has, and where the images' needs can be met.
#pragma once

#include "device/assemble.h"
#include "device/stage.h"
#include "devlink/wrapper_options.h"
#include "format/offload.h"

// An object or a shared library. After `ld -r` an object too may hold several sources.
typedef struct {
    const char *name;
    OffloadImages codes;
    bool is_library;
    unsigned flang_release; // or 0
} DevlinkFile;

typedef struct {
    VEC(DevlinkFile) files;
    const char *output, *sysroot;
    const DeviceOptions *options;
    const WrapperOptions *wrapper;
    Strings folders, libraries;  // the host's -L, and its libraries as the line names them
    Strings names_in_other_code; // symbols of host code that the launcher has not seen
    bool has_runtime;            // the link has libomptarget
    Strings host_descriptors;
    bool has_every_type; // the process will never have others than those
} DevlinkRequest;

typedef struct {
    OffloadImage offload;
    DeviceResult result; // but for its code
    bool is_whole;       // it has no stock code
} DevlinkImage;

typedef VEC(DevlinkImage) DevlinkImages;

// Whether this code has kernels or variables, and so needs an image. On the CPU device other files'
// kernels may call its declare-target procedures, so those count if libomptarget is in the link.
bool devlink_code_needs_image(const OffloadImage *code, bool has_runtime);
bool devlink_knows_target(const OffloadImage *code);

bool devlink_run(Assembler assembler, const DevlinkRequest *request, DevlinkImages *images,
                 Diag *diag);
