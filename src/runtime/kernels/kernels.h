// What the runtime does for the images that fatweld's own device link made.
#pragma once

#include "abi/device_link.h"
#include "runtime/openmp.h"
#include "runtime/services/services.h"

// These bring in Fortran's I/O, so a file has them only if one of its images needs them.
#pragma weak fatweld_rt_start_services
#pragma weak fatweld_rt_launch_begins
#pragma weak fatweld_rt_launch_returns

#pragma GCC visibility push(hidden)

extern const LinkedImages fatweld_rt_linked_images;

typedef struct DeviceVariables DeviceVariables;

// This file's image, as one device has it.
typedef struct {
    int device;
    const LinkedImage *image;
    ImageRecord *record;        // a device address
    DeviceVariables *variables; // null until a kernel needs them
} LoadedImage;

// images.c. The first is a constructor.
void fatweld_rt_register_images(void);
// Loads the image and fills in its addresses, unless that has been done. Null if the device is the
// host or has no image, so that the region will not run there.
LoadedImage *fatweld_rt_image_on(int64_t device);

// libraries.c
void fatweld_rt_check_libraries(const KeptUnits *units);

#pragma GCC visibility pop
