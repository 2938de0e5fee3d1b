// The runtime's errors, which the host reports.
#include <flang-rt/runtime/terminator.h>

namespace Fortran::runtime {

// Crash calls these two around fatweld::crash.
void Terminator::CrashHeader() const {
}

void Terminator::CrashFooter() const {
    __builtin_unreachable();
}

void Terminator::CheckFailed(const char *predicate, const char *file, int line) const {
    Crash("Internal error: RUNTIME_CHECK(%s) failed at %s(%d)", predicate, file, line);
}

void Terminator::CheckFailed(const char *predicate) const {
    CheckFailed(predicate, sourceFileName_, sourceLine_);
}

} // namespace Fortran::runtime
