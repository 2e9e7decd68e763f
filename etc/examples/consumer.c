/*
 * Usage: cc -o consumer consumer.c && ./consumer GROUP_DIR
 *
 * Handles each event of a consumer group, and then commits it. Exits with 0 only at the group's
 * `until`; after an error, such as ESHUTDOWN when the daemon stops, run it again.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Your work goes here. After a crash it may get its last event again. */
static void handle(const char *line)
{
    if (fputs(line, stdout) == EOF || fflush(stdout) == EOF)
        err(1, "stdout");
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(1, "usage: consumer GROUP_DIR");
    if (chdir(argv[1]) != 0)
        err(1, "%s", argv[1]);
    FILE *events = fopen("events", "r");
    if (!events)
        err(1, "events");
    int commit = open("commit", O_WRONLY);
    if (commit < 0)
        err(1, "commit");

    char *line = NULL;
    size_t capacity = 0;
    ssize_t length;
    /* When a read fails, getline first returns the part of a line that it has. */
    while ((length = getline(&line, &capacity, events)) > 0 && line[length - 1] == '\n') {
        handle(line);
        /* The offset is the first field. In a snapshot it is null, which commits nothing. */
        const char *offset = line + strlen("{\"offset\":");
        if (dprintf(commit, "%.*s\n", (int)strcspn(offset, ","), offset) < 0)
            err(1, "commit");
    }
    if (!feof(events))
        err(1, "events");
    free(line);
    return 0;
}
