// PTX text, as tokens and top-level declarations. Tokens point into the text, so a caller can
// edit it and leave everything else as it was.
#pragma once

#include "base/bytes.h"
#include "base/diag.h"
#include "base/vec.h"
#include "format/arch.h"

typedef struct {
    unsigned major, minor;
    Arch arch;
    bool has_debug_info;
} PtxHeader;

// False if the text does not start as PTX does.
bool ptx_read_header(Bytes text, PtxHeader *header);

// A token is a word (with its dots, as in ld.global.u64), a string or one other character.
typedef struct {
    const Bytes *first, *end;
} PtxTokens;

typedef enum {
    PTX_VARIABLE,
    PTX_FUNCTION,
    PTX_KERNEL,
} PtxKind;

typedef struct {
    PtxKind kind;
    const char *name;
    bool is_defined; // here, rather than declared
    uint64_t size;   // of a variable
    PtxTokens all;
    PtxTokens body; // a function's statements or a variable's initial value; may be empty
} PtxDeclaration;

typedef struct {
    Bytes text;
    PtxHeader header;
    VEC(PtxDeclaration) declarations;
} Ptx;

bool ptx_read(Arena *arena, Bytes text, Ptx *ptx, Diag *diag);

// Whether a word such as .global stands before the declaration's body.
bool ptx_has_word(const PtxDeclaration *declaration, const char *word);
// A variable's initial bytes, as far as they are given. Addresses read as zero.
Bytes ptx_initial_value(Arena *arena, const PtxDeclaration *variable);

// Takes the next instruction or directive off the front of a body, without labels, braces and
// its semicolon. False at the end.
bool ptx_next_statement(PtxTokens *body, PtxTokens *statement);
// The operation of a statement, after any predicate.
const Bytes *ptx_operation(PtxTokens statement);
// The token that names what a call statement calls; null for other statements.
const Bytes *ptx_callee(PtxTokens statement);

// Copies a text from start to end, while the caller adds to the copy or skips parts.
typedef struct {
    Reader old;
    size_t done; // of the old text
    Buffer new;
} PtxEditor;

PtxEditor ptx_editor(Arena *arena, Bytes text);
void ptx_editor_copy_up_to(PtxEditor *editor, const uint8_t *place);
void ptx_editor_skip_to(PtxEditor *editor, const uint8_t *place);
Bytes ptx_editor_finish(PtxEditor *editor);
