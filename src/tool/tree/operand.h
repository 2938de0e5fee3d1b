// What a user names to a command that only reads: a file, a wheel or a folder, as a list of files.
#pragma once

#include "container/catalog.h"
#include "tree/folder.h"

typedef enum {
    OPERAND_FILE,
    OPERAND_WHEEL,
    OPERAND_FOLDER,
} OperandKind;

typedef struct {
    const char *path; // for a wheel's member, of a temporary file
    const char *name; // for messages
    uint64_t size;
} InnerFile;

typedef VEC(InnerFile) InnerFiles;

typedef struct {
    const char *name;
    OperandKind kind;
    uint64_t size;     // a folder's is that of all its files
    InnerFiles files;  // the file itself, or those that may hold device code
    InnerFiles wheels; // the wheel itself, or those in the folder
    Folder folder;     // all that it holds, if it is one
} Operand;

// Unpacks what it needs to, for as long as the arena lasts. In a folder, a link to a file outside
// counts as that file.
bool operand_open(Arena *arena, const char *path, Operand *operand, Diag *diag);
const char *operand_kind_name(OperandKind kind);

// Whether a file that was met in a folder is taken for a wheel. Other zip archives are not opened.
bool operand_is_wheel_in_folder(const char *path);
