/* The C11 threads that librdkafka uses, over POSIX threads. Those of glibc bypass ThreadSanitizer,
 * which then crashes on a thread that it has never heard of. The types have the same layout. */
#include <errno.h>
#include <glib.h>
#include <pthread.h>
#include <threads.h>

static int outcome(int code)
{
    if (code == ETIMEDOUT)
        return thrd_timedout;
    return code == 0 ? thrd_success : thrd_error;
}

struct start {
    thrd_start_t run;
    void *data;
};

static void *run_thread(void *data)
{
    struct start start = *(struct start *)data;

    g_free(data);
    return GINT_TO_POINTER(start.run(start.data));
}

int thrd_create(thrd_t *thread, thrd_start_t run, void *data)
{
    struct start *start = g_memdup2(&(struct start){run, data}, sizeof *start);
    int code = pthread_create(thread, NULL, run_thread, start);

    if (code != 0)
        g_free(start);
    return outcome(code);
}

int thrd_join(thrd_t thread, int *result)
{
    void *returned = NULL;
    int code = pthread_join(thread, &returned);

    if (result != NULL)
        *result = GPOINTER_TO_INT(returned);
    return outcome(code);
}

void call_once(once_flag *flag, void (*run)(void))
{
    (void)pthread_once((pthread_once_t *)flag, run);
}

int mtx_init(mtx_t *mutex, int type)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    if ((type & mtx_recursive) != 0)
        pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    return outcome(pthread_mutex_init((pthread_mutex_t *)mutex, &attributes));
}

int mtx_lock(mtx_t *mutex)
{
    return outcome(pthread_mutex_lock((pthread_mutex_t *)mutex));
}

int mtx_unlock(mtx_t *mutex)
{
    return outcome(pthread_mutex_unlock((pthread_mutex_t *)mutex));
}

void mtx_destroy(mtx_t *mutex)
{
    pthread_mutex_destroy((pthread_mutex_t *)mutex);
}

/* A wait gives up its mutex. The other calls on a condition order nothing, and stay glibc's. */
int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    return outcome(pthread_cond_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex));
}

int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *end)
{
    return outcome(
        pthread_cond_timedwait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, end));
}

/* librdkafka counts references with atomics that nothing can wrap, so each of its own calls of free
 * would look like a race. What cdcfs does with the library's memory is still checked. The daemon
 * may exit while a client is closing, and has yet to join its threads. */
const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
    return "called_from_lib:librdkafka.so.1\nthread:thrd_create\n";
}
