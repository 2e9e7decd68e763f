#include "fs/unmounter.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

/* Out of reach of the daemon's account, and of signals to the daemon's group. */
static void set_up_child(void *unused G_GNUC_UNUSED)
{
    setsid();
    if (setresuid(0, 0, 0) != 0)
        _exit(1);
}

int unmounter_start(struct unmounter *unmounter, const char *mountpoint, struct error *error)
{
    const char *command[] = {"/bin/sh", "-c",
                             "trap '' HUP INT TERM; read -r _ && exec umount -l \"$MOUNT\"", NULL};
    g_autofree char *which = g_strconcat("MOUNT=", mountpoint, NULL);
    const char *environment[] = {"PATH=/usr/bin:/bin", which, NULL};
    g_autoptr(GError) failure = NULL;

    if (g_spawn_async_with_pipes("/", (char **)command, (char **)environment,
                                 G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                                     G_SPAWN_STDERR_TO_DEV_NULL | G_SPAWN_CLOEXEC_PIPES,
                                 set_up_child, NULL, &unmounter->pid, &unmounter->orders, NULL,
                                 NULL, &failure))
        return 0;
    error_set(error, EIO, "cannot start the process that is to unmount: %s", failure->message);
    return error_hint(error, "a daemon that gives up root needs /bin/sh and umount");
}

void unmounter_finish(struct unmounter *unmounter, int device)
{
    if (unmounter->pid == 0)
        return;
    if (device >= 0 && poll(&(struct pollfd){.fd = device}, 1, 0) == 0 &&
        write(unmounter->orders, "\n", 1) != 1)
        g_warning("cannot unmount: the process that was to do it has ended");
    close(unmounter->orders);
    waitpid(unmounter->pid, NULL, 0);
}
