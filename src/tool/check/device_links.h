// Relocatable code that never had its device link, in its own file or in any other.
#pragma once

#include "check/checked_file.h"

typedef struct {
    CheckedFile *file;
    Strings symbols;
} AwaitedLink;

// Starts as {0}.
typedef struct {
    Map defined;
    VEC(AwaitedLink) awaited;
} DeviceLinks;

// The file may be closed after this.
void device_links_add(DeviceLinks *links, CheckedFile *file);
void device_links_check(const DeviceLinks *links);
