/* The lines of INI text that has sections. inih would cut a long section name, and pass over a
 * section that is empty or repeats the one before. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A line that is neither blank nor a comment, trimmed. */
struct outline_line {
    int number;
    GString *text;
    GString *sequel; /* the lines below that are indented deeper, each after a newline */
};

/* The caller frees the array of struct outline_line. A line that starts with [ has no sequel. */
GArray *outline_split(const char *text);
