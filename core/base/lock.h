#pragma once

#include <glib.h>

/* Holds a GMutex until the end of the enclosing block. */
#define LOCK_FOR_BLOCK(mutex)                                                                      \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(mutex)
