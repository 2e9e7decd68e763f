/* How alike two texts are. Debian has no C library for these, and the soundex that SQLite may have
 * is not the standard one. */
#include "core/rules/functions_parts.h"

enum {
    MOST_CHARACTERS = 2000, /* the time grows with the product of the lengths */
    SOUNDEX_LENGTH = 4,
    LONGEST_PREFIX = 4,
};

/* Winkler's: a common prefix counts only between texts that are alike already. */
#define PREFIX_WEIGHT 0.1
#define BOOST_THRESHOLD 0.7

struct word {
    int length;
    gunichar characters[MOST_CHARACTERS];
};

static bool read_word(sqlite3_value *value, struct word *word)
{
    struct reader in = reader_of(text_of(value));

    for (word->length = 0; reader_has_more(&in) && word->length < MOST_CHARACTERS;)
        word->characters[word->length++] = take_character(&in);
    return !reader_has_more(&in);
}

/* If it returns false, the function has its result. */
static bool read_words(sqlite3_context *context, sqlite3_value **arguments, struct word *a,
                       struct word *b)
{
    if (has_null(2, arguments))
        return false;
    if (read_word(arguments[0], a) && read_word(arguments[1], b))
        return true;
    function_fail(context, "takes texts of at most %d characters", MOST_CHARACTERS);
    return false;
}

static void levenshtein(sqlite3_context *context, int count G_GNUC_UNUSED,
                        sqlite3_value **arguments)
{
    struct word a;
    struct word b;
    int costs[MOST_CHARACTERS + 1]; /* from a's first i characters to each prefix of b */

    if (!read_words(context, arguments, &a, &b))
        return;

    int last = b.length;
    for (int j = 0; j < b.length; j++)
        costs[j] = j + 1;
    for (int i = 0; i < a.length; i++) {
        int diagonal = i;
        last = i + 1;
        for (int j = 0; j < b.length; j++) {
            int replaced = diagonal + (a.characters[i] != b.characters[j]);
            diagonal = costs[j];
            last = MIN(last, diagonal) + 1;
            costs[j] = last = MIN(last, replaced);
        }
    }
    sqlite3_result_int(context, last);
}

static double jaro(const struct word *a, const struct word *b)
{
    int reach = MAX(MAX(a->length, b->length) / 2 - 1, 0);
    gunichar matched[MOST_CHARACTERS]; /* in a's order */
    bool is_taken[MOST_CHARACTERS];
    int matches = 0;
    int misplaced = 0;

    memset(is_taken, 0, (size_t)b->length * sizeof *is_taken);
    for (int i = 0; i < a->length; i++) {
        for (int j = MAX(i - reach, 0); j < b->length && j <= i + reach; j++) {
            if (!is_taken[j] && a->characters[i] == b->characters[j]) {
                is_taken[j] = true;
                matched[matches++] = a->characters[i];
                break;
            }
        }
    }
    if (matches == 0)
        return a->length + b->length == 0;
    for (int j = 0, next = 0; j < b->length && next < matches; j++)
        misplaced += is_taken[j] && b->characters[j] != matched[next++];

    int in_place = matches - misplaced / 2;
    return ((double)matches / a->length + (double)matches / b->length +
            (double)in_place / matches) /
           3;
}

static void jaro_winkler(sqlite3_context *context, int count G_GNUC_UNUSED,
                         sqlite3_value **arguments)
{
    struct word a;
    struct word b;
    int prefix = 0;

    if (!read_words(context, arguments, &a, &b))
        return;

    double likeness = jaro(&a, &b);
    while (likeness > BOOST_THRESHOLD && prefix < LONGEST_PREFIX && prefix < a.length &&
           prefix < b.length && a.characters[prefix] == b.characters[prefix])
        prefix++;
    sqlite3_result_double(context, likeness + prefix * PREFIX_WEIGHT * (1 - likeness));
}

/* A vowel (0) parts two consonants of one digit, and H and W (-) do not. */
static void soundex(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    static const char digits[] = "0123012-02245501262301-202";
    char code[] = "0000";
    size_t length = 0;
    char previous = 0;

    if (has_null(count, arguments))
        return;

    g_autoptr(GString) text = function_unaccent(text_of(arguments[0]));
    for (size_t i = 0; i < text->len && length < SOUNDEX_LENGTH; i++) {
        char letter = g_ascii_toupper(text->str[i]);
        if (!g_ascii_isupper(letter))
            continue;
        char digit = digits[letter - 'A'];
        if (length == 0)
            code[length++] = letter;
        else if (digit == '-')
            continue;
        else if (digit != '0' && digit != previous)
            code[length++] = digit;
        previous = digit;
    }
    if (length > 0)
        sqlite3_result_text(context, code, SOUNDEX_LENGTH, SQLITE_TRANSIENT);
}

const struct function likeness_functions[] = {
    {"soundex", 1, .call = soundex},
    {"levenshtein", 2, .call = levenshtein},
    {"jaro_winkler", 2, .call = jaro_winkler},
    {0},
};
