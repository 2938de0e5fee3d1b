// How the device stage talks to its worker: two files, a request and a report.
// request.h writes and reads the first. Each line of the report is JSON, [KEY, VALUE], whose value
// is a text (base/json.h) unless its form stands here.
#pragma once

#define WORKER_PATH "libexec/fatweld/fatweld-llvm"

// The report grows as the work goes on, so its last step says where a crash happened.
#define REPORT_STEP "step" // [WHAT, START], with the time of base/timing.h
#define REPORT_END "end"   // that time
#define REPORT_ERROR "error"
#define REPORT_WARNING "warning"
#define REPORT_NOTE "note"
#define REPORT_SLOT "slot"
#define REPORT_MANAGED "managed" // [NAME, SIZE]
#define REPORT_HOST_TYPE_READ "host-type-read"
#define REPORT_GRID_CONSTANT "grid-constant"
#define REPORT_MMRA_TAG "mmra-tag"
#define REPORT_PROPERTY "property" // of the image, as KEY=VALUE
#define REPORT_IR "ir"
#define REPORT_CALLED_WEIGHT "called-weight" // a number
#define REPORT_IMAGE_NEED "image-need"       // one of these four: see ImageNeeds in abi/channel.h
#define NEED_HOST_CALLS "host-calls"         // of the CPU device, which has no other
#define NEED_CHANNEL "channel"
#define NEED_HEAP "heap"
#define NEED_STACK "stack"
#define REPORT_UNDEFINED "undefined"
#define REPORT_LIBRARY_UNIT "library-unit" // its digest, if the image has code or a type from it
// [NAME, SYMBOL, TYPE, OFFSET, SIZE, FLAGS, STORAGE SIZE]
#define REPORT_HOST_VARIABLE "host-variable"
// [KERNEL, MAY ALLOCATE, STARTS THREADS, [[VARIABLE'S NUMBER, IS WRITTEN], ...]]
#define REPORT_KERNEL_USES "kernel-uses"
#define REPORT_HOST_ADDRESS_IN_RECORD "host-address-in-record"
#define REPORT_HOST_ADDRESS_IN_PLACE "host-address-in-place"

// In a task that handles each unit by itself, REPORT_UNIT begins a unit, and the keys after it
// describe that unit.
#define REPORT_UNIT "unit"
#define REPORT_UNIT_SIZE "unit-size" // a number: of its part of the output
#define REPORT_WEIGHT "weight"       // a number
#define REPORT_SETTINGS "settings"
#define REPORT_OWNS "owns"
#define REPORT_OFFERS "offers"
#define REPORT_NEEDS "needs"
#define REPORT_WANTS "wants"
#define REPORT_KERNEL "kernel"
#define REPORT_VARIABLE "variable"
