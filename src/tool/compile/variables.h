// Variables with static storage, which a kernel may reach with no directive (abi/variables.h).
#pragma once

#include "compile/repairs.h"
#include "device/facts.h"

void variables_note_facts(const Mlir *host, UnitFacts *facts);
bool repair_static_variables(Repair *repair);
