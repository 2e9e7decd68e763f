#include "connectors/mysql/binlog/dump.h"

#include "connectors/mysql/source/progress.h"
#include "core/base/lock.h"

#include <mysqld_error.h>
#include <sys/socket.h>
#include <zlib.h>

enum {
    READ_AHEAD = 1 << 20,
    HEARTBEAT_SECONDS = 5,
    CANNOT_SEND_BINLOG = 1236, /* the libraries differ in its name */
};

struct dump {
    struct client *client;
    GThread *thread;
#ifndef MARIADB_PACKAGE_VERSION
    MYSQL_RPL request;
#endif

    GMutex lock;
    GCond has_room;
    GString *arrived; /* events, each after whether it ends in its checksum, and its length */
    bool is_awaited;
    bool is_closing;
    bool has_ended;

    /* The task's own. */
    GString *taken;
    struct reader unread;
};

#ifdef MARIADB_PACKAGE_VERSION
static bool request_events(struct dump *dump, const char *file, uint32_t offset, uint32_t server_id)
{
    MYSQL *mysql = dump->client->mysql;
    g_autoptr(GString) request = g_string_new(NULL);

    bytes_put(request, &(uint32_t){GUINT32_TO_LE(offset)}, sizeof offset);
    bytes_put(request, &(uint16_t){0}, sizeof(uint16_t));
    bytes_put(request, &(uint32_t){GUINT32_TO_LE(server_id)}, sizeof server_id);
    g_string_append(request, file);
    return mysql->methods->db_command(mysql, COM_BINLOG_DUMP, request->str, request->len, 1,
                                      NULL) == 0;
}

static struct slice fetch_packet(struct dump *dump)
{
    unsigned long length = mysql_net_read_packet(dump->client->mysql);

    return (struct slice){(char *)dump->client->mysql->net.read_pos,
                          length != packet_error ? length : 0};
}
#else
static bool request_events(struct dump *dump, const char *file, uint32_t offset, uint32_t server_id)
{
    dump->request = (MYSQL_RPL){.file_name_length = strlen(file),
                                .file_name = file,
                                .start_position = offset,
                                .server_id = server_id};
    return mysql_binlog_open(dump->client->mysql, &dump->request) == 0;
}

static struct slice fetch_packet(struct dump *dump)
{
    bool has_failed = mysql_binlog_fetch(dump->client->mysql, &dump->request) != 0;

    return (struct slice){(const char *)dump->request.buffer, has_failed ? 0 : dump->request.size};
}
#endif

static bool ends_in_checksum(struct slice event)
{
    size_t length = event.length - MIN(event.length, DUMP_CHECKSUM_SIZE);
    struct reader tail = reader_of((struct slice){event.data + length, event.length - length});

    return crc32_z(0, (const Bytef *)event.data, length) ==
               reader_little_endian(&tail, DUMP_CHECKSUM_SIZE) &&
           length > 0;
}

/* Returns whether to go on. A packet with an event starts with a zero. */
static bool deliver(struct dump *dump, struct slice packet)
{
    struct reader in = reader_of(packet);
    bool has_event = reader_byte(&in) == 0 && !in.overrun;
    struct slice event = reader_rest(&in);
    bool has_checksum = ends_in_checksum(event);
    LOCK_FOR_BLOCK(&dump->lock);

    dump->has_ended = !has_event;
    if (has_event) {
        bytes_put_byte(dump->arrived, has_checksum);
        bytes_put_counted(dump->arrived, event);
    }
    if (dump->is_awaited)
        task_wake(dump->client->task);
    dump->is_awaited = false;
    while (dump->arrived->len >= READ_AHEAD && !dump->is_closing)
        g_cond_wait(&dump->has_room, &dump->lock);
    return !dump->has_ended && !dump->is_closing;
}

static void *fetch_events(void *dump)
{
    while (deliver(dump, fetch_packet(dump)))
        continue;
    return NULL;
}

