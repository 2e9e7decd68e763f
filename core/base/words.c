#include "core/base/words.h"

#include <string.h>

enum {
    LONGEST_WORD = 64
};

struct unit {
    const char *suffix;
    uint64_t factor;
};

bool words_to_number(const char *text, uint64_t *number)
{
    return g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, number, NULL);
}

bool words_to_offset(const char *text, uint64_t *offset)
{
    if (*text == '\0' || text[strspn(text, G_CSET_DIGITS)] != '\0')
        return false;
    if (!words_to_number(text, offset))
        *offset = INT64_MAX;
    return true;
}

static bool to_quantity(const char *text, const struct unit *units, uint64_t *quantity)
{
    g_autofree char *digits = g_strndup(text, strspn(text, "0123456789"));
    const char *suffix = text + strlen(digits);
    uint64_t number;

    suffix += strspn(suffix, " ");
    if (!words_to_number(digits, &number))
        return false;
    for (; units->suffix != NULL; units++) {
        if (g_ascii_strcasecmp(suffix, units->suffix) == 0)
            return g_uint64_checked_mul(quantity, number, units->factor) && *quantity <= INT64_MAX;
    }
    *quantity = 0;
    return number == 0 && *suffix == '\0';
}

int words_to_size(const char *text, uint64_t *bytes, struct error *error)
{
    static const struct unit units[] = {
        {"", 1},
        {"K", 1ULL << 10},
        {"KB", 1ULL << 10},
        {"M", 1ULL << 20},
        {"MB", 1ULL << 20},
        {"G", 1ULL << 30},
        {"GB", 1ULL << 30},
        {"T", 1ULL << 40},
        {"TB", 1ULL << 40},
        {NULL, 0},
    };

    if (to_quantity(text, units, bytes))
        return 0;
    error_set(error, EINVAL, "\"%s\" is not a size", text);
    return error_hint(error, "write a whole number and K, M, G or T, as in 64M");
}

int words_to_duration(const char *text, uint64_t *microseconds, struct error *error)
{
    static const struct unit units[] = {
        {"ms", G_TIME_SPAN_MILLISECOND}, {"s", G_TIME_SPAN_SECOND}, {"m", G_TIME_SPAN_MINUTE},
        {"h", G_TIME_SPAN_HOUR},         {"d", G_TIME_SPAN_DAY},    {NULL, 0},
    };

    if (to_quantity(text, units, microseconds))
        return 0;
    error_set(error, EINVAL, "\"%s\" is not a duration", text);
    return error_hint(error, "write a whole number and ms, s, m, h or d, as in 10m");
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t length = strnlen(b, LONGEST_WORD);
    size_t row[LONGEST_WORD + 1];

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; i < LONGEST_WORD && a[i] != '\0'; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(a[i]) != g_ascii_tolower(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

int words_unknown(const char *noun, const char *word, const GPtrArray *known, struct error *error)
{
    enum {
        MOST_LISTED = 20
    };
    g_autoptr(GString) all = g_string_new(NULL);
    const char *nearest = NULL;
    size_t least = SIZE_MAX;

    for (guint i = 0; i < known->len; i++) {
        const char *candidate = known->pdata[i];
        size_t distance = edit_distance(word, candidate);
        if (distance < least) {
            least = distance;
            nearest = candidate;
        }
        if (i <= MOST_LISTED)
            g_string_append_printf(all, i > 0 ? ", %s" : "%s", i < MOST_LISTED ? candidate : "...");
    }
    error_set(error, EINVAL, "unknown %s \"%.200s\"", noun, word);
    if (nearest == NULL)
        return error_hint(error, "there is no %s here", noun);
    return error_hint(error, "did you mean \"%s\"? Known: %s", nearest, all->str);
}

int words_choose(const char *noun, const char *word, const char *const *known, struct error *error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autofree char *plain = g_strdelimit(g_ascii_strdown(word, -1), "_.", '-');

    for (int i = 0; known[i] != NULL; i++) {
        if (strcmp(plain, known[i]) == 0)
            return i;
        g_ptr_array_add(names, (char *)known[i]);
    }
    return words_unknown(noun, word, names, error);
}

int words_compare(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}
