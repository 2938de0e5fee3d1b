// What the stand-in driver and the stand-in cudart share. They run no kernel: they write down
// what they are asked, in calls.log in the current folder.
#pragma once

#include <stddef.h>

enum {
    CUDA_OK = 0,
    CUDA_INVALID_VALUE = 1,
    CUDA_DEVICES_UNAVAILABLE = 46,
    CUDA_NOT_FOUND = 500,
    CUDA_ALREADY_REGISTERED = 712,
    CUDA_NOT_REGISTERED = 713,
};

__attribute__((format(printf, 1, 2))) void record(const char *format, ...);
// Writes a line `loaded FILE BASE` for the program and each library.
void record_loaded_files(void);
void save_image(const char *path, const void *bytes, size_t size);

// A number from the environment, by which a test changes the stand-in's behaviour.
int setting(const char *name, int otherwise);

// Like the real driver, these refuse ranges that overlap.
int register_pages(void *start, size_t size, unsigned flags);
int unregister_pages(void *start);
void forget_pages(void);

// With STANDIN_ODD_GPU, the settings that change attributes hold for that GPU alone.
int device_attribute(int attribute, int device);
