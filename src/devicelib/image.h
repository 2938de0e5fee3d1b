// The record that the runtime fills before the first launch. The device link defines it.
#pragma once

#include "abi/device_link.h"

#ifdef __NVPTX__
extern __attribute__((address_space(4))) const ImageRecord __fatweld_image;
#else
extern const ImageRecord __fatweld_image;
#endif
