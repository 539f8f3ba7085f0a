// Stands before the real OpenCL library, and acts out what PoCL cannot be made to do. Any function that is not here is
// found in the real library. The variable FAULT names the fault, and LIMIT has its number.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int is(const char* fault) { return getenv("FAULT") && !strcmp(getenv("FAULT"), fault); }
static void note(const char* event) {
    FILE* log = fopen("log", "a");
    fprintf(log, "%s\n", event);
    fclose(log);
}

static uint64_t limit(void) { return strtoull(getenv("LIMIT"), NULL, 10); }

static int give(const void* answer, size_t size, void* value, size_t* size_out) {
    if (value) memcpy(value, answer, size);
    if (size_out) *size_out = size;
    return 0;
}

int clGetDeviceInfo(void* device, unsigned fact, size_t size, void* value, size_t* size_out) {
    enum { TYPE = 0x1000, WORK_GROUP_SIZE = 0x1004, MEMORY = 0x101F, VERSION = 0x102F, UUID = 0x106A };
    // A GPU, with the identifier that the stand-in CUDA driver gives its first one.
    if (is("gpu") && fact == TYPE) return give(&(uint64_t){4}, 8, value, size_out);
    if (is("gpu") && fact == UUID) return give("\1\1\1\1\1\1\1\1\1\1\1\1\1\1\1\1", 16, value, size_out);
    if (is("memory") && fact == MEMORY) return give(&(uint64_t){limit()}, 8, value, size_out);
    if (is("threads") && fact == WORK_GROUP_SIZE) return give(&(size_t){limit()}, sizeof(size_t), value, size_out);
    if (is("old") && fact == VERSION) return give("OpenCL 1.1", 11, value, size_out);
    return REAL(clGetDeviceInfo)(device, fact, size, value, size_out);
}

void* clCreateProgramWithSource(void* context, unsigned count, const char** sources, const size_t* sizes, int* error) {
    note("compile");
    char* source = strndup(sources[0], sizes[0]);
    if (is("build") || (is("build_resident") && strstr(source, "LARGEST_RESIDENT"))) source[0] = '@';
    if (is("wrong")) memcpy(strstr(source, "log(x)"), "sin", 3);
    return REAL(clCreateProgramWithSource)(context, count, (const char**)&source, sizes, error);
}

int clGetKernelWorkGroupInfo(void* kernel, void* device, unsigned fact, size_t size, void* value, size_t* size_out) {
    enum { WORK_GROUP_SIZE = 0x11B0 };
    if (is("kernel_threads") && fact == WORK_GROUP_SIZE) return give(&(size_t){limit()}, sizeof(size_t), value, size_out);
    return REAL(clGetKernelWorkGroupInfo)(kernel, device, fact, size, value, size_out);
}

int clGetEventProfilingInfo(void* event, unsigned fact, size_t size, void* value, size_t* size_out) {
    if (is("still")) return give(&(uint64_t){0}, 8, value, size_out);
    return REAL(clGetEventProfilingInfo)(event, fact, size, value, size_out);
}

// Mesa's rusticl has this answer for a buffer that is too large.
void* clCreateBuffer(void* context, uint64_t flags, size_t bytes, void* host, int* error) {
    enum { OUT_OF_RESOURCES = -5 };
    if (!is("resources") || bytes <= limit()) return REAL(clCreateBuffer)(context, flags, bytes, host, error);
    *error = OUT_OF_RESOURCES;
    return NULL;
}

// Like many drivers, this one finds that it has no room only when a buffer is first used.
int clEnqueueFillBuffer(void* queue, void* buffer, const void* pattern, size_t pattern_size, size_t offset, size_t size,
                        unsigned waits, const void* events, void* event) {
    enum { BUFFER_SIZE = 0x1102, ALLOCATION_FAILURE = -4 };
    int clGetMemObjectInfo(void*, unsigned, size_t, void*, size_t*);
    size_t bytes = 0;
    clGetMemObjectInfo(buffer, BUFFER_SIZE, sizeof bytes, &bytes, NULL);
    if (is("full") && bytes > limit()) return ALLOCATION_FAILURE;
    return REAL(clEnqueueFillBuffer)(queue, buffer, pattern, pattern_size, offset, size, waits, events, event);
}

int clEnqueueNDRangeKernel(void* queue, void* kernel, unsigned dimensions, const size_t* offset, const size_t* items,
                           const size_t* group, unsigned waits, const void* events, void* event) {
    enum { OUT_OF_RESOURCES = -5, ALLOCATION_FAILURE = -4, INVALID_WORK_GROUP_SIZE = -54 };
    static uint64_t launches;
    launches++;
    if (is("count")) note("enqueue");
    enum { FUNCTION_NAME = 0x1190 };
    int clGetKernelInfo(void*, unsigned, size_t, void*, size_t*);
    char name[64] = "";
    clGetKernelInfo(kernel, FUNCTION_NAME, sizeof name, name, NULL);
    // While the clock stands still, the general kernel is by far the slowest.
    if (is("still") && !strcmp(name, "lstm_general")) usleep(500000);
    if (is("kernel_threads") && *group > limit()) return INVALID_WORK_GROUP_SIZE;
    if (is("crash")) abort();
    if (is("lost") && launches > limit()) return OUT_OF_RESOURCES;
    if (is("evicted") && launches > limit()) return ALLOCATION_FAILURE;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, items, group, waits, events, event);
}
