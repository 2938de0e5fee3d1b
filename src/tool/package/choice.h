// Which of a container's codes stay: whatever the named GPUs might load, and whatever fatweld does
// not understand.
#pragma once

#include "package/selection.h"

typedef struct {
    Codes codes;       // the added ones, and then those that stay, in their order
    bool is_uncovered; // the container has GPU code, but none for any named GPU
    const Code *token; // stays only so that the container is not empty; or null
} Choice;

// The added container holds cubins that were compiled from this one's PTX; it may be null.
Choice choice_make(Arena *arena, const Selection *selection, const Container *container,
                   const Container *added);
