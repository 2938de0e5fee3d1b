// How the device stage talks to its worker: `fatweld-llvm REQUEST REPORT`.
// request.h writes and reads the first. The report is a list of words (base/words.h), in pairs of a
// key and a value.
#pragma once

// A worker that is built on a later LLVM has that version after its name, as in fatweld-llvm-23.
#define WORKER_PATH "libexec/fatweld/fatweld-llvm"

// The report grows as the work goes on, so its last step says where a crash happened.
#define REPORT_STEP "step"
#define REPORT_ERROR "error"
#define REPORT_WARNING "warning"
#define REPORT_NOTE "note"
#define REPORT_SLOT "slot"
#define REPORT_MANAGED "managed"
#define REPORT_MANAGED_SIZE "managed-size" // follows its name
#define REPORT_HOST_TYPE_READ "host-type-read"
#define REPORT_GRID_CONSTANT "grid-constant"
#define REPORT_MMRA_TAG "mmra-tag"
#define REPORT_PROPERTY "property" // of the image, as KEY=VALUE
#define REPORT_IR "ir"
#define REPORT_IMAGE_NEED "image-need" // one of these four: see ImageNeeds in abi/channel.h
#define NEED_HOST_CALLS "host-calls"   // of the CPU device, which has no other
#define NEED_CHANNEL "channel"
#define NEED_HEAP "heap"
#define NEED_STACK "stack"
#define REPORT_UNDEFINED "undefined"
// NAME;SYMBOL;TYPE;STORAGE SIZE;OFFSET;SIZE;FLAGS, as in a LinkedVariable.
#define REPORT_HOST_VARIABLE "host-variable"
// KERNEL;MAY ALLOCATE;STARTS THREADS, then ;NUMBER;IS WRITTEN for each of those that it reaches.
#define REPORT_KERNEL_VARIABLES "kernel-variables"
#define REPORT_HOST_ADDRESS_IN_RECORD "host-address-in-record"
#define REPORT_HOST_ADDRESS_IN_PLACE "host-address-in-place"

// In a scope that handles each unit by itself, REPORT_UNIT begins a unit, and the keys after it
// describe that unit.
#define REPORT_UNIT "unit"
#define REPORT_UNIT_SIZE "unit-size" // of its part of the output
#define REPORT_WEIGHT "weight"
#define REPORT_SETTINGS "settings"
#define REPORT_OWNS "owns"
#define REPORT_OFFERS "offers"
#define REPORT_NEEDS "needs"
#define REPORT_WANTS "wants"
#define REPORT_KERNEL "kernel"
#define REPORT_VARIABLE "variable"
