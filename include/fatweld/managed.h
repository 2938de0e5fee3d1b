/* Managed variables for clang, which ignores __managed__ in CUDA. Compile with
 * -fgpu-rdc -foffload-lto and link with ld.fatweld:
 *
 *     FATWELD_MANAGED int counter = 3;
 *
 *     __global__ void bump() { counter++; }
 *
 *     fatweld_managed(counter) = 10;
 *     bump<<<1, 1>>>();
 *     cudaDeviceSynchronize();
 *     printf("%d\n", fatweld_managed(counter));
 *
 * Device code may use the plain name. In host code the plain name is a stale copy, and the link
 * warns about it. The same source works with nvcc. */
#ifndef FATWELD_MANAGED_H
#define FATWELD_MANAGED_H

/* The link finds the variables, and tells their proper uses from stale ones, by these sections. */
#define FATWELD_MANAGED_SECTION "fatweld_managed"
#define FATWELD_MANAGED_USE_SECTION "fatweld_managed_uses"

#ifdef __NVCC__
#define FATWELD_MANAGED __managed__
#elif defined(__CUDA__)
#define FATWELD_MANAGED __attribute__((device, section(FATWELD_MANAGED_SECTION)))
#else
#define FATWELD_MANAGED
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The first use starts CUDA. Where there is no GPU, it gives the host's own zeroed copy. */
__attribute__((visibility("hidden"))) void *fatweld_managed_address(const volatile void *host_copy);

#if defined(__CUDA__) && !defined(__CUDA_ARCH__)
/* The host pass checks device functions too. */
__attribute__((device)) void *fatweld_managed_address(const volatile void *host_copy);
#endif

#ifdef __cplusplus
}
#endif

/* The variable itself, as an lvalue, in host or device code. */
#if defined(__NVCC__) || defined(__CUDA_ARCH__)
#define fatweld_managed(variable) (variable)
#else
#define fatweld_managed(variable)                                                                  \
    (*(__typeof__(&(variable)))fatweld_managed_address(__extension__({                             \
        static const volatile void *volatile fatweld_host_copy                                     \
            __attribute__((section(FATWELD_MANAGED_USE_SECTION))) = &(variable);                   \
        fatweld_host_copy;                                                                         \
    })))
#endif

#endif
