# shellcheck shell=bash
# The toolkit's own libraries.
curand=$CUDA_DIR/lib64/libcurand.so.10 cusparse=$CUDA_DIR/lib64/libcusparse.so.12
cublaslt=$CUDA_DIR/lib64/libcublasLt.so.13

RUNS=1 compare "inspect cuSPARSE / cuobjdump -lelf" 0.02 "fatweld inspect $cusparse" "cuobjdump -lelf $cusparse"
row "inspect cuSPARSE, MiB of memory" "$(peak_memory fatweld inspect "$cusparse")" 64 \
    "cuobjdump: $(peak_memory cuobjdump -lelf "$cusparse")"

for library in "$curand" "$cusparse"; do
    RUNS=1 compare "extract ${library##*/} / cuobjdump -xelf all" 0.667 "fatweld extract $library --kind cubin -o ." \
        "cuobjdump -xelf all $library" --prepare "find . -name *.cubin -delete"
done

compare "package cuRAND for sm_90 / cp" 3 "fatweld package $curand --gpu sm_90 -o out.so" "cp $curand out.so" --prepare 'rm -f out.so'
fatweld package "$curand" --gpu sm_90 -o out.so >/dev/null
row "package cuRAND for sm_90, MB" "$(awk "BEGIN { printf \"%.1f\", $(stat -c %s out.so) / 1e6 }")" 46 \
    "from $(stat -c %s "$curand") bytes"

# Recompressing decodes every entry, which keeping some does not.
largest=$(fatweld inspect --entries --json "$cublaslt" | jq '[.files[0].entries[].size] | max / 1048576 | ceil')
row "package cuBLASLt as lz4, MiB of memory" "$(peak_memory fatweld package "$cublaslt" --compress lz4 -o out.so)" \
    $((64 + 3 * largest)) "the file has $(($(stat -c %s "$cublaslt") >> 20)), its largest entry $largest"
