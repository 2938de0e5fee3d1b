// Kernels that show what the simulator allows, refuses and counts. launch.c runs them.
#define KERNEL(name)                                                                               \
    extern "C" __attribute__((global)) void name(volatile long *memory, long n, long *result)
#define CALLED static __attribute__((device, noinline))
#define THREAD __nvvm_read_ptx_sreg_tid_x()

extern "C" {
__attribute__((device)) void *malloc(unsigned long size);
__attribute__((device)) void free(void *memory);
__attribute__((device)) int printf(const char *format, ...);
__attribute__((device)) void __assertfail(const char *, const char *, unsigned, const char *,
                                          unsigned long);
}

KERNEL(read) {
    *result = memory[n];
}

KERNEL(write) {
    memory[n] = *result = 7;
}

KERNEL(read_at_byte) {
    *result = *(volatile long *)((volatile char *)memory + n);
}

KERNEL(read_shared) {
    __attribute__((shared)) volatile long cells[8];
    cells[n % 8] = 5;
    *result = cells[n];
}

CALLED long descend(long depth) {
    volatile long frame[8];
    frame[depth % 8] = 1;
    return depth ? descend(depth - 1) + frame[depth % 8] : 0;
}

KERNEL(recurse) {
    *result = descend(n);
}

KERNEL(use_stated_stack) {
    volatile long frame[512];
    for (int i = 0; i < 512; i++)
        frame[i] = i;
    *result = frame[n];
}

KERNEL(use_unstated_stack) {
    volatile long *frame = (long *)__builtin_alloca(n * sizeof *frame);
    frame[0] = n;
    *result = frame[0];
}

// The result is how many blocks of a MiB there was room for. All but one are freed.
KERNEL(allocate) {
    void *blocks[64];
    long count = 0;
    while (count < n && (memory[0] = (long)(blocks[count] = malloc(1 << 20))))
        count++;
    for (long i = 1; i < count; i++)
        free(blocks[i]);
    *result = count;
}

KERNEL(use_after_free) {
    memory[0] = (long)malloc(8);
    free((void *)memory[0]);
    *result = *(volatile long *)memory[0];
}

CALLED long twice(long x) {
    return 2 * x;
}

// With no argument, it calls the host's memory.
KERNEL(call) {
    memory[0] = n ? (long)twice : (long)memory;
    *result = ((long (*)(long))memory[0])(n);
}

KERNEL(print) {
    printf("%d %5.2f %s %.3s %#lx %c%%\n", -3, 2.5, "text", "abcdef", n << 32, 'x');
}

KERNEL(trap) {
    __builtin_trap();
}

KERNEL(fail_assertion) {
    __assertfail("n > 0", "file.cu", 12, "f", 1);
}

CALLED void stop() {
    asm volatile("exit;");
}

// The first n threads stay, and the result is their number.
KERNEL(exit_while_others_wait) {
    if (THREAD >= n)
        stop();
    int count = __nvvm_bar0_popc(1);
    if (THREAD == 0)
        *result = count;
}

KERNEL(deadlock) {
    __nvvm_barrier_sync(THREAD / 32);
}

// One warp hands a value to another at a barrier that the rest take no part in.
KERNEL(hand_over) {
    __attribute__((shared)) volatile long cell;
    if (THREAD / 32 == 1) {
        cell = n;
        asm volatile("bar.arrive 3, 64;");
    } else if (THREAD / 32 == 0) {
        __nvvm_barrier_sync_cnt(3, 64);
        *result = cell;
    }
}

KERNEL(wait_for_last_thread) {
    if (THREAD == __nvvm_read_ptx_sreg_ntid_x() - 1)
        memory[1] = n;
    while (memory[1] != n)
        continue;
    *result = n;
}

KERNEL(count_down) {
#pragma nounroll
    while (n--)
        *(volatile long *)result = n;
}

KERNEL(unknown_instruction) {
    if (n)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(memory));
}

KERNEL(unknown_modifier) {
    int bytes;
    asm("prmt.b32.f4e %0, %1, %2, %3;" : "=r"(bytes) : "r"((int)memory[0]), "r"(7), "r"((int)n));
    *result = bytes;
}
