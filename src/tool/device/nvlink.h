// NVIDIA's device linker, for what cannot be linked as bitcode: cubins and device libraries.
#pragma once

#include "device/assemble.h"

typedef struct {
    const char *path;
    Bytes bytes;
} DeviceLibrary;

typedef VEC(DeviceLibrary) DeviceLibraries;

typedef struct {
    Arch arch;
    VEC(Bytes) cubins; // relocatable
    DeviceLibraries libraries;

    // The result: a linked cubin, or else the names that are undefined.
    Bytes cubin;
    Strings undefined;
} NativeLink;

typedef struct {
    Command command;
    const char *output_path;
} NvlinkRun;

// The path of the nvlink beside ptxas, or else of one on PATH; or null.
const char *nvlink_find(const Assembler *assembler);

bool nvlink_prepare(const Assembler *assembler, const char *nvlink, const NativeLink *link,
                    NvlinkRun *run, Diag *diag);
bool nvlink_collect(const Assembler *assembler, const NvlinkRun *run, int status, NativeLink *link,
                    Diag *diag);
