// fatweld-llvm LLVM MODULE REQUEST REPORT: loads that library of LLVM's, and runs the worker's
// module on it. See device/protocol.h.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc != 5) {
        (void)fputs("fatweld runs this program itself; see fatweld --help\n", stderr);
        return 2;
    }
    void *module = dlopen(argv[1], RTLD_LAZY | RTLD_GLOBAL) ? dlopen(argv[2], RTLD_NOW) : NULL;
    void (*run)(const char *, const char *) =
        module ? (void (*)(const char *, const char *))dlsym(module, "worker_main") : NULL;
    if (run)
        run(argv[3], argv[4]);
    (void)fprintf(stderr, "%s\n", dlerror());
    return 1;
}
