// Takes Fortran's objects to an OpenMP device whole, and keeps them there at no cost.
//
// flang hands libomptarget a list of entries for each construct. It sizes a polymorphic object by
// its declared type, and describes components through mappers, which make several entries for each
// element at every construct. So the runtime reads each list first, and takes over the entries of
// any object that is polymorphic or has allocatable or pointer components. Such an object is a
// *root*. Everything else goes on to libomptarget, unless it touches memory that is ours.
//
//   A *block* is a range of host memory with a copy on the device, and counts of who needs it.
//   A *slot* is a descriptor inside a block. It goes out with the device's address for its data,
//     and never comes back.
//   A *record* lists the blocks that a root leads to, with a copy of every descriptor on the way.
//     A later construct compares those copies with the host's, and walks again only if one differs.
//
// libomptarget cannot see our blocks. It gets their addresses as literal arguments, and every call
// that could ask about them comes to us first, from whichever file of the process it is made.
//
//   calls.c       this file's own calls of libomptarget
//   roots.c       adds variables to a kernel's list
//   takeover.c    makes one file's runtime stand in for libomptarget in the whole process
//   stand_ins.c   what then runs in libomptarget's place
//   forms.c       how the lists of flang's releases differ
//   entries.c     reads a list: which entries are roots, and of what shape
//   sections.c    which elements of an array an entry means
//   mappers.c     what can be learnt from a mapper
//   constructs.h  the counts and copies that a construct calls for, in enter.c and exit.c
//   records.c     keeps a root's record true
//   walk.c        finds what a root leads to
//   blocks.c      plans, makes and frees blocks
//   transfers.c   moves their bytes
//   lender.c      the blocks that libomptarget has, which we borrow
#pragma once

#include "abi/fortran.h"
#include "runtime/runtime.h"

// The bits of an entry's type.
enum {
    MAP_TO = 0x1,
    MAP_FROM = 0x2,
    MAP_ALWAYS = 0x4,
    MAP_DELETE = 0x8,
    MAP_POINTER_AND_OBJECT = 0x10, // the base is where the object's address is kept
    MAP_PARAMETER = 0x20,          // of the kernel
    MAP_RETURN = 0x40,             // the base is to be replaced by its address on the device
    MAP_PRIVATE = 0x80,
    MAP_LITERAL = 0x100,
    MAP_IMPLICIT = 0x200, // a part of it may be on the device already
    MAP_PRESENT = 0x1000,
    MAP_HOLD = 0x2000,   // only the end of its own construct lets go of it
    MAP_ATTACH = 0x4000, // the base is a pointer, and the entry only asks for its translation
};
#define MAP_STRIDED ((int64_t)0x100000000000)
// Our own, alone in a list: it asks for a byte of its range that is on the device, in its base.
#define MAP_QUESTION ((int64_t)0x80000000000 | MAP_LITERAL)
// The number of the entry that this one is a part of. A part has no reference count of its own.
#define MAP_MEMBER_OF ((int64_t)0xffff000000000000)

// It passes one entry for each part of the object to __tgt_push_mapper_component.
typedef void Mapper(void *handle, void *base, void *begin, int64_t size, int64_t type,
                    const char *name);

// The entries of a construct, as libomptarget takes them. The last two arrays may be null.
typedef struct {
    int32_t count;
    char **bases, **begins;
    int64_t *sizes, *types;
    const char **names;
    Mapper **mappers;
} MapList;

// libomptarget's KernelArgsTy.
typedef struct {
    uint32_t version;
    int32_t count;
    char **bases, **begins;
    int64_t *sizes, *types;
    const char **names;
    Mapper **mappers;
    uint64_t trip_count, flags; // since version 2
} KernelArguments;

enum {
    KERNEL_NOWAIT = 1, // a flag
};

// The parameters of __tgt_target_kernel.
typedef struct {
    void *place;
    int64_t device;
    int32_t teams, threads;
    void *kernel;
    KernelArguments *arguments;
} Launch;
