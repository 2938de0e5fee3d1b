// fatweld as a linker, under whichever of the linkers' names it was started.
#include "link/link.h"
#include "cli/cli.h"

int link_command(const char *program, const Strings *args, Diag *diag) {
    // gcc -B DIR -fuse-ld=gold runs DIR/ld.gold.
    const char *flavour = text_equal(program, "ld.fatweld") ? NULL : text_after(program, "ld.");
    static Arena until_exit;
    int status;
    return link_run(&until_exit, flavour, args, &status, diag) ? status : print_error(diag, status);
}
