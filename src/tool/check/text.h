// The text of a check. A few findings are given in full, and many are grouped to fit one screen.
#pragma once

#include "check/checked_file.h"
#include "tree/operand.h"

// What the user named, and the files that it stands for.
typedef struct {
    Operand operand;
    CheckedFiles files;
} CheckedOperand;

typedef VEC(CheckedOperand) CheckedOperands;

// The report's count of findings must be set.
void check_write_text(const CheckedOperands *operands, bool has_asked_driver, Report *report);
