// The command line: arguments in, messages and an exit status out.
#pragma once

#include "base/diag.h"
#include "base/map.h"
#include "base/text.h"

#include <fatweld/fatweld.h>

typedef struct {
    const char *name, *value; // a flag has no value
} Option;

typedef struct {
    Strings operands;
    VEC(Option) options;
} Arguments;

typedef struct {
    const char *name, *help;
    const char *options[20]; // each ends in = if it takes a value
    int (*run)(Arena *arena, const Arguments *arguments, Diag *diag); // returns the exit status
} Syntax;

#define DEVICE_OPTIONS                                                                             \
    "managed=", "grid-constant=", "no-infer-grid-constant", "no-whole-objects", "share-types="

extern const Syntax check_syntax, device_syntax, diff_syntax, extract_syntax, inspect_syntax,
    package_syntax, retrofit_syntax;

// `fatweld compile`. Its arguments are mostly another program's, so it has no Syntax.
int compile_command(Arena *arena, const Strings *args, Diag *diag);
// fatweld-flang: the same for flang, which then also links through fatweld.
int flang_command(Arena *arena, const Strings *args, Diag *diag);

// A folder in fatweld's own tree that has ld.fatweld under each linker's name, for a compiler's -B.
#define LINKER_FOLDER "libexec/fatweld/ld"

// arguments.c
bool arguments_read(Arena *arena, const Strings *args, const Syntax *syntax, Arguments *read,
                    Diag *diag);
// The value that the option was last given: "" for a flag, and null if it was not given.
const char *arguments_value(const Arguments *arguments, const char *name);
// All the values that the option was given, joined by commas; or null.
const char *arguments_list(Arena *arena, const Arguments *arguments, const char *name);
// The flag if that option was given, or 0.
uint64_t arguments_flag(const Arguments *arguments, const char *name, uint64_t flag);
// The device options among the arguments, spelt as for FATWELD_FLAGS.
const char *arguments_device_options(Arena *arena, const Arguments *arguments);

// signals.c
void signals_install(void);

// print.c
Diag printing_diag(Arena *arena);
// A library context that prints its messages. It lasts as long as the arena.
fatweld_context *printing_context(Arena *arena);
// The width from COLUMNS, or else the terminal's, or else one that suits a log.
unsigned printing_width(void);
// Prints the recorded error, and returns the status.
int print_error(const Diag *diag, int status);
// Prints a new error, and returns FATWELD_WRONG_USAGE.
#define print_wrong_usage(diag, ...)                                                               \
    (diag_set_error(diag, __VA_ARGS__), print_error(diag, FATWELD_WRONG_USAGE))
// These print to standard output, and return the exit status.
int print_text(const char *text);
// For a call of the library: its error, or its report if it has one, which is then freed.
int print_outcome(fatweld_context *context, fatweld_status status, fatweld_report *report,
                  const Arguments *arguments);
