/*
 * Usage: delay PORT MILLISECONDS
 *
 * Prints a port on loopback, and forwards it to PORT there. Each round trip takes that much longer.
 * Up to 4 MiB are under way in each direction, as on a network with a large window.
 */
#include <err.h>
#include <glib.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum {
    WINDOW = 4 << 20,
    PIECE = 256 << 10,
    TICK_US = 250 /* between reads, so that a busy sender does not wake it for every message */
};

struct piece {
    gint64 due;
    ssize_t length; /* 0 at the end */
    char bytes[];
};

/* One direction of a connection, with descriptors of its own. */
struct lane {
    int from;
    int to;
};

static gint64 one_way_us;

static struct piece *receive(int from)
{
    struct piece *piece = g_malloc(sizeof *piece + PIECE);
    ssize_t length = read(from, piece->bytes, PIECE);

    *piece = (struct piece){g_get_monotonic_time() + one_way_us, MAX(length, 0)};
    return g_realloc(piece, sizeof *piece + (size_t)piece->length);
}

static void *carry(void *data)
{
    g_autofree struct lane *lane = data;
    GQueue pieces = G_QUEUE_INIT;
    ssize_t under_way = 0;

    for (bool is_open = true, has_more = true; is_open;) {
        struct pollfd input = {lane->from, POLLIN, 0};
        if (has_more && under_way < WINDOW && poll(&input, 1, pieces.length > 0 ? 0 : -1) > 0) {
            struct piece *piece = receive(lane->from);
            g_queue_push_tail(&pieces, piece);
            under_way += piece->length;
            has_more = piece->length > 0;
            if (piece->length == PIECE)
                continue;
        }
        g_usleep(TICK_US);
        while (is_open && pieces.length > 0 &&
               ((struct piece *)g_queue_peek_head(&pieces))->due <= g_get_monotonic_time()) {
            g_autofree struct piece *piece = g_queue_pop_head(&pieces);
            under_way -= piece->length;
            is_open = piece->length > 0 && send(lane->to, piece->bytes, (size_t)piece->length,
                                                MSG_NOSIGNAL) == piece->length;
        }
    }
    g_queue_clear_full(&pieces, g_free);
    shutdown(lane->to, SHUT_RDWR);
    close(lane->from);
    close(lane->to);
    return NULL;
}

static void start_lane(int from, int to)
{
    setsockopt(to, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    g_thread_unref(
        g_thread_new("lane", carry, g_memdup2(&(struct lane){from, to}, sizeof(struct lane))));
}

int main(int count, char **arguments)
{
    struct sockaddr_in own = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr_in server = own;
    int listener = socket(AF_INET, SOCK_STREAM, 0);

    if (count != 3)
        errx(2, "usage: delay PORT MILLISECONDS");
    server.sin_port = htons((uint16_t)g_ascii_strtoull(arguments[1], NULL, 10));
    one_way_us = g_ascii_strtoll(arguments[2], NULL, 10) * G_TIME_SPAN_MILLISECOND / 2;
    if (bind(listener, (struct sockaddr *)&own, sizeof own) != 0 ||
        listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&own, &(socklen_t){sizeof own}) != 0 ||
        printf("%d\n", ntohs(own.sin_port)) < 0 || fflush(stdout) != 0)
        err(1, "cannot listen");
    for (;;) {
        int near = accept(listener, NULL, NULL);
        int far = socket(AF_INET, SOCK_STREAM, 0);
        if (near < 0 || connect(far, (struct sockaddr *)&server, sizeof server) != 0)
            err(1, "cannot forward a connection");
        start_lane(dup(near), dup(far));
        start_lane(far, near);
    }
}
