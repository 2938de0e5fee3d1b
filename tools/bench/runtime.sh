# shellcheck shell=bash
# What the runtime costs a program as it starts.

# A library whose cubin names each of its types, on the stand-in cudart.
# usage: make_library TYPE_COUNT
make_library() {
    local number
    mkdir "$1"
    for number in $(seq -f %05g "$1"); do
        LC_ALL=C sed "s/m00000zz/m${number}zz/g" one_type.o >"$1/$number.o"
        echo "__device__ long long _QMm${number}zzEXdtXt[55];" >>"$1/kernel.cu"
    done
    echo "__device__ int other;
          __device__ void *table[] = {$(seq -f '_QMm%05gzzEXdtXt, &other,' "$1" | xargs)};
          __global__ void use(void **to) { *to = table[threadIdx.x]; }" >>"$1/kernel.cu"
    nvcc -gencode arch=compute_90,code=sm_90 -Xcompiler -fPIC -c "$1/kernel.cu" -o "$1/kernel.o"
    printf '%s\n' "$1"/*.o >objects # too many for flang to pass on
    flang -shared -fuse-ld=fatweld -Wl,@objects -L. -lcudart -lstdc++ -o "$1/libtypes.so"
    gcc -xc - -Wl,--no-as-needed -L"$1" -ltypes -Wl,-rpath,"$PWD/$1:$PWD" -L. -lcudart -o "$1/start" <<<'int main(void) {}'
}

printf 'module m00000zz\ntype t\ninteger :: id\nend type\nend module\n' >one_type.f90
flang -fPIC -c one_type.f90
clang -O2 -shared -fPIC -D_GNU_SOURCE "$ROOT"/tests/standins/{record,cudart}.c -o libcudart.so
make_library 1000
make_library 10000
FATWELD_ACTIVATE=load STANDIN_IS_QUIET=1 compare "starting with 10,000 shared types / 1,000" 12 10000/start 1000/start
