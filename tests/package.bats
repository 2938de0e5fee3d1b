#!/usr/bin/env bats
# inspect, extract, check --gpu and package, on libraries that nvcc built.
load helpers
load libraries

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export OBJECTS=$PWD
    have flang clang toolkit || return 0
    build_standins
    build_shims
    flang -fPIC -c "$FIXTURES"/{shapes,main}.f90
    local cubins=(-gencode 'arch=compute_75,code=sm_75' -gencode 'arch=compute_80,code=sm_80' -gencode 'arch=compute_90,code=sm_90')
    nvcc -Xcompiler -fPIC -c "${cubins[@]}" -gencode arch=compute_90,code=compute_90 "$ROOT/tests/gpu/plain.cu" -o wide.o
    nvcc_with_descriptor "${cubins[@]}" "$FIXTURES/classify.cu"
    cat >special.cu <<'END'
struct Table { int values[64]; };
__managed__ int tally;
__device__ __noinline__ int pick(const Table &table, int i) { return table.values[i]; }
extern "C" __global__ void special(int i, const __grid_constant__ Table table) { tally = pick(table, i); }
END
    nvcc -Xcompiler -fPIC -c -lineinfo -gencode 'arch=compute_90a,code=[sm_90a,compute_90a]' -gencode arch=compute_100f,code=sm_100f special.cu
    library wide.o special.o -o libboth.so
    library wide.o -o libwide.so
}

library() {
    g++ -shared "$@" -L"$CUDART" -lcudart -Wl,-rpath,"$CUDART"
}

use() {
    needs flang clang toolkit cuobjdump nvdisasm jq
    for file; do cp "$OBJECTS/$file" .; done
}

