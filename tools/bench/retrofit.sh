# shellcheck shell=bash
# A Fortran library of 130 MB: one kernel that names a type, and cuRAND's device code and data.
for section in .nv_fatbin .rodata .data; do
    objcopy -O binary -j $section "$CUDA_DIR/lib64/libcurand.so.10" part$section
    printf '.section %s,"a"\n.balign 8\n.incbin "part%s"\n' "${section/.data/.rodata}" $section
done >ballast.s
gcc -c -Wa,--noexecstack ballast.s
flang -fPIC -c "$FIXTURES/shapes.f90"
nvcc_with_descriptor -gencode arch=compute_90,code=sm_90 "$FIXTURES/classify.cu"
flang -shared shapes.o classify.o ballast.o -L"$CUDA_DIR/lib64" -lcudart_static -lstdc++ -o whole.so
strip whole.so -o stripped.so

for file in whole.so stripped.so; do
    compare "retrofit, $(($(stat -c %s $file) / 1000000)) MB, ${file%.so} / patchelf --set-rpath" 1 \
        "fatweld retrofit $file -o out.so" "patchelf --set-rpath /opt/lib $file --output out.so" --prepare 'rm -f out.so'
done
row "retrofit, MiB of memory" "$(peak_memory fatweld retrofit stripped.so -o out.so)" 64 \
    "patchelf: $(peak_memory patchelf --set-rpath /opt/lib stripped.so --output other.so)"
fatweld check out.so >/dev/null
