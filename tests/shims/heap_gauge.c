/* Keeps the number of bytes that the process has allocated and not freed in the file named by
 * HEAP_GAUGE. Resident memory would hide a small leak in the gaps of the heap. */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int gauge;

static void *measure(void *unused)
{
    for (;;) {
        struct mallinfo2 heap = mallinfo2();
        char line[32];
        int length = snprintf(line, sizeof line, "%20zu\n", heap.uordblks + heap.hblkhd);

        if (pwrite(gauge, line, (size_t)length, 0) != length)
            abort();
        usleep(200000);
    }
    return unused;
}

__attribute__((constructor)) static void start(void)
{
    const char *path = getenv("HEAP_GAUGE");
    pthread_t thread;

    if (path == NULL)
        return;
    gauge = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (gauge < 0 || pthread_create(&thread, NULL, measure, NULL) != 0)
        abort();
    /* A child must not write its own. */
    unsetenv("HEAP_GAUGE");
}
