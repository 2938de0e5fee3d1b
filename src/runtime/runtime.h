// The runtime is linked into users' programs, one hidden copy in each executable or library.
// It walks that file's constructor table, and needs only libc.
#pragma once

#include "abi/table_format.h"

#include <link.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

extern const Table fatweld_rt_table;

#define table_each(item, array)                                                                    \
    for (__typeof__(*(array).items) *item = (array).items;                                         \
         item && item < (array).items + (array).count; item++)

// A function from the table, with the type <name>_type. Null if the program lacks it.
#define TABLE_FUNCTION(name) ((name##_type *)fatweld_rt_table.functions[TABLE_FUNCTION_##name])

typedef int omp_get_num_devices_type(void);
typedef int omp_get_initial_device_type(void);
typedef void *omp_get_mapped_ptr_type(const void *host, int device);
typedef void *omp_target_alloc_type(size_t size, int device);
typedef void omp_target_free_type(void *memory, int device);
typedef int omp_target_memcpy_type(void *to, const void *from, size_t size, size_t to_offset,
                                   size_t from_offset, int to_device, int from_device);

// start.c: the two constructors, and activation.
extern bool fatweld_rt_mends_maps;
void fatweld_rt_register(void);
void fatweld_rt_start(void);
int fatweld_rt_on_event(TableEvent event);
void fatweld_rt_before_launch(void);
void fatweld_rt_await_launch(void);
// Runs the function at exit, or when this library is closed.
void fatweld_rt_at_unload(void (*function)(void *unused));

// broadcast.c: tells every loaded file that fatweld made. Returns 1 if any of them does.
int fatweld_rt_broadcast(TableEvent event);
// The tables of the loaded files that fatweld made, counted from 0; null after the last.
const Table *fatweld_rt_loaded_table(size_t number);
// The table of the file that an address lies in; or null.
const Table *fatweld_rt_table_at(const void *address);

// notes.c. The owner is the start of the note's name. Null if the file has no such note.
const Elf64_Nhdr *fatweld_rt_find_note(const struct dl_phdr_info *file, const char *owner,
                                       uint32_t type);

// maps/takeover.c, which only some files have. Has this runtime or another serve all maps.
void fatweld_rt_serve_maps(void);

// patch.c
void fatweld_rt_patch(const TableImage *image);

// modules.c
void fatweld_rt_register_modules(void);
// For another owner's fatbin: finds it by its container, and later adds our part to its handle.
const TableModule *fatweld_rt_find_module(const void *container);
void fatweld_rt_adopt_module(const TableModule *listed, void **handle);
bool fatweld_rt_fill_slots(void);
// Loads the variable's module if need be. Null if there is no GPU.
void *fatweld_rt_managed_address(const void *host_copy, bool *is_known);

// openmp.c
void fatweld_rt_fill_openmp_cells(void);
void fatweld_rt_take_new_procedures(void);

// pages.c. Says which of the GPUs in use can read the type info.
typedef enum {
    REACH_EVERY_GPU,
    REACH_NOT_EVERY_GPU,
    REACH_NO_GPU, // none can be used just now
} Reach;
Reach fatweld_rt_register_pages(void);
// Warns if the program has moved on to a GPU that cannot.
void fatweld_rt_judge_current_gpu(void);

// segments.c: where an address is mapped.
typedef struct {
    const char *file; // "" for the executable
    int protection;
    const char *protected_end; // RELRO leaves a last, partial page writable
} Segment;
bool fatweld_rt_find_segment(const void *address, Segment *segment);
const char *fatweld_rt_page_start(const void *address);
const char *fatweld_rt_page_end(const void *address);
size_t fatweld_rt_page_size(void);

// log.c. fatweld_rt_log prints only under FATWELD_LOG=1.
__attribute__((format(printf, 1, 2))) void fatweld_rt_log(const char *format, ...);
__attribute__((format(printf, 1, 2))) void fatweld_rt_warn(const char *format, ...);
// Prints the message and aborts.
__attribute__((format(printf, 1, 2), noreturn)) void fatweld_rt_stop(const char *format, ...);

#pragma GCC visibility pop

// Weak, because a static program has no use for them and its link would warn.
#include <dlfcn.h>
#pragma weak dlopen
#pragma weak dlsym