@test "inspect sums up a library on one screen" {
    use libboth.so
    run -0 fatweld inspect libboth.so
    [[ ${lines[0]} =~ ^"libboth.so: library of "[0-9.]+" kB, with "[0-9.]+" kB of device code in 2 containers"$ ]]
    [[ $output =~ "sm_80   cubin         1 "[^#]*"kB ########################" ]]
    contains "$output" "compression:   5 uncompressed, 2 zstd"
    contains "$output" "oldest driver: CUDA 13.0"
    contains "$output" "type sharing:  it has no Fortran type info"
    ((${#lines[@]} < 24))
}

@test "inspect reads objects, archives and bare containers, and says how types are shared" {
    use wide.o special.o classify.o
    ar rc libboth.a wide.o special.o
    objcopy -O binary -j .nv_fatbin wide.o wide.fatbin
    library classify.o "$OBJECTS/shapes.o" -Wl,-z,undefs -o stock.so
    fatweld retrofit stock.so -o cured.so
    same "$(fatweld inspect --json wide.o libboth.a wide.fatbin stock.so cured.so /bin/true |
        jq -r '.schema, (.files[] | "\(.kind):\(.entry_count):\(.type_sharing)")' | xargs)" \
        "1 object:4:unlinked archive:7:unlinked container:4:unlinked library:3:unprocessed library:3:processed executable:0:no-types"
    same "$(fatweld inspect --json --entries libboth.a | jq -r '.files[0].entries[-1] | "\(.member) \(.section) \(.container)"')" \
        "special.o .nv_fatbin 2"
}

@test "inspect lists kernels, managed variables, grid_constant parameters and MMRA tags" {
    use libboth.so
    same "$(fatweld inspect --json --kernels --managed --grid-constants libboth.so |
        jq -c '.files[0] | [(.kernels | map("\(.name) \(.copies)") | sort), .managed, .grid_constants]')" \
        '[["_Z12read_ballastv 3","special 2"],["tally"],["special:2"]]'
    llvm-as -o unit.bc <<'END'
target triple = "nvptx64-nvidia-cuda"
@counter = addrspace(1) global i32 0
define ptx_kernel void @k(i32 %n, ptr byval([4 x i32]) "nvvm.grid_constant" %p) {
  fence acquire, !mmra !{!{!"as", !"local"}, !{!"as", !"global"}}
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{ptr addrspace(1) @counter, !"managed", i32 1}
END
    llvm-offload-binary -o unit.offload --image=file=unit.bc,triple=nvptx64-nvidia-cuda,arch=sm_90,kind=cuda
    contains "$(fatweld inspect --managed --grid-constants --mmra unit.offload | tr -s ' \n' ' ')" \
        "managed variables: counter grid_constant parameters (in bitcode and PTX): k:2 MMRA tags (in bitcode): as:global as:local"
}

@test "names from a file stay plain text, and decide no path" {
    needs llvm-offload-binary jq
    echo code >code.bc
    llvm-offload-binary -o evil --image=file=code.bc,triple=t,kind=openmp,arch=$'../../\e[2J"\xff\xc2\x9b'
    run -0 fatweld inspect --entries evil
    contains "$output" '../../\x1b[2J"\xff\u009b'
    same "$(fatweld inspect --json evil | jq -r '.files[0].groups[0].target')" '../../\x1b[2J"\xff\u009b'
    mkdir -p deep/folder
    ln -s ../../victim deep/folder/evil.1.________2J____.bc
    fatweld extract evil -o deep/folder
    same "$(find . -type f -newer evil)" ./deep/folder/evil.1.________2J____.bc
}

@test "extract chooses by kind and architecture, and decompresses" {
    use libboth.so
    fatweld extract libboth.so -o out/ptx --kind ptx --arch 90a
    same "$(ls out/ptx)" libboth.so.2.sm_90a.ptx
    assembles out/ptx/*.ptx sm_90a
    same "$(fatweld extract libboth.so -o out --arch sm_75,sm_90 --json | jq -r '.files[].kind' | sort | xargs)" "cubin cubin ptx"
    refuses 0 "would write 7 files" fatweld extract libboth.so -o elsewhere --dry-run
    refuses 1 "libboth.so: it has no such entry" fatweld extract libboth.so -o elsewhere --arch sm_120
    refuses 2 "--kind takes cubin, ptx" fatweld extract libboth.so -o elsewhere --kind sass
}

@test "extract gives the same on one thread, and only whole files after a full disk or a signal" {
    needs strace
    use libboth.so
    export MAKEFLAGS='' ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 # which cannot run under a tracer
    MAKEFLAGS=-j1 fatweld extract libboth.so -o out --json >serial.json
    mv out serial
    fatweld extract libboth.so -o out --json | cmp - serial.json
    diff -r serial out
    refuses 1 "out/libboth.so.1.sm_75.cubin: cannot write: No space left on device" \
        strace -f -o /dev/null -e inject=pwrite64:error=ENOSPC fatweld extract libboth.so -o out
    refuses 143 "" strace -o /dev/null -e inject=mkdir:signal=TERM:when=2 fatweld extract libboth.so -o out
    diff -r serial out
}

@test "check follows NVIDIA's rules for minor versions, a and f targets, and PTX" {
    use wide.o special.o
    # usage: lacking FILE, which prints the GPUs that find no code
    lacking() { exits_0_or_1 fatweld check --json --gpu 70,75,86,89,90,100,103,110,120 "$1" | jq -r '[.files[].findings[].names[]] | join(" ")'; }
    same "$(lacking wide.o)" sm_70
    same "$(lacking special.o)" "sm_70 sm_75 sm_86 sm_89 sm_110 sm_120"
    run -1 fatweld check special.o --gpu sm_120
    contains "$output" "special.cu): no code for sm_120, only sm_90a cubin, sm_90a PTX, sm_100f cubin; build it for sm_120"
    fatweld check wide.o --gpu sm_86,sm_120 --driver 13.0
}

@test "check holds cubins, PTX, codecs and GPUs against the driver" {
    use libwide.so
    run -1 fatweld check libwide.so --gpu sm_90,sm_120 --driver 12.2
    contains "$output" "libwide.so: driver 12.2 does not know sm_120; that GPU needs driver 12.8"
    contains "$output" "container 1 (kernel read_ballast): sm_90 would load its sm_90 cubin, which needs driver 13.0, not 12.2"
    contains "$output" "sm_120 would load its sm_90 PTX, which needs driver 13.0, not 12.2; build it with CUDA 12.2 or older"
    contains "$output" "whose zstd compression needs driver 12.4, not 12.2; build it with CUDA 12.2 or older"
    run -1 fatweld check libwide.so --driver 12.9
    contains "$output" "3 findings"
}

@test "check --load asks the driver, and says plainly when there is none" {
    use libboth.so
    run -0 on_standin fatweld check --load libboth.so
    contains "$output" "libboth.so: the driver loaded 2 modules"
    STANDIN_LOAD_ERROR=209 run -1 on_standin fatweld check --load libboth.so
    contains "$output" "libboth.so: container 2: the driver cannot load it on sm_90"
    CUDA_VISIBLE_DEVICES='' run -1 fatweld check --load libboth.so
    contains "$output" "so nothing was loaded; use --gpu and --driver instead of --load"
}

@test "package keeps what each GPU would load, and the file shrinks and still registers" {
    use libboth.so
    run -0 package libboth.so libslim.so --gpu sm_86,sm_90
    [[ $output =~ "libslim.so: "[0-9.]+" kB -> "[0-9.]+" kB; entries: 3 kept, 4 dropped, 0 compiled" ]]
    same "$(entries libslim.so)" "sm_80.cubin sm_90.cubin sm_90a.cubin"
    (($(stat -c %s libslim.so) < $(stat -c %s libboth.so) / 10))
    gcc "$FIXTURES/open_library.c" -o open_library
    for tool in true strip llvm-strip llvm-strip-14 eu-strip 'patchelf --add-rpath /a/long/enough/folder'; do
        cp libslim.so tried.so
        $tool tried.so
        ./open_library ./tried.so
        contains "$(cuobjdump -sass registered.2.fatbin)" special
    done
}

@test "a file with fixed addresses can be packaged twice over, and then stripped" {
    use wide.o special.o
    echo 'int main(void) { return 0; }' | g++ -no-pie -xc - -xnone wide.o special.o -L"$CUDART" -lcudart -Wl,-rpath,"$CUDART" -o whole
    package whole fewer --gpu sm_80,sm_90 --compress none
    package fewer fewest --gpu sm_90
    package fewest a.out --compress none
    silently strip a.out
    ./a.out
    same "$(entries registered.1.fatbin) $(entries registered.2.fatbin)" "sm_90.cubin sm_90a.cubin"
    contains "$(cuobjdump -sass a.out)" read_ballast
}

@test "a container with nothing for those GPUs keeps its smallest entry, and is reported" {
    use libboth.so
    run -0 package libboth.so libslim.so --gpu sm_75
    contains "$output" "1 container never had code for those GPUs; each keeps its smallest entry: 2"
    same "$(entries libslim.so)" "sm_75.cubin sm_90a.ptx"
    run -0 fatweld package libboth.so --gpu sm_70,sm_75 --dry-run
    contains "$output" "warning: libboth.so: it has no code at all for sm_70"
    cmp libboth.so "$OBJECTS/libboth.so"
}

@test "PTX becomes native code for a GPU that has none, and stays on request or of need" {
    use libwide.so
    package libwide.so native.so --gpu sm_80,sm_120
    same "$(entries native.so)" "sm_120.cubin sm_80.cubin"
    contains "$(cuobjdump -sass -arch sm_120 native.so)" read_ballast
    package libwide.so future.so --gpu sm_80 --keep-ptx
    same "$(entries future.so)" "sm_80.cubin sm_90.ptx"
    run -0 without_ptxas fatweld package libwide.so -o needed.so --gpu sm_120
    contains "$output" "PTX stays, for sm_120 to compile when it loads it: a cubin needs ptxas"
    same "$(entries needed.so)" sm_90.ptx
    run -0 fatweld package libwide.so -o old.so --gpu sm_120 --driver 12.8
    contains "$output" "this ptxas makes cubins that need driver 13.0"
    contains "$output" "its code still needs driver 13.0"
}

@test "the codec is one that the driver can read, and every codec gives back the same code" {
    use libwide.so
    fatweld extract libwide.so -o original
    mkdir out
    for choice in '--compress lz4:lz4' '--driver 12.4:zstd' '--compress none:none' ':zstd'; do
        read -ra options <<<"${choice%:*}"
        package libwide.so out/libwide.so "${options[@]}"
        same "$(fatweld inspect --json out/libwide.so | jq ".files[0].compression.${choice#*:}")" 4
        fatweld extract out/libwide.so -o decoded
        diff -r original decoded
        contains "$(cuobjdump -sass -ptx out/libwide.so)" read_ballast
    done
    refuses 2 "a driver before 12.4 cannot read zstd" fatweld package libwide.so --driver 12.2 --compress zstd
    refuses 2 "--driver takes the CUDA version that nvidia-smi shows" fatweld package libwide.so --driver latest
    refuses 2 "'A1000' is not a GPU" fatweld package libwide.so --gpu A1000
}

@test "a list of GPUs means the same however it is typed" {
    use libwide.so
    fatweld package libwide.so -o clean.so --gpu sm_80,sm_90
    for list in '80-real,90-real' 'SM_90, SM_80' '8.0;9.0' 'sm80 sm_90a' $'8.0;9.0;\r'; do
        fatweld package libwide.so -o typed.so --gpu "$list"
        cmp clean.so typed.so
    done
    fatweld package libwide.so -o typed.so --gpu 8.0 --gpu=9.0
    cmp clean.so typed.so
}

@test "relocatable containers follow the same rules, and their PTX serves a GPU that has no cubin" {
    use
    local targets=(-gencode 'arch=compute_75,code=sm_75' -gencode 'arch=compute_80,code=[sm_80,compute_80]')
    nvcc -dc -Xcompiler -fPIC "${targets[@]}" "$ROOT/tests/gpu/plain.cu"
    nvcc -dlink -Xcompiler -fPIC "${targets[@]}" plain.o -o linked.o
    library plain.o linked.o -o librdc.so
    package librdc.so slim.so --gpu sm_80
    same "$(entries slim.so)" "sm_80.cubin sm_80.cubin"
    run -1 fatweld check slim.so --gpu sm_90
    package librdc.so future.so --gpu sm_80,sm_90
    same "$(entries future.so)" "sm_80.cubin sm_80.cubin sm_80.ptx"
    fatweld check future.so --gpu sm_80,sm_90
}

@test "a container that is exported, or that code or data points at, is left alone" {
    use wide.o special.o
    objcopy --add-symbol first=.nv_fatbin:0,global wide.o
    echo 'extern char first[]; char *pointer = first + 16;' >data.c
    echo 'extern char first[] __attribute__((visibility("hidden"))); char *get(void) { return first; }' >code.c
    echo '{ global: get; pointer; local: *; };' >hidden.map
    gcc -fPIC -c data.c code.c
    for extra in -O1 'data.o -Wl,--version-script=hidden.map' code.o; do
        read -ra extra <<<"$extra"
        library wide.o special.o "${extra[@]}" -o libpinned.so
        run -0 package libpinned.so slim.so --gpu sm_90
        contains "$output" "1 container left alone, being referred to in a way that fatweld does not understand: 1"
        same "$(entries slim.so)" "sm_75.cubin sm_80.cubin sm_90.cubin sm_90a.cubin sm_90.ptx"
        same "$(nm slim.so | grep first)" "$(nm libpinned.so | grep first)"
    done
}

@test "a tree is packaged in place or into a copy, and one bad file stops no other" {
    use
    mkdir -p 'tree/lib dir'
    cp "$OBJECTS/libwide.so" 'tree/lib dir/libwide.so.1'
    cp "$OBJECTS/wide.o" /bin/true tree
    ln -s libwide.so.1 'tree/lib dir/libwide.so'
    run -0 fatweld package tree/ -o copy --gpu sm_90
    contains "$output" "in 2 linked files and 1 other"
    same "$(entries copy/wide.o)" sm_90.cubin
    same "$(entries 'copy/lib dir/libwide.so') $(readlink 'copy/lib dir/libwide.so')" "sm_90.cubin libwide.so.1"
    head -c 5000 "$OBJECTS/libwide.so" >tree/cut.so
    run -1 fatweld package tree --gpu sm_90
    contains "$output" "refused: tree/cut.so: damaged ELF file"
    rm tree/cut.so
    diff -r tree copy
    refuses 1 "tree/inner lies inside tree" fatweld package tree -o tree/inner
}

@test "progress shows on a terminal, and only there" {
    needs script
    use libboth.so
    contains "$(script -qec 'fatweld package libboth.so -o slim.so --gpu 90' /dev/null)" "libboth.so: 0%"
    lacks "$(fatweld package libboth.so -o slim.so --gpu 90 2>&1)" %
}

@test "a Fortran program with fatbins is still patched after packaging, or is retrofitted by it" {
    use classify.o wide.o
    objcopy --localize-symbol classify_a_circle wide.o
    for linker in fatweld bfd; do
        flang -fuse-ld=$linker "$OBJECTS"/{main,shapes}.o wide.o classify.o -L"$CUDART" -lcudart -Wl,-rpath,"$CUDART" -lstdc++ -o whole
        package whole a.out --gpu sm_80,sm_90
        (($(stat -c %s a.out) < $(stat -c %s whole) - 500000))
        fatweld check a.out --gpu sm_80,sm_90
        rm -f calls.log
        silently sh -c './a.out >/dev/null'
        cubins_are_patched registered.2.fatbin 2
        contains "$(calls)" "launch"
    done
}

@test "an OpenMP program that the wrapper linked is right after packaging, on the CPU and for sm_90" {
    use
    link_openmp "$CPU" "$CASES/both_sides.f90" -fuse-ld=fatweld -o whole
    package whole a.out --gpu sm_90
    same "$(./a.out)" "$(right_answer both_sides)"
    link_openmp --offload-arch=sm_75,sm_80,sm_90 -O2 "$CASES/type_is.f90" -fuse-ld=fatweld -o whole
    package whole a.out --gpu sm_90
    same "$(llvm-objdump --offloading a.out | sed -n 's/^arch *//p')" sm_90
    (($(stat -c %s a.out) < $(stat -c %s whole)))
    fatweld check a.out --gpu sm_90
    on_standin ./a.out
    loaded_cubin_is_patched a.out _QMshapesEXdtXcircle
    same "$(grep -E -o '^(un)?register-pages|^launch' calls.log | xargs)" "register-pages launch unregister-pages"
    grep -Fx "$(registration_of a.out)" calls.log
}

@test "a note that another editor has moved still leads to its table" {
    needs patchelf
    use classify.o
    flang -fuse-ld=fatweld "$OBJECTS"/{main,shapes}.o classify.o -L"$CUDART" -lcudart -lstdc++
    before=$(section_field a.out .note.fatweld address)
    patchelf --set-rpath "$CUDART" a.out
    (($(section_field a.out .note.fatweld address) != before))
    fatweld check a.out
    ./a.out
    contains "$(calls)" "main register-pages launch"
}

# Written in large blocks, as installers do, a file is cached and mapped in pieces of up to 2 MiB.
@test "a library is checked and packaged in half its size of memory, however it is cached" {
    BALLAST=$((1 << 20)) fatbin_of large.fatbin "$CUDA_DIR" sm_{80,90}.cubin
    for _ in {1..100}; do fatbins+=(large.fatbin); done
    wrap "${fatbins[@]}" | gcc -shared -xassembler - -o linked.so
    dd if=linked.so of=liblarge.so bs=16M status=none
    local measure=(env ASAN_OPTIONS=quarantine_size_mb=0 /usr/bin/time -f %M -o) # or ASan keeps what is freed
    "${measure[@]}" check.kib fatweld check liblarge.so --gpu H100
    "${measure[@]}" package.kib fatweld package liblarge.so --gpu H100 -o small.so
    half=$(($(stat -c %s liblarge.so) / 2048))
    (($(<check.kib) < half && $(<package.kib) < half))
}
