#!/usr/bin/env bats
# fatweld as users get it: installed, packed, and as a library. Nothing here uses the build's own copy.
load helpers
load libraries

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    [[ -e $ROOT/.git ]] && have git flang clang || return 0
    build_shims
    flang -O2 -fopenmp "$CPU" -c "$CASES/type_is.f90"
    export OBJECT=$PWD/type_is.o PREFIX="$PWD/moved 移動/prefix"
    git clone -q "file://$ROOT" clone
    LLVM_SOURCE=$(cd "$ROOT" && realpath -qe "${LLVM_SOURCE-.tools/llvm-source}") || true
    export LLVM_SOURCE
    reuse_slow_objects clone/build
    make_plainly -C clone install DESTDIR="$PWD/staged" PREFIX=/opt/fatweld
    mkdir "moved 移動"
    mv staged/opt/fatweld "$PREFIX"
}

setup() {
    enter_test_folder
    [[ -n ${OBJECT:-} ]] || skip "needs git, a checkout, flang and clang"
    PATH=${PATH//"$BUILD/bin:"/}
}

# Without this run's settings, and unoptimised to save time.
make_plainly() {
    env -u MAKEFLAGS -u BUILD -u SANITIZE -u PREFIX make -s -j2 CFLAGS=-O0 "$@"
}

# LLVM's Fortran runtime takes minutes to compile for the GPU. Its OpenMP runtime is built anew.
reuse_slow_objects() {
    [[ -d $BUILD/obj/nvptx64 ]] || return 0
    mkdir -p "$1/obj"
    cp -r "$BUILD/obj/nvptx64" "$1/obj"
    rm -r "$1/obj/nvptx64/openmp"
    find "$1" -exec touch -r "$1/obj" {} +
}

# usage: does_the_main_job PREFIX
does_the_main_job() {
    PATH=$1/bin:$PATH
    link_openmp "$CPU" "$OBJECT" -fuse-ld=fatweld -o linked
    link_openmp "$CPU" "$OBJECT" -o retrofitted
    fatweld retrofit retrofitted
    same "$(./linked) $(./retrofitted)" "$(right_answer type_is) $(right_answer type_is)"
    fatweld device "$FIXTURES/constants.ll" -o unit.ptx
    contains "$(<unit.ptx)" Xhostaddr
}

# With no flag but the two, and no flang on PATH. usage: builds_heat_for_a_gpu PREFIX
builds_heat_for_a_gpu() {
    needs cmake device-runtime ptxas nvdisasm
    PATH=$1/bin:${PATH//"$LLVM_DIR/bin:"/} FC=fatweld-flang \
        cmake -S "$1/share/doc/fatweld/examples/heat" -B heat -DOFFLOAD=--offload-arch=sm_90
    MAKEFLAGS='' cmake --build heat
    same "$(on_simulator heat/heat)" "$(heat/heat_on_host)"
}

@test "a clone installs under DESTDIR and PREFIX, and the tree works after being moved" {
    does_the_main_job "$PREFIX"
    builds_heat_for_a_gpu "$PREFIX"
}

@test "the device runtime is installed with its licence, and is the same wherever its source lies" {
    needs device-runtime
    cmp {"$BUILD","$PREFIX"}/lib/fatweld/nvptx64/openmp.bc
    same "$("$PREFIX/bin/fatweld" --print-device-lib-dir)" "$PREFIX/lib/fatweld/nvptx64"
    grep -q 'LLVM Exceptions' "$PREFIX/share/doc/fatweld/licences/llvm-openmp.txt"
}

@test "the source package builds, installs and works, and with no source of LLVM says what is left out" {
    make_plainly -C "$ROOT" dist BUILD="$PWD"
    tar -xf fatweld-*.tar.gz
    unset LLVM_SOURCE
    run -0 make_plainly -C fatweld-*/ install PREFIX="$PWD/prefix"
    contains "$output" "its device runtimes were not built"
    run -2 make_plainly -C fatweld-*/ LLVM_SOURCE="$PWD"
    contains "$output" "LLVM_SOURCE must be the top folder of LLVM 22's source"
    rm -r fatweld-*/
    does_the_main_job "$PWD/prefix"
    refuses 1 "make build-deps" fatweld --print-device-lib-dir
    needs ptxas
    fatweld-flang -fopenmp --offload-arch=sm_90 -c "$CASES/gpu/reductions.f90"
    refuses 1 LLVM_SOURCE fatweld-flang -fopenmp --offload-arch=sm_90 reductions.o
}

@test "the Debian package installs, works, and is removed whole" {
    needs dpkg dpkg-shlibdeps apt-get
    make_plainly -C "$BATS_FILE_TMPDIR/clone" deb
    cp "$BATS_FILE_TMPDIR"/clone/build/fatweld_*.deb fatweld.deb
    contains "$(dpkg-deb -f fatweld.deb Depends)" libllvm22
    contains "$(apt-get install --simulate --reinstall ./fatweld.deb)" "Inst fatweld"
    # Into a root of its own, where nothing else is installed.
    mkdir -p root/var/lib/dpkg
    local dpkg=(env PATH="$PATH:/usr/sbin:/sbin" dpkg --root="$PWD/root" --log=/dev/null "--force-depends,not-root")
    "${dpkg[@]}" --install fatweld.deb
    silently "${dpkg[@]}" --verify fatweld
    grep -q 'GNU General Public' root/usr/share/doc/fatweld/licences/libiberty-dev.txt
    does_the_main_job "$PWD/root/usr"
    builds_heat_for_a_gpu "$PWD/root/usr"
    "${dpkg[@]}" --purge fatweld
    same "$(ls root)" var
}

@test "the README's commands work as written" {
    needs toolkit cuobjdump device-runtime
    cd "$BATS_FILE_TMPDIR/clone"
    ln -sf "$ROOT/.tools" .
    sed '/^program/,$d' "$CASES/objects/parallel_data.f90" >shapes.f90
    sed -n '/^program/,$p' "$CASES/objects/parallel_data.f90" >main.f90
    flang -O2 -fopenmp --offload-arch=sm_90 -c shapes.f90 main.f90
    flang -fopenmp --offload-arch=sm_90 shapes.o main.o -o old_solver -Xoffload-linker -L"$PREFIX/lib/fatweld/nvptx64"
    nvcc -shared -Xcompiler -fPIC -gencode=arch=compute_75,code=sm_{75,80,90} "$ROOT/tests/gpu/plain.cu" -o libsolver.so
    # The suite cannot run all of itself.
    run -0 env -u MAKEFLAGS -u BUILD -u SANITIZE -u PREFIX -u WERROR CFLAGS=-O0 TESTS=harness CUDA_VISIBLE_DEVICES= \
        HOME="$BATS_TEST_TMPDIR" PATH="$BATS_TEST_TMPDIR/.local/bin:$PATH" \
        bash -ec "$(blocks_of README.md sh 1 && blocks_of README.md sh 2)"
    [[ $output == *"It ran on the sm_90 simulator"*" passed, 0 failed"* ]]
    for program in solver a.out old_solver; do
        same "$(on_simulator ./$program)" "$(right_answer parallel_data)"
    done
    same "$(entries libsolver.so | xargs -n 1 | sort -u | xargs)" "sm_80.cubin sm_90.cubin"
    same "$(grep -c '^```sh' README.md)" 3 # the last is run with the wheel
}

@test "the version is that of the changelog's first entry" {
    same "$("$PREFIX/bin/fatweld" --version)" "fatweld $(sed -n 's/^## //p' "$PREFIX/share/doc/fatweld/CHANGELOG.md" | sed -n 1p)"
}

@test "the wheel installs with pip, needs nothing else, and packages a wheel that then imports" {
    needs toolkit cuobjdump
    local tools old
    needs_release tools auditwheel
    needs_release old manylinux
    ln -sf "$ROOT/.tools" "$BATS_FILE_TMPDIR/clone"
    make_plainly -C "$BATS_FILE_TMPDIR/clone" wheel
    python3 -m venv --without-pip environment
    pip=("$(type -P python3)" -m pip --python environment/bin/python install -q --no-index --disable-pip-version-check)
    mkdir build wheelhouse
    cp "$BATS_FILE_TMPDIR"/clone/build/fatweld-*-manylinux_2_28_*.whl build
    nvcc -shared -Xcompiler -fPIC -gencode=arch=compute_80,code=\"sm_80,sm_90,compute_80\" -Xfatbin=-compress=false \
        "$ROOT/tests/gpu/plain.cu" -o kernels.so
    wheel_of wheelhouse/kernels-1-py3-none-manylinux_2_34_x86_64.whl kernels.so
    PATH=$PWD/environment/bin:$PATH bash -ec "pip() { ${pip[*]} \"\${@:2}\"; }
        $(blocks_of "$ROOT/README.md" sh 3)"
    program=$(echo environment/lib/python*/site-packages/fatweld/bin/fatweld)
    for library in "${program%/*}"/../../fatweld.libs/*; do
        grep -qi copyright environment/lib/python*/site-packages/fatweld-*.dist-info/licenses/"$(
            basename "${library,,}" | cut -d- -f1 | sed s/libcrypto/libssl/)"*
    done
    same "$(ldd "$program" | grep '=>' | grep -v site-packages | exits_0_or_1 grep -vE 'lib([cmz]|dl|pthread|rt)\.so')" ""

    nvcc -shared -Xcompiler -fPIC -gencode=arch=compute_80,code=sm_{80,86} "$ROOT/tests/gpu/plain.cu" -o solver.so
    wheel_of solver-1-py3-none-manylinux_2_34_x86_64.whl solver.so
    PATH=/nowhere environment/bin/fatweld package solver-*.whl -o dist --gpu A100 --smallest
    glibc=$(echo "$old"/*/sysroot/lib64)
    "$glibc/ld-2.28.so" --inhibit-cache --library-path "$glibc:$old/lib" "$program" package solver-*.whl -o older --gpu A100 --smallest
    diff -r dist older
    "${pip[@]}" dist/solver-*.whl
    same "$(entries "$(environment/bin/python -I -c 'import solver; print(solver.library._name)')" | xargs -n 1 | uniq)" sm_80.cubin
    tag() { PYTHONPATH=$tools python3 -m auditwheel show "$1" | grep -o '"manylinux.*"'; }
    same "$(tag dist/solver-*.whl)" "$(tag solver-*.whl)"

    link_openmp "$CPU" "$OBJECT" -o retrofitted
    environment/bin/fatweld retrofit retrofitted
    same "$(./retrofitted)" "$(right_answer type_is)"
    refuses 1 "fatweld-llvm is missing" environment/bin/fatweld device "$FIXTURES/constants.ll" -o unit.ptx
    refuses 1 "is missing, as it is from the wheel" environment/bin/fatweld --print-ld-dir
}

@test "a worker that cannot load its library passes on the loader's words" {
    needs patchelf
    cp -r "$PREFIX" broken
    patchelf --add-needed libgone.so broken/libexec/fatweld/fatweld-llvm.so
    refuses 1 "libgone.so: cannot open shared object file" broken/bin/fatweld device "$FIXTURES/constants.ll" -o unit.ptx
}

@test "with no LLVM, make builds all but the worker and says so" {
    run -0 make_plainly -C "$BATS_FILE_TMPDIR/clone" -n -B LLVM_DIR=/nowhere
    contains "$output" "LLVM 22 is not in /nowhere, so the worker was not built"
    contains "$output" "-o build/bin/fatweld"
    lacks "$output" src/worker/
    lacks "$output" /nowhere/bin/clang
    same "$(exits_0_or_1 grep -rl --exclude-dir=worker '#include <llvm' "$ROOT/src")" ""
}

@test "the example builds through pkg-config, and the library finds its runtime" {
    needs pkg-config
    ln -s "$PREFIX" prefix # pkg-config cannot spell a space for $(...)
    read -ra flags < <(PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig pkg-config --cflags --libs fatweld)
    gcc -Wall -Werror prefix/share/doc/fatweld/examples/ship.c "${flags[@]}" -Wl,-rpath,"$PWD/prefix/lib" -o ship
    link_openmp "$CPU" "$OBJECT" -o stock
    run -0 ./ship stock shipped sm_90
    contains "$output" "now shares shapes::circle"
    same "$(./shipped)" "$(right_answer type_is)"
    run -1 ./ship stock shipped H1000
    contains "$output" "error: 'H1000' is not a GPU"
    same "$(nm -D --defined-only prefix/lib/libfatweld.so | grep ' T ' | cut -d' ' -f3 | sed 's/@@FATWELD_0\.[12]$//' | sort)" \
        "$(grep -oE 'fatweld_[a-z_]+\(' prefix/include/fatweld/fatweld.h | grep -vE '_(listener|callback)\(' | tr -d '(' | sort -u)"
    g++ -Wall -Werror -fsyntax-only -xc++ prefix/include/fatweld/fatweld.h
}

@test "fatweld_enable turns on the launcher and the wrapper for a CMake target" {
    needs cmake device-runtime ptxas nvdisasm
    cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.20)
project(dispatch Fortran)
find_package(fatweld 0.1 REQUIRED)
add_executable(dispatch "$CASES/dispatch.f90" "$SHIMS/host_side.o")
target_compile_options(dispatch PRIVATE -fopenmp $CPU)
target_link_options(dispatch PRIVATE -fopenmp $CPU "SHELL:-Xoffload-linker $SHIMS/device_shim.o" -Wl,-rpath,$LLVM_DIR/lib)
fatweld_enable(dispatch --share-types=auto)

add_executable(on_gpu "$CASES/objects/parallel_data.f90")
target_compile_options(on_gpu PRIVATE -O2 -fopenmp --offload-arch=sm_90)
target_link_options(on_gpu PRIVATE -fopenmp --offload-arch=sm_90)
fatweld_enable(on_gpu)
END
    FC=flang cmake -B build -DCMAKE_PREFIX_PATH="$PREFIX"
    cmake --build build
    same "$(build/dispatch)" "$(right_answer dispatch)"
    same "$(on_simulator build/on_gpu)" "$(right_answer parallel_data)"
}

@test "each command has help with an example, a manual page, and completion" {
    needs man
    PATH=$PREFIX/bin:$PATH
    # shellcheck source=packaging/completion.bash
    . "$PREFIX/share/bash-completion/completions/fatweld"
    completions() {
        COMP_WORDS=(fatweld "$@") COMP_CWORD=$#
        _fatweld fatweld "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[*]}"
    }
    same "$(completions package --k) / $(completions package --compress z)" "--keep-ptx / zstd"
    same "$(completions '' | wc -w)" 11
    for command in $(completions '' | tr ' ' '\n' | grep -v '^-'); do
        example=$(fatweld "$command" --help | sed -n 's/^example: //p')
        contains "$example" "fatweld $command "
        contains "$(MANWIDTH=120 man --warnings -M "$PREFIX/share/man" "fatweld-$command" 2>warnings)" "$example"
        same "$(<warnings)" ""
    done
    contains "$(man -M "$PREFIX/share/man" ld.fatweld)" FATWELD_LD
}
