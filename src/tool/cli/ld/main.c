// ld.fatweld, which also has the linkers' own names in the folder that --print-ld-dir gives. It
// starts for every link, so it is a program of its own: the fatweld command loads the libraries
// that wheels need, which takes longer than reading dozens of objects.
#include "base/file.h"
#include "cli/cli.h"
#include "link/link.h"

int main(int argc, char **argv) {
    signals_install();
    SCOPED_ARENA(arena);
    Diag diag = printing_diag(&arena);
    Strings args = {0};
    for (int i = 1; i < argc; i++)
        vec_push(&arena, &args, argv[i]);
    // gcc -B DIR -fuse-ld=gold runs DIR/ld.gold.
    const char *program = argc ? path_base_name(argv[0]) : "";
    const char *flavour = text_equal(program, "ld.fatweld") ? NULL : text_after(program, "ld.");
    static Arena until_exit;
    int status;
    return link_run(&until_exit, flavour, &args, &status, &diag) ? status
                                                                 : print_error(&diag, status);
}
