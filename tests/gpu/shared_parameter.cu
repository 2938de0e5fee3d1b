// Runs the kernels whose parameter fatweld makes grid_constant, and sums what they read from it.
#include "../fixtures/views.cu"

#include <cstdio>

static float sum(const float *values, int count) {
    float total = 0;
    for (int i = 0; i < count; i++)
        total += values[i];
    return total;
}

int main() {
    const int count = 64;
    Table table;
    for (int i = 0; i < count; i++)
        table.entries[i] = (float)i;
    float *out;
    if (cudaMallocManaged(&out, 2 * count * sizeof *out))
        return 1;
    one_level<<<1, count>>>(table, out, count);
    two_levels<<<1, count>>>(table, out + count, count);
    if (cudaDeviceSynchronize())
        return 1;
    printf("sums: %g %g\n", sum(out, count), sum(out + count, count));
}
