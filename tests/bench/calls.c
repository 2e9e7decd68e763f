/*
 * Usage: calls URL|FILE CALLERS CALLS ROWS
 *
 * Has CALLERS threads each look up CALLS of the ROWS customers, one after another: by a prepared
 * query if the first argument is a URL, else through that `call` file. Each first makes a tenth as
 * many to warm up.
 *
 * Prints the calls a second, and p50 and p99 in microseconds. Fails on any wrong answer.
 */
#include <err.h>
#include <fcntl.h>
#include <glib.h>
#include <libpq-fe.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    TEXT_SIZE = 256,
    MOST_CALLERS = 256
};

static struct {
    const char *where;
    gint64 calls, rows;
    pthread_barrier_t warm, done;
} race;

static void ask_server(PGconn *server, int id)
{
    char key[TEXT_SIZE];
    char name[TEXT_SIZE];

    g_snprintf(key, sizeof key, "%d", id);
    g_snprintf(name, sizeof name, "customer %d", id);

    PGresult *result = PQexecPrepared(server, "find", 1, (const char *[]){key}, NULL, NULL, 0);
    if (PQntuples(result) != 1 || strcmp(PQgetvalue(result, 0, 1), name) != 0)
        errx(1, "wrong answer for %d: %s", id, PQerrorMessage(server));
    PQclear(result);
}

static void ask_service(int file, int id)
{
    char line[TEXT_SIZE];
    char expected[TEXT_SIZE];
    int length = g_snprintf(line, sizeof line, "{\"key\":%d}\n", id);

    g_snprintf(expected, sizeof expected,
               "{\"ok\":true,\"result\":{\"id\":%d,\"name\":\"customer %d\"}}\n", id, id);
    if (write(file, line, (size_t)length) != length ||
        (length = (int)read(file, line, sizeof line - 1)) < 0)
        err(1, "%s", race.where);
    line[length] = '\0';
    if (strcmp(line, expected) != 0)
        errx(1, "wrong answer for %d: %s", id, line);
}

static void *call(void *data)
{
    gint64 *times = data;
    PGconn *server = strstr(race.where, "://") != NULL ? PQconnectdb(race.where) : NULL;
    int file = server == NULL ? open(race.where, O_RDWR | O_CLOEXEC) : -1;
    GRand *random = g_rand_new();

    if (server != NULL)
        PQclear(PQprepare(server, "find", "select id, name from customer where id = $1", 1, NULL));
    for (gint64 i = -race.calls / 10 - 1; i < race.calls; i++) {
        int id = g_rand_int_range(random, 1, (gint32)race.rows + 1);
        if (i == 0)
            pthread_barrier_wait(&race.warm);

        gint64 start = g_get_monotonic_time();
        if (server != NULL)
            ask_server(server, id);
        else
            ask_service(file, id);
        times[MAX(i, 0)] = g_get_monotonic_time() - start;
    }
    pthread_barrier_wait(&race.done);
    PQfinish(server);
    g_rand_free(random);
    return NULL;
}

static int compare(const void *a, const void *b)
{
    return (*(const gint64 *)a > *(const gint64 *)b) - (*(const gint64 *)a < *(const gint64 *)b);
}

static gint64 count_of(const char *text, gint64 most)
{
    gint64 count;

    if (!g_ascii_string_to_signed(text, 10, 1, most, &count, NULL))
        errx(2, "%s is no number from 1 to %" G_GINT64_FORMAT, text, most);
    return count;
}

int main(int count, char **arguments)
{
    GThread *threads[MOST_CALLERS];

    if (count != 5)
        errx(2, "usage: calls URL|FILE CALLERS CALLS ROWS");

    gint64 callers = count_of(arguments[2], MOST_CALLERS);
    race.where = arguments[1];
    race.calls = count_of(arguments[3], 1 << 24);
    race.rows = count_of(arguments[4], 1 << 30);

    gint64 total = callers * race.calls;
    g_autofree gint64 *times = g_new(gint64, total);
    pthread_barrier_init(&race.warm, NULL, (unsigned)callers + 1);
    pthread_barrier_init(&race.done, NULL, (unsigned)callers + 1);
    for (gint64 i = 0; i < callers; i++)
        threads[i] = g_thread_new("caller", call, times + i * race.calls);
    pthread_barrier_wait(&race.warm);

    gint64 start = g_get_monotonic_time();
    pthread_barrier_wait(&race.done);

    gint64 elapsed = MAX(g_get_monotonic_time() - start, 1);
    for (gint64 i = 0; i < callers; i++)
        g_thread_join(threads[i]);
    qsort(times, (size_t)total, sizeof *times, compare);
    printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT "\n",
           total * G_USEC_PER_SEC / elapsed, times[total / 2], times[total * 99 / 100]);
    return 0;
}
