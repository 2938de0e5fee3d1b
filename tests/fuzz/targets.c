#include "base/text.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct {
        const char *name;
        FuzzTarget *run;
    } targets[] = {{"fatbin", fuzz_fatbin},       {"concatenated", fuzz_concatenated},
                   {"offload", fuzz_offload},     {"hip_bundle", fuzz_hip_bundle},
                   {"bare_code", fuzz_bare_code}, {"wheel", fuzz_wheel},
                   {"cubin", fuzz_cubin},         {"ptx", fuzz_ptx},
                   {"linked", fuzz_linked},       {"link_line", fuzz_link_line},
                   {"gpu_list", fuzz_gpu_list},   {"baseline", fuzz_baseline},
                   {"hlfir", fuzz_hlfir},         {"facts", fuzz_facts}};
    const char *name = getenv("FUZZ_TARGET");
    size_t i = 0;
    while (name && i < COUNT_OF(targets) && !text_equal(name, targets[i].name))
        i++;
    require(name && i < COUNT_OF(targets));
    SCOPED_ARENA(arena);
    targets[i].run(&arena, (Bytes){data, size}, &(Diag){.arena = &arena});
    return 0;
}
