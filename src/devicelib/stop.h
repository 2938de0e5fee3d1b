// Ends the run from device code.
#pragma once

_Noreturn void __fatweld_fail(const char *message);
// The host adds the name of the type, or of the procedure.
_Noreturn void __fatweld_fail_at_type(const char *message, const void *identity);
_Noreturn void __fatweld_fail_at_procedure(const char *message, const void *identity);
