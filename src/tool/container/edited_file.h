// Writes an edited file out, and reads it again before anyone relies on it.
#pragma once

#include "container/catalog.h"
#include "elf/editor.h"

// Writes into an empty file, given both as a descriptor and as a path. `name` is for messages. With
// a null editor, the input is copied.
bool edited_file_write(const Catalog *input, const Editor *editor, int fd, const char *path,
                       const char *name, Diag *diag);

// Writes the file and renames it to `output`, with the mode, owner and attributes of `model`.
bool edited_file_publish(const Catalog *input, const Editor *editor, const MappedFile *model,
                         const char *output, Diag *diag);
