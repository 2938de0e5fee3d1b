/* For programs that are linked with ld.fatweld and want to choose when the GPU is set up. */
#ifndef FATWELD_ACTIVATE_H
#define FATWELD_ACTIVATE_H

#ifdef __cplusplus
extern "C" {
#endif

/* Makes the host's type info visible to the GPU, for the program and every library it has loaded.
 * This starts CUDA. Call it before the first launch under FATWELD_ACTIVATE=manual, and again after
 * cudaDeviceReset; otherwise it happens by itself.
 *
 * Returns 0 if kernels can now use the shared types, or if nothing is shared.
 * Returns 1 if there is no GPU, or if one that is in use cannot read host memory. */
int fatweld_activate(void);

#ifdef __cplusplus
}
#endif

#endif
