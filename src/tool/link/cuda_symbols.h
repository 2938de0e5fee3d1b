// Reads what each CUDA unit defines and needs, and takes from archives what only device code needs.
#pragma once

#include "device/batch.h"
#include "link/cuda_units.h"

// Gives the link's units, then those spares that define what they lack, all with their symbols.
bool cuda_symbols_resolve(Batch *batch, const CudaInputs *inputs, CudaUnits *units, Diag *diag);

// Maps each name that the unit defines, and that the map lacks, to the unit.
void cuda_symbols_add_definitions(Arena *arena, const CudaUnit *unit, Map *definers);

// Whether it is for libdevice to define.
bool cuda_symbol_is_mathematical(const char *name);
// Whether it is neither defined, nor in libdevice, nor sure to come from the driver.
bool cuda_symbol_is_open(const Map *definers, const char *name);
