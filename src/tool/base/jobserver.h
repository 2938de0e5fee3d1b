// How many jobs may run at once: as make's jobserver allows, or else one for each core.
#pragma once

#include "base/arena.h"

#include <stdbool.h>

typedef struct Jobserver Jobserver;

Jobserver *jobserver_open(Arena *arena);

// Takes a token for one more job beside those that are running, if there is one now.
bool jobserver_take(Jobserver *jobserver);
void jobserver_give_back(Jobserver *jobserver);

// A descriptor that becomes readable when there may be a token. Negative if tokens come only from
// our own jobs.
int jobserver_descriptor(const Jobserver *jobserver);
