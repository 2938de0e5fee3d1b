// Demangles with libiberty, within limits on the size of the symbol and of the name. Namespaces
// that only identify one build are then dropped, so that the same kernel has the same name in two
// builds.
#include "base/demangle.h"

#include "base/bytes.h"
#include "base/input_limits.h"
#include "base/text.h"

#define HAVE_DECL_BASENAME 1
#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

typedef struct {
    Buffer text;
    jmp_buf when_full;
} Output;

// A short symbol can stand for an endless name, and only a longjmp stops the demangler. That leaks
// nothing, since it keeps all its state on the stack.
static void append(const char *text, size_t size, void *memory) {
    Output *output = memory;
    buffer_add(&output->text, text, size);
    if (output->text.size > LIMIT_NAME_SIZE)
        longjmp(output->when_full, 1);
}

static bool run_demangler(const char *symbol, Output *output) {
    if (setjmp(output->when_full))
        return true;
    // Its own limit is near 1,000 characters, which CUB's and Thrust's kernels often pass.
    return cplus_demangle_v3_callback(symbol, DMGL_NO_RECURSE_LIMIT, append, output);
}

// CUB and Thrust put their version and the build's list of GPUs into a namespace, and nvcc puts a
// unit's hash into one. These fill the line, and would make each build's kernels differ.
static size_t length_of_build_namespace(const char *text) {
    static const char *const starts[] = {"CUB_", "THRUST_", "_V_", "_INTERNAL_"};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        const char *rest = text_after(text, starts[i]);
        size_t length = rest ? strcspn(text, ":<>, ") : 0;
        if (rest && isxdigit((unsigned char)*rest) && !isupper((unsigned char)*rest) &&
            text_starts_with(text + length, "::"))
            return length + strlen("::");
    }
    return 0;
}

static const char *without_build_namespaces(Arena *arena, const char *name) {
    Buffer kept = {.arena = arena};
    for (const char *letter = name; *letter;) {
        size_t skipped =
            letter == name || strchr(":<( ", letter[-1]) ? length_of_build_namespace(letter) : 0;
        if (!skipped)
            buffer_add(&kept, letter, 1);
        letter += skipped ? skipped : 1;
    }
    return buffer_text(&kept);
}

const char *demangle(Arena *arena, const char *symbol) {
    // With -rdc, nvcc puts the unit's name in front of a static kernel's symbol.
    const char *inner = text_starts_with(symbol, "__nv_static_") ? strstr(symbol, "__Z") : NULL;
    const char *mangled = inner ? inner + 1 : symbol;
    Output output = {.text = {.arena = arena}};
    if (!text_starts_with(mangled, "_Z") || strlen(mangled) > LIMIT_SYMBOL_SIZE ||
        !run_demangler(mangled, &output))
        return symbol;
    return without_build_namespaces(arena, buffer_text(&output.text));
}

const char *demangle_template(Arena *arena, const char *symbol) {
    SCOPED_ARENA(temporary);
    Buffer name = {.arena = arena};
    // Within template arguments, a < or a > in parentheses is an operator.
    size_t angles = 0, parentheses = 0;
    for (const char *letter = demangle(&temporary, symbol); *letter; letter++) {
        if (*letter == '<' && !parentheses)
            angles++;
        else if (!angles)
            buffer_add(&name, letter, 1);
        else if (*letter == '(')
            parentheses++;
        else if (*letter == ')' && parentheses)
            parentheses--;
        else if (*letter == '>' && !parentheses)
            angles--;
    }
    return buffer_text(&name);
}