/* The server drops an earlier replica that has the same id, so each dump takes one by chance. */
static int start(struct dump *dump, const char *file, uint32_t offset, struct error *error)
{
    struct client *client = dump->client;

    if (client_run(client, error,
                   "SET @master_binlog_checksum = @@global.binlog_checksum,"
                   " @source_binlog_checksum = @@global.binlog_checksum,"
                   " @master_heartbeat_period = %1$d000000000,"
                   " @source_heartbeat_period = %1$d000000000, @mariadb_slave_capability = 4",
                   HEARTBEAT_SECONDS) != 0)
        return -1;
    if (!request_events(dump, file, offset, g_random_int() | 1U << 31))
        return client_fail(client, error);
    dump->thread = g_thread_try_new("binlog", fetch_events, dump, NULL);
    return dump->thread != NULL ? 0 : task_fail_as_exhausted(error);
}

struct dump *dump_open(struct task *task, const struct config *connection, const char *file,
                       uint32_t offset, struct error *error)
{
    struct dump *dump = g_new0(struct dump, 1);

    g_mutex_init(&dump->lock);
    g_cond_init(&dump->has_room);
    dump->arrived = g_string_new(NULL);
    dump->taken = g_string_new(NULL);
    dump->client = client_open(task, connection, CLIENT_BRIEF, error);
    if (dump->client != NULL && start(dump, file, offset, error) == 0)
        return dump;
    dump_close(dump);
    return NULL;
}

void dump_close(struct dump *dump)
{
    if (dump == NULL)
        return;
    if (dump->thread != NULL) {
        g_mutex_lock(&dump->lock);
        dump->is_closing = true;
        g_cond_signal(&dump->has_room);
        g_mutex_unlock(&dump->lock);
        shutdown(dump->client->socket, SHUT_RDWR);
        g_thread_join(dump->thread);
    }
    client_close(dump->client);
    g_string_free(dump->arrived, TRUE);
    g_string_free(dump->taken, TRUE);
    g_cond_clear(&dump->has_room);
    g_mutex_clear(&dump->lock);
    g_free(dump);
}

const struct client *dump_client(const struct dump *dump)
{
    return dump->client;
}

static int fail(struct dump *dump, struct error *error)
{
    struct client *client = dump->client;

    client_fail(client, error);
    error->class = ERROR_FATAL;
    if (error->code == EACCES)
        return error_hint(error, "GRANT REPLICATION SLAVE ON *.* TO %s;", client->account);
    if (client->failure != CANNOT_SEND_BINLOG)
        return -1;
    error_wrap(error, "%s cannot send its binlog", client->server);
    return progress_fail_as_gap(error);
}

/* Returns whether more may come. */
static bool take_arrived(struct dump *dump)
{
    bytes_reset(&dump->taken, READ_AHEAD);

    GString *empty = dump->taken;
    LOCK_FOR_BLOCK(&dump->lock);
    dump->taken = dump->arrived;
    dump->arrived = empty;
    dump->unread = reader_of(slice_of(dump->taken));
    if (dump->taken->len >= READ_AHEAD)
        g_cond_signal(&dump->has_room);
    return !dump->has_ended;
}

int dump_next(struct dump *dump, struct raw_event *event, struct error *error)
{
    bool goes_on = reader_has_more(&dump->unread) || take_arrived(dump);

    if (!reader_has_more(&dump->unread))
        return goes_on ? 0 : fail(dump, error);
    event->has_checksum = reader_byte(&dump->unread);
    event->bytes = reader_counted(&dump->unread);
    return 1;
}

int dump_wait(struct dump *dump, int milliseconds, struct error *error)
{
    g_mutex_lock(&dump->lock);
    bool waits = dump->is_awaited =
        dump->arrived->len == 0 && !dump->has_ended && !reader_has_more(&dump->unread);
    g_mutex_unlock(&dump->lock);
    return waits ? task_wait(dump->client->task, -1, 0, milliseconds, error) : 0;
}
