// The output is written to a temporary file, and opened again with the same readers as any input. A
// fault in an edit then leaves the user's file as it was.
#include "container/edited_file.h"

#include "base/replacement.h"

#include <unistd.h>

static bool copy(const MappedFile *input, int fd) {
    return ftruncate(fd, (off_t)input->bytes.size) == 0 &&
           piece_write(piece_of_file(input, input->bytes), fd, 0);
}

bool edited_file_write(const Catalog *input, const Editor *editor, int fd, const char *path,
                       const char *name, Diag *diag) {
    if (!(editor ? editor_write(editor, fd) : copy(&input->file, fd)))
        return fail(diag, "%s: cannot write: %m; nothing has changed", name);
    SCOPED_ARENA(arena);
    Catalog output;
    return !editor ||
           (catalog_open(&arena, path, "the result", &output, diag) &&
            editor_new(&arena, &output.linked, &output.file, diag)) ||
           fail(diag, "%s: left as it was, because the edited file did not read back (%s)",
                input->name, diag->error);
}

bool edited_file_publish(const Catalog *input, const Editor *editor, const MappedFile *model,
                         const char *output, Diag *diag) {
    SCOPED_ARENA(arena);
    Replacement replacement;
    return replacement_open(&arena, output, &replacement, diag) &&
           edited_file_write(input, editor, replacement.fd, replacement.temporary, output, diag) &&
           replacement_commit(&replacement, model, diag);
}
