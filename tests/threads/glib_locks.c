/* Tells ThreadSanitizer what GLib's locks and counts order, since they are bare futexes and atomics
 * in code that it has not instrumented. threads.mk has the linker send each function here. */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

#define REAL(name) __real_##name
#define WRAP(type, name, ...)                                                                      \
    type REAL(name)(__VA_ARGS__);                                                                  \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

static void note_locked(GMutex *mutex, unsigned flags)
{
    __tsan_mutex_pre_lock(mutex, flags);
    __tsan_mutex_post_lock(mutex, flags, 0);
}

static void note_unlocking(GMutex *mutex)
{
    __tsan_mutex_pre_unlock(mutex, 0);
    __tsan_mutex_post_unlock(mutex, 0);
}

WRAP(void, g_mutex_lock, GMutex *mutex)
{
    REAL(g_mutex_lock)(mutex);
    note_locked(mutex, 0);
}

WRAP(gboolean, g_mutex_trylock, GMutex *mutex)
{
    gboolean is_locked = REAL(g_mutex_trylock)(mutex);

    if (is_locked)
        note_locked(mutex, __tsan_mutex_try_lock);
    return is_locked;
}

WRAP(void, g_mutex_unlock, GMutex *mutex)
{
    note_unlocking(mutex);
    REAL(g_mutex_unlock)(mutex);
}

WRAP(void, g_mutex_clear, GMutex *mutex)
{
    __tsan_mutex_destroy(mutex, 0);
    REAL(g_mutex_clear)(mutex);
}

WRAP(void, g_cond_wait, GCond *condition, GMutex *mutex)
{
    note_unlocking(mutex);
    REAL(g_cond_wait)(condition, mutex);
    note_locked(mutex, 0);
}

WRAP(gboolean, g_cond_wait_until, GCond *condition, GMutex *mutex, gint64 end)
{
    note_unlocking(mutex);

    gboolean is_signalled = REAL(g_cond_wait_until)(condition, mutex, end);
    note_locked(mutex, 0);
    return is_signalled;
}

/* Whoever drops the last reference comes after all who have dropped theirs. */
WRAP(gboolean, g_atomic_ref_count_dec, gatomicrefcount *count)
{
    __tsan_release(count);

    gboolean was_last = REAL(g_atomic_ref_count_dec)(count);
    if (was_last)
        __tsan_acquire(count);
    return was_last;
}

/* Its counterpart is a macro, and so is instrumented. */
WRAP(void, g_once_init_leave, void *location, gsize result)
{
    __tsan_release(location);
    REAL(g_once_init_leave)(location, result);
}
