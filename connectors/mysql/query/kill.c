#include "connectors/mysql/query/query.h"

enum {
    PATIENCE_SECONDS = 3 /* the daemon's exit waits for it */
};

struct kill {
    struct config *connection;
    char *identity;
    unsigned long thread;
    struct task *task;
    guint timer;
};

/* The URL may by now lead to another server, where the number is someone else's. */
static int run(struct task *task, void *data, struct error *error)
{
    const struct kill *kill = data;
    g_autoptr(client_t) client = client_open(task, kill->connection, CLIENT_BRIEF, error);

    if (client == NULL || strcmp(client->identity, kill->identity) != 0)
        return 0;
    return client_run(client, error, "KILL %lu", kill->thread);
}

static void ended(void *data, const struct error *error G_GNUC_UNUSED)
{
    struct kill *kill = data;

    g_clear_handle_id(&kill->timer, g_source_remove);
    config_unref(kill->connection);
    g_free(kill->identity);
    g_free(kill);
}

static gboolean give_up(void *data)
{
    struct kill *kill = data;

    kill->timer = 0;
    task_cancel(kill->task);
    return G_SOURCE_REMOVE;
}

static gboolean start_on_loop(void *data)
{
    struct kill *kill = data;

    kill->task = task_start(&(struct task_calls){.run = run, .ended = ended}, kill);
    kill->timer = g_timeout_add_seconds(PATIENCE_SECONDS, give_up, kill);
    return G_SOURCE_REMOVE;
}

/* It takes a task of its own, since the client's may have been cancelled. */
void kill_statement_of(const struct client *client, const struct config *connection)
{
    struct kill *kill = g_new(struct kill, 1);

    *kill = (struct kill){config_ref((struct config *)connection), g_strdup(client->identity),
                          .thread = mysql_thread_id(client->mysql)};
    g_idle_add_full(G_PRIORITY_DEFAULT, start_on_loop, kill, NULL);
}
