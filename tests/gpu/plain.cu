// A library with no Fortran in it, whose cubins are large enough for packaging to cut the file.
__device__ int ballast[50000] = {3};
__device__ int verdict;

__global__ void read_ballast() {
    verdict = ballast[threadIdx.x];
}

extern "C" int classify_a_circle() {
    read_ballast<<<1, 1>>>();
    int result = 0;
    cudaError_t error = cudaMemcpyFromSymbol(&result, verdict, sizeof result);
    return error ? -(int)error : result;
}
