#include "core/watch/hook.h"

#include "core/tree/root.h"
#include "core/watch/journal.h"

#include <signal.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 30,
    MOST_WAITING = 10000
};

struct hook {
    GStrv command;
    GQueue waiting; /* GStrv */
    GPid child;
    guint child_watch;
    guint timer;
};

struct hook *hook_new(const char *command, struct error *error)
{
    g_auto(GStrv) words = NULL;

    if (command != NULL && (!g_shell_parse_argv(command, NULL, &words, NULL) ||
                            !g_path_is_absolute(words[0]) || access(words[0], X_OK) != 0)) {
        error_set(error, EINVAL, "on_alarm: cannot run \"%s\"", command);
        error_hint(error, "give the absolute path of a program that is executable");
        return NULL;
    }

    struct hook *hook = g_new0(struct hook, 1);
    hook->command = g_steal_pointer(&words);
    return hook;
}

void hook_free(struct hook *hook)
{
    if (hook == NULL)
        return;
    g_clear_handle_id(&hook->child_watch, g_source_remove);
    g_clear_handle_id(&hook->timer, g_source_remove);
    g_queue_clear_full(&hook->waiting, (GDestroyNotify)g_strfreev);
    g_strfreev(hook->command);
    g_free(hook);
}

static void start_next(struct object *root);

static void on_exited(GPid child G_GNUC_UNUSED, int status, void *root)
{
    struct hook *hook = root_of(root)->hook;
    g_autoptr(GError) failure = NULL;

    hook->child_watch = 0;
    g_clear_handle_id(&hook->timer, g_source_remove);
    if (!g_spawn_check_wait_status(status, &failure))
        journal_note(root, "", "on_alarm", failure->message, NULL);
    start_next(root);
}

static gboolean on_overdue(void *data)
{
    struct hook *hook = data;

    hook->timer = 0;
    kill(-hook->child, SIGKILL);
    return G_SOURCE_REMOVE;
}

static void set_up_child(void *unused G_GNUC_UNUSED)
{
    setpgid(0, 0);
    (void)signal(SIGPIPE, SIG_DFL);
    (void)signal(SIGHUP, SIG_DFL);
    (void)signal(SIGXFSZ, SIG_DFL);
}

static GStrv environment_without_passwords(void)
{
    return g_environ_unsetenv(g_environ_unsetenv(g_get_environ(), "PGPASSWORD"), "MYSQL_PWD");
}

static void start_next(struct object *root)
{
    struct hook *hook = root_of(root)->hook;

    while (hook->child_watch == 0 && hook->waiting.length > 0) {
        g_auto(GStrv) words = g_queue_pop_head(&hook->waiting);
        g_auto(GStrv) environment = environment_without_passwords();
        g_autoptr(GError) failure = NULL;
        if (!g_spawn_async(NULL, words, environment, G_SPAWN_DO_NOT_REAP_CHILD, set_up_child, NULL,
                           &hook->child, &failure)) {
            journal_note(root, "", "on_alarm", failure->message, NULL);
            continue;
        }
        hook->child_watch = g_child_watch_add(hook->child, on_exited, root);
        hook->timer = g_timeout_add_seconds(PATIENCE_SECONDS, on_overdue, hook);
    }
}

void hook_run(struct object *root, const char *const *arguments)
{
    struct hook *hook = root_of(root)->hook;

    if (hook->command == NULL)
        return;
    if (hook->waiting.length >= MOST_WAITING) {
        journal_note(root, "", "on_alarm", "too many calls are waiting, so one is dropped", NULL);
        return;
    }

    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_addv(words, (const char **)hook->command);
    g_strv_builder_addv(words, (const char **)arguments);
    g_queue_push_tail(&hook->waiting, g_strv_builder_end(words));
    start_next(root);
}
