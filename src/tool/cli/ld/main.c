// ld.fatweld, which also has the linkers' own names in the folder that --print-ld-dir gives. It
// starts for every link, so it is a program of its own: the fatweld command loads the libraries
// that wheels need, which takes longer than reading dozens of objects.
#include "base/file.h"
#include "cli/cli.h"

int main(int argc, char **argv) {
    signals_install();
    SCOPED_ARENA(arena);
    Diag diag = printing_diag(&arena);
    Strings args = {0};
    for (int i = 1; i < argc; i++)
        vec_push(&arena, &args, argv[i]);
    return link_command(argc ? path_base_name(argv[0]) : "", &args, &diag);
}
