/* libfatweld: what the commands inspect, extract, diff, check, retrofit and package do, for
   programs. Build with `pkg-config --cflags --libs fatweld`. The manual of each command applies.

   The library never prints or exits, though it aborts if memory runs out. It leaves the process's
   signal handlers, signal masks, children and current CUDA context as they are. Calls may run on
   several threads at once, each with its own context, and a call may start threads of its own.

   A signal that ends the process during a call leaves the input whole, but may leave a temporary
   folder. To prevent that, catch the signal and cancel the call: see fatweld_context_cancel_when.
 */
#ifndef FATWELD_FATWELD_H
#define FATWELD_FATWELD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The first three are also the commands' exit statuses. */
typedef enum {
    FATWELD_DONE = 0,
    FATWELD_REFUSED = 1,
    FATWELD_WRONG_USAGE = 2,
    FATWELD_CANCELLED = 3 /* only after fatweld_context_cancel_when */
} fatweld_status;

/* The version of the library that is running, such as "0.3.0". */
const char *fatweld_version(void);

/* Holds the callbacks and the last error. It serves one call at a time. */
typedef struct fatweld_context fatweld_context;

/* A context with no callbacks. Never null. */
fatweld_context *fatweld_context_new(void);

/* Frees the context and its last error, but no report. Null is allowed. */
void fatweld_context_free(fatweld_context *context);

/* Why the last call failed, or null. It lasts until the next call. Messages hold names from the
   files as they are, so escape them before they reach a terminal. */
const char *fatweld_context_error(const fatweld_context *context);

typedef enum {
    FATWELD_NOTE = 0,
    FATWELD_WARNING = 1
} fatweld_level;

typedef void fatweld_message_listener(void *data, fatweld_level level, const char *message);
typedef void fatweld_progress_listener(void *data, const char *file, double fraction);

/* Sets who hears notes and warnings, and how far work on a file has come, from 0 to 1. Either may
   be null. They run only on the thread that made the call, and their strings last until they
   return. */
void fatweld_context_listen(fatweld_context *context, fatweld_message_listener *on_message,
                            fatweld_progress_listener *on_progress, void *data);

typedef int fatweld_cancel_callback(void *data);

/* Sets a function that later calls ask now and then, or null for none. It may run on several of a
   call's threads at once, so it should do little more than read an atomic flag.

   Once it returns non-zero, the call ends its child programs, removes its temporary files and
   returns FATWELD_CANCELLED. Each output file is then either as it was or complete. */
void fatweld_context_cancel_when(fatweld_context *context, fatweld_cancel_callback *should_cancel,
                                 void *data);

/* What a call found or did. Its strings last until it is freed. */
typedef struct fatweld_report fatweld_report;

/* The report as lines of text, which are safe for a terminal. */
const char *fatweld_report_text(const fatweld_report *report);

/* The report as the command's --json prints it. */
const char *fatweld_report_json(fatweld_report *report);

/* How many findings check made, or how many files of a folder or wheel package refused. */
size_t fatweld_report_finding_count(const fatweld_report *report);

/* Frees the report and its strings. Null is allowed. */
void fatweld_report_free(fatweld_report *report);

/* Each structure of options starts with its own size, so that later releases can add fields.
   Zero is every field's default, and null options are all defaults:

       fatweld_check_options options = {sizeof options, .gpus = "sm_80,sm_90"};

   An older library refuses a field or flag that it does not know, unless that is zero.
   Strings are spelt as on the command line. */
enum {
    FATWELD_DRY_RUN = 1 << 0,  /* extract, retrofit, package */
    FATWELD_KEEP_PTX = 1 << 1, /* package */
    FATWELD_LOAD = 1 << 2,     /* check */

    FATWELD_LIST_ENTRIES = 1 << 3, /* inspect */
    FATWELD_LIST_KERNELS = 1 << 4,
    FATWELD_LIST_MANAGED = 1 << 5,
    FATWELD_LIST_GRID_CONSTANTS = 1 << 6,
    FATWELD_LIST_MMRA = 1 << 7,

    FATWELD_SMALLEST = 1 << 8, /* package */
    FATWELD_DROP_RELOCATABLE = 1 << 9,
    FATWELD_STRIP = 1 << 10
};

typedef struct {
    size_t size;
    uint64_t flags;
    size_t width; /* of a terminal, to which the text shortens kernels' names; 0 for none */
} fatweld_inspect_options;

typedef struct {
    size_t size;
    uint64_t flags;
    size_t width; /* as for inspect */
} fatweld_diff_options;

typedef struct {
    size_t size;
    uint64_t flags;
    const char *kinds, *archs;
} fatweld_extract_options;

typedef struct {
    size_t size;
    uint64_t flags;
    const char *gpus, *driver;
    const char *baseline, *max_size;
} fatweld_check_options;

typedef struct {
    size_t size;
    uint64_t flags;
    const char *output;         /* null: in place */
    const char *device_options; /* as in FATWELD_FLAGS */
} fatweld_retrofit_options;

typedef struct {
    size_t size;
    uint64_t flags;
    const char *output, *device_options;
    const char *gpus, *driver, *compress;
    const char *add_gpus; /* as --add-gpu */
} fatweld_package_options;

/* On FATWELD_DONE the calls below set *report, which the caller frees; otherwise they set it to
   null, and fatweld_context_error says why. Pass null for no report. */

/* Sums up the device code in files, wheels and folders. */
fatweld_status fatweld_inspect(fatweld_context *context, const char *const *files,
                               size_t file_count, const fatweld_inspect_options *options,
                               fatweld_report **report);

/* Writes each entry of a file's device code into the folder, which is made if need be. */
fatweld_status fatweld_extract(fatweld_context *context, const char *file, const char *folder,
                               const fatweld_extract_options *options, fatweld_report **report);

/* Reports what device code grew, shrank, came and went between two files, wheels or folders. */
fatweld_status fatweld_diff(fatweld_context *context, const char *old_file, const char *new_file,
                            const fatweld_diff_options *options, fatweld_report **report);

/* Reports what would go wrong at run time in the files of one program. Findings are not a failure:
   the status is FATWELD_DONE, and fatweld_report_finding_count gives their number. */
fatweld_status fatweld_check(fatweld_context *context, const char *const *files, size_t file_count,
                             const fatweld_check_options *options, fatweld_report **report);

/* Keeps only the device code that the named GPUs need, compressed, in a file, wheel or folder.
   A file that is refused in a folder or wheel counts as a finding, and stops no other. */
fatweld_status fatweld_package(fatweld_context *context, const char *file_or_folder,
                               const fatweld_package_options *options, fatweld_report **report);

/* Makes a linked file share its Fortran types with the device, and says what it did in a note.
   The report's JSON has path, output, changed, size_before, size_after and summary. */
fatweld_status fatweld_retrofit_with_report(fatweld_context *context, const char *file,
                                            const fatweld_retrofit_options *options,
                                            fatweld_report **report);

/* The same with no report. */
fatweld_status fatweld_retrofit(fatweld_context *context, const char *file,
                                const fatweld_retrofit_options *options);

#ifdef __cplusplus
}
#endif

#endif
