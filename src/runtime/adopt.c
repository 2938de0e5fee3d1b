// Stands between another owner of a fatbin and its registration, through the linker's --wrap, to
// register our slots on the owner's handle. An object of its own, linked only where it is needed.
#include "runtime/cuda.h"

typedef __cudaRegisterFatBinary_type _FortranACUFRegisterModule_type;

// flang's runtime may be handed a bare container instead of a wrapper.
static void **register_through(__cudaRegisterFatBinary_type *real, const FatbinWrapper *argument) {
    bool is_wrapper = argument->magic == FATBIN_WRAPPER_MAGIC;
    const TableModule *listed = fatweld_rt_find_module(is_wrapper ? argument->container : argument);
    if (listed && listed->wrapper)
        argument = is_wrapper ? listed->wrapper : listed->wrapper->container;
    void **handle = real(argument);
    if (listed)
        fatweld_rt_adopt_module(listed, handle);
    return handle;
}

__cudaRegisterFatBinary_type __wrap___cudaRegisterFatBinary, __wrap__FortranACUFRegisterModule;

void **__wrap___cudaRegisterFatBinary(const FatbinWrapper *wrapper) {
    return register_through(TABLE_FUNCTION(__cudaRegisterFatBinary), wrapper);
}

void **__wrap__FortranACUFRegisterModule(const FatbinWrapper *wrapper) {
    return register_through(TABLE_FUNCTION(_FortranACUFRegisterModule), wrapper);
}
