/*
 * Usage: latency URL RATE SECONDS [JOURNAL] <CHANGES
 *
 * Commits RATE one-row transactions a second to the table `beats`, and times each from the sending
 * of its statement until its line is read from CHANGES. With JOURNAL, lines count as read only once
 * they are appended to that file and synced. The first second is a warm-up, and is not counted.
 *
 * Prints p50 and p99 in microseconds, and the rate achieved. Fails unless each row comes just once.
 */
#include <err.h>
#include <fcntl.h>
#include <glib.h>
#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MARK "beat-"

enum {
    /* Enough that a slow commit does not hold up the following ones. */
    WRITERS = 8,
    GRACE_SECONDS = 60
};

/* Times are monotonic microseconds. Writers fill `sent`, and the reader `seen`. */
static struct {
    gint64 rate, count, start;
    gint64 *sent, *seen;
} run;

struct writer {
    PGconn *connection;
    GThread *thread;
    gint64 first;
};

static gint64 positive(const char *text)
{
    gint64 number = 0;
    if (!g_ascii_string_to_signed(text, 10, 1, 100000, &number, NULL))
        errx(2, "'%s' is not a number from 1 to 100000", text);
    return number;
}

static void expect_done(PGconn *connection, PGresult *result)
{
    if (PQresultStatus(result) != PGRES_COMMAND_OK)
        errx(1, "%s", PQerrorMessage(connection));
    PQclear(result);
}

static PGconn *connect_to(const char *url)
{
    PGconn *connection = PQconnectdb(url);
    if (PQstatus(connection) != CONNECTION_OK)
        errx(1, "%s", PQerrorMessage(connection));
    expect_done(connection, PQprepare(connection, "", "insert into beats values ($1)", 1, NULL));
    return connection;
}

static gpointer write_beats(gpointer data)
{
    const struct writer *writer = data;
    for (gint64 beat = writer->first; beat < run.count; beat += WRITERS) {
        g_autofree char *name = g_strdup_printf(MARK "%" G_GINT64_FORMAT, beat);
        const char *values[] = {name};
        gint64 early = run.start + beat * G_USEC_PER_SEC / run.rate - g_get_monotonic_time();
        if (early > 0)
            g_usleep(early);
        run.sent[beat] = g_get_monotonic_time();
        expect_done(writer->connection,
                    PQexecPrepared(writer->connection, "", 1, values, NULL, NULL, 0));
    }
    return NULL;
}

/* Stamps the beats in these whole lines as seen, and returns how many there were. */
static gint64 stamp(const char *lines, const char *end)
{
    gint64 now = g_get_monotonic_time();
    gint64 stamped = 0;
    const char *mark;
    while ((mark = memmem(lines, end - lines, MARK, strlen(MARK)))) {
        gint64 beat = g_ascii_strtoll(mark + strlen(MARK), NULL, 10);
        if (beat < 0 || beat >= run.count || run.seen[beat])
            errx(1, "row %" G_GINT64_FORMAT " came twice, or was never written", beat);
        run.seen[beat] = now;
        stamped++;
        lines = (const char *)rawmemchr(mark, '\n') + 1;
    }
    return stamped;
}

/* `journal` is a descriptor, or -1 for none. */
static void read_beats(int journal)
{
    static char chunk[64 * 1024];
    g_autoptr(GString) pending = g_string_new(NULL);
    for (gint64 missing = run.count; missing > 0;) {
        ssize_t got = read(STDIN_FILENO, chunk, sizeof chunk);
        if (got < 0)
            err(1, "reading the changes");
        if (got == 0)
            errx(1, "the changes ended with %" G_GINT64_FORMAT " rows missing", missing);
        g_string_append_len(pending, chunk, got);
        const char *newline = memrchr(pending->str, '\n', pending->len);
        if (!newline)
            continue;
        ssize_t whole = newline + 1 - pending->str;
        if (journal >= 0 && (write(journal, pending->str, whole) != whole || fdatasync(journal)))
            err(1, "writing the journal");
        missing -= stamp(pending->str, newline + 1);
        g_string_erase(pending, 0, whole);
    }
}

static int ascending(const void *a, const void *b)
{
    gint64 left = *(const gint64 *)a;
    gint64 right = *(const gint64 *)b;
    return (left > right) - (left < right);
}

static void report(void)
{
    gint64 counted = run.count - run.rate;
    g_autofree gint64 *delays = g_new(gint64, counted);
    gint64 last_sent = 0;
    for (gint64 i = 0; i < counted; i++) {
        delays[i] = run.seen[run.rate + i] - run.sent[run.rate + i];
        last_sent = MAX(last_sent, run.sent[run.rate + i]);
    }
    qsort(delays, counted, sizeof *delays, ascending);
    printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %.0f\n", delays[counted / 2],
           delays[counted * 99 / 100],
           (double)(run.count - 1) * G_USEC_PER_SEC / (double)(last_sent - run.start));
}

int main(int argc, char **argv)
{
    if (argc != 4 && argc != 5)
        errx(2, "usage: latency URL RATE SECONDS [JOURNAL] <CHANGES");
    gint64 seconds = positive(argv[3]) + 1;
    run.rate = positive(argv[2]);
    run.count = run.rate * seconds;
    run.sent = g_new0(gint64, run.count);
    run.seen = g_new0(gint64, run.count);
    int journal = -1;
    if (argc == 5) {
        journal = open(argv[4], O_WRONLY | O_CREAT | O_TRUNC, 0600);
        if (journal < 0)
            err(1, "%s", argv[4]);
    }
    alarm(seconds + GRACE_SECONDS);

    struct writer writers[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        writers[i] = (struct writer){.connection = connect_to(argv[1]), .first = i};
    run.start = g_get_monotonic_time();
    for (int i = 0; i < WRITERS; i++)
        writers[i].thread = g_thread_new("writer", write_beats, &writers[i]);
    read_beats(journal);
    for (int i = 0; i < WRITERS; i++) {
        g_thread_join(writers[i].thread);
        PQfinish(writers[i].connection);
    }
    report();
    return 0;
}
