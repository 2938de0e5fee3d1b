// What the device link leaves in a program: a record in each device image, and a list of those
// images on the host. Only the runtime that was linked with them reads them.
#pragma once

#include "abi/channel.h"
#include "abi/kept_code.h"
#include "abi/table_format.h"
#include "abi/variables.h"

#define IMAGE_RECORD_SYMBOL "__fatweld_image"
// Points at what the record starts with. Under unified memory, libomptarget overwrites the record.
#define FIRST_RECORD_SYMBOL "__fatweld_first_record"
#define LINKED_IMAGES_SYMBOL "fatweld_rt_linked_images"
// An image that has this was wholly built from the launcher's bitcode. It reads no type info on
// the host, and has no type of its own that the host might share.
#define WHOLE_PROGRAM_SYMBOL "__fatweld_whole_program"

enum {
    LINKED_IMAGES_VERSION = 1,
    RECORD_ADDRESS_COUNT = 112,
};

// Device code knows a type or a procedure by its address on the host, its identity, so that both
// sides may use the same descriptors and pointers. The runtime writes these before the first
// launch.
//
// libomptarget wants each variable of a file in all its images, with one size. So fatweld adds only
// this and one pointer. A GPU has it in constant memory, which an instruction reads at no cost.
typedef struct {
    const void *addresses[RECORD_ADDRESS_COUNT];
    const void **const *places; // in device memory: where each further address goes
    VariableTable *variables;   // or null
    uint64_t number;            // of this image in LinkedImages
    HostServices services;
} ImageRecord;

// Host addresses. One is null if the host lacks that thing, and its place then keeps what it has.
typedef TABLE_ARRAY(TableCell) HostAddresses;

typedef struct {
    HostAddresses in_record, in_places;
    ImageNeeds needs;
    LinkedVariables variables;
    KeptUnits from_libraries;
} LinkedImage;

// libomptarget's __tgt_device_image and __tgt_bin_desc.
typedef struct {
    const void *start, *end;
    const OffloadEntry *entries, *entries_end;
} OpenmpImage;

typedef struct {
    uint32_t image_count;
    const OpenmpImage *images;
    const OffloadEntry *entries, *entries_end;
} OpenmpRegistration;

typedef struct {
    uint64_t version;
    OpenmpRegistration registration;
    const LinkedImage *images; // as many as are registered
    ImageRecord *record;       // the host's side of its offload entry, and then of the pointer's
} LinkedImages;
