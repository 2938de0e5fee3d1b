__device__ int total;

extern "C" __global__ void count_kernel(int step) {
    atomicAdd(&total, step);
}

extern "C" void count_up(int step) {
    count_kernel<<<1, 32>>>(step);
}
