// What a retrofit adds to the runtime. A linked file has no room for more constructors, so these
// take the places of its first and last, and call those in turn. Likewise for its first destructor.
#include "abi/injection.h"
#include "runtime/runtime.h"

#include <sys/mman.h>

#pragma GCC visibility push(hidden)
extern char fatweld_rt_constants[];

// The retrofit fills this in, which the compiler must not assume away.
__attribute__((section(".data.rel.ro"))) const volatile Injection fatweld_rt_injection;
void *__dso_handle;

Constructor fatweld_rt_first_constructor, fatweld_rt_last_constructor;
Procedure fatweld_rt_destructor;
omp_get_num_devices_type fatweld_rt_no_devices;
int fatweld_rt_own_dl_iterate_phdr(int visit(struct dl_phdr_info *, size_t, void *), void *data);
#pragma GCC visibility pop

extern void __cxa_finalize(void *dso) __attribute__((weak));

static const Elf64_auxv_t *auxiliary_vector;

// glibc leaves this function out of a static program that does not call it, and a retrofit then
// takes this one. Such a program is the only file in its process.
int fatweld_rt_own_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *),
                                   void *data) {
    struct dl_phdr_info file = {.dlpi_addr = (uintptr_t)&fatweld_rt_injection -
                                             fatweld_rt_injection.own_address,
                                .dlpi_name = ""};
    for (const Elf64_auxv_t *entry = auxiliary_vector; entry->a_type != AT_NULL; entry++)
        if (entry->a_type == AT_PHDR)
            file.dlpi_phdr = (const Elf64_Phdr *)entry->a_un.a_val;
        else if (entry->a_type == AT_PHNUM)
            file.dlpi_phnum = (Elf64_Half)entry->a_un.a_val;
    return visit(&file, sizeof file, data);
}

void fatweld_rt_first_constructor(int count, char **args, char **environment) {
    // At the start of a program, the auxiliary vector follows the environment.
    char **last = environment;
    while (last && *last)
        last++;
    auxiliary_vector = last ? (const Elf64_auxv_t *)(last + 1) : NULL;
    // The file can have only one RELRO segment, so ours is protected here.
    mprotect(fatweld_rt_constants, fatweld_rt_injection.constants_size, PROT_READ);
    fatweld_rt_register();
    fatweld_rt_injection.first_constructor(count, args, environment);
}

void fatweld_rt_last_constructor(int count, char **args, char **environment) {
    fatweld_rt_injection.last_constructor(count, args, environment);
    fatweld_rt_start();
}

void fatweld_rt_destructor(void) {
    if (__cxa_finalize)
        __cxa_finalize((void *)&__dso_handle);
    fatweld_rt_injection.destructor();
}

// For the runtime of an earlier fatweld, whose place this one takes.
int fatweld_rt_no_devices(void) {
    return 0;
}

// A PLT word that the loader fills in lazily can be given a function of this file only through a
// resolver.
#define RESOLVER(name, ...)                                                                        \
    __attribute__((visibility("hidden"))) Procedure __wrap_##name;                                 \
    Procedure *fatweld_rt_resolve_##name(void);                                                    \
    Procedure *fatweld_rt_resolve_##name(void) {                                                   \
        return __wrap_##name;                                                                      \
    }

RESOLVER(__cudaRegisterFatBinary)
RESOLVER(_FortranACUFRegisterModule)
TABLE_MAP_FUNCTIONS(RESOLVER)

// The runtime brings its own memmove, memset and strcmp, because a static C library picks those
// through relocations to which a retrofit cannot add. The pointers are volatile, or the compiler
// would turn each loop into a call to itself.
#pragma GCC visibility push(hidden)
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int value, size_t size);
int strcmp(const char *left, const char *right);
#pragma GCC visibility pop

void *memmove(void *to, const void *from, size_t size) {
    for (size_t done = 0; done < size; done++) {
        size_t i = to < from ? done : size - 1 - done;
        ((volatile char *)to)[i] = ((const char *)from)[i];
    }
    return to;
}

void *memset(void *to, int value, size_t size) {
    for (size_t i = 0; i < size; i++)
        ((volatile char *)to)[i] = (char)value;
    return to;
}

int strcmp(const char *left, const char *right) {
    while (*left && *left == *right)
        left++, right++;
    return (unsigned char)*left - (unsigned char)*right;
}
