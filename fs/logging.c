#include "fs/logging.h"

#include "fs/node.h"

#include <stdio.h>
#include <syslog.h>

static void write_to_stderr(const char *domain G_GNUC_UNUSED, GLogLevelFlags level,
                            const char *message, void *data G_GNUC_UNUSED)
{
    if (!(level & G_LOG_LEVEL_DEBUG))
        (void)fprintf(stderr, "cdcfs: %s\n", message);
}

static void write_to_syslog(const char *domain G_GNUC_UNUSED, GLogLevelFlags level,
                            const char *message, void *data G_GNUC_UNUSED)
{
    if (level & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL))
        syslog(LOG_ERR, "%s", message);
    else if (!(level & G_LOG_LEVEL_DEBUG))
        syslog(level & G_LOG_LEVEL_WARNING ? LOG_WARNING : LOG_INFO, "%s", message);
}

static void G_GNUC_PRINTF(2, 0)
    pass_on(enum fuse_log_level level, const char *format, va_list arguments)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);

    g_log(NULL, level <= FUSE_LOG_WARNING ? G_LOG_LEVEL_WARNING : G_LOG_LEVEL_MESSAGE, "%s",
          g_strchomp(message));
}

void logging_to_stderr(void)
{
    fuse_set_log_func(pass_on);
    g_log_set_default_handler(write_to_stderr, NULL);
}

void logging_to_syslog(void)
{
    openlog("cdcfs", LOG_PID, LOG_DAEMON);
    g_log_set_default_handler(write_to_syslog, NULL);
}
