#include "core/rules/evaluator.h"
#include "tests/unit/support.h"

/* A text of that many a. */
#define LONG(count) "printf('%.*c', " #count ", 'a')"

static struct error error;

/* The one value of the query, "null", or "error: " and the message. */
static char *select_one(const char *expression)
{
    struct evaluator *evaluator = evaluator_new(&error);
    g_autofree char *sql = g_strconcat("SELECT ", expression, NULL);
    sqlite3_stmt *statement = NULL;
    char *result;

    if (sqlite3_prepare_v2(evaluator->db, sql, -1, &statement, NULL) != SQLITE_OK ||
        sqlite3_step(statement) != SQLITE_ROW)
        result = g_strconcat("error: ", sqlite3_errmsg(evaluator->db), NULL);
    else if (sqlite3_column_type(statement, 0) == SQLITE_NULL)
        result = g_strdup("null");
    else
        result = g_strdup((const char *)sqlite3_column_text(statement, 0));
    sqlite3_finalize(statement);
    evaluator_unref(evaluator);
    return result;
}

/* An error need only start as expected. */
static void gives(const char *expression, const char *expected)
{
    g_autofree char *result = select_one(expression);

    if (g_str_has_prefix(expected, "error: ") ? !g_str_has_prefix(result, expected)
                                              : strcmp(result, expected) != 0)
        fail_msg("%s gives %s, not %s", expression, result, expected);
}

static void folds_case_and_accents(void **state G_GNUC_UNUSED)
{
    gives("casefold('Straße ΟΔΟΣ οδος ﬁ')", "strasse οδοσ οδοσ fi");
    gives("unaccent('Crème Brûlée, Łódź, São Tomé, Việt, Ærøskøbing, Đà, ß, Αθήνα')",
          "Creme Brulee, Lodz, Sao Tome, Viet, AEroskobing, Da, ss, Αθηνα");
    gives("unaccent('e' || char(0x301, 0x323))", "e");
    gives("unaccent('東京 が 한국 हिंदी € ≠')", "東京 が 한국 हिंदी € ≠");
    gives("hex(unaccent(casefold(x'41ff00c389')))", "61FF0065");
    gives("length(unaccent(replace(" LONG(500000) ", 'a', char(0x301, 0x323))))", "0");
}

static void normalizes_space(void **state G_GNUC_UNUSED)
{
    gives("normalize_space(char(9, 32) || 'a' || char(0xa0, 10, 11, 0x85, 0x3000) || 'b c ')",
          "a b c");
    gives("normalize_space('  ')", "");
}

/* The examples of RFC 1321 and FIPS 180. */
static void hashes(void **state G_GNUC_UNUSED)
{
    gives("md5('abc')", "900150983cd24fb0d6963f7d28e17f72");
    gives("md5(x'')", "d41d8cd98f00b204e9800998ecf8427e");
    gives("sha1(x'616263')", "a9993e364706816aba3e25717850c26c9cd0d89d");
    gives("sha256('abc')", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    gives("substr(sha512('abc'), 1, 32)", "ddaf35a193617abacc417349ae204131");
    gives("md5(x'6100') = md5('a')", "0");
}

static void matches_patterns(void **state G_GNUC_UNUSED)
{
    gives("'Zoë' REGEXP '^\\w{3}$'", "1");
    gives("regexp_like('ÉCOLE', '(?i)^école$')", "1");
    gives("regexp_like('12' || char(10), '^\\d+$')", "0");
    gives("regexp_substr('47 MySakila Drive', '\\d+')", "47");
    gives("regexp_substr('a@b.org', '(.+)@(.+)', 2)", "b.org");
    gives("regexp_substr('a', '(b)?a', 1)", "null");
    gives("regexp_substr('a', 'b')", "null");
    gives("regexp_replace('Doe, Jo; Roe, Al', '(\\w+), (\\w+)', '\\2 $1')", "Jo Doe; Al Roe");
    gives("regexp_replace('5', '\\d', '$\\0 \\$1 \\\\1')", "$5 $1 \\1");
    gives("regexp_replace('äb', '', '----')", "----ä----b----");
    gives("regexp_replace('', 'a', 'b')", "");
    gives("group_concat('ab' REGEXP column1) FROM (VALUES ('a'), ('c'), ('b'))", "1,0,1");
    gives("regexp_like('a', '(')", "error: regexp_like cannot use its pattern: missing closing");
    gives("regexp_like(x'ff', 'a')", "error: regexp_like cannot use its text: UTF-8");
    gives("regexp_substr('a', 'a', 1)", "error: regexp_substr has no such group");
    gives("regexp_replace('a', 'a', '$1')", "error: regexp_replace cannot use its text or repl");
}

static void bounds_patterns(void **state G_GNUC_UNUSED)
{
    gives(LONG(60) " || '!' REGEXP '^(a+)+$'", "error: regexp gives up");
    gives(LONG(300000) " REGEXP '(?=a*[bc])'", "error: regexp gives up");
    gives(LONG(2000000) " REGEXP '^(a|b)*$'", "error: regexp gives up");
    gives("regexp_replace(" LONG(1000000) ", '.+', replace(" LONG(20) ", 'a', '$0'))",
          "error: regexp_replace may add at most 16 MiB");
    gives("length(regexp_replace(" LONG(2000000) ", 'a', 'b'))", "2000000");
}

/* The examples of the US National Archives, and Knuth's. */
static void codes_sounds(void **state G_GNUC_UNUSED)
{
    gives("group_concat(soundex(column1), ' ') FROM (VALUES ('Washington'), ('Lee'),"
          " ('Gutierrez'), ('Pfister'), ('Jackson'), ('Tymczak'), ('Ashcraft'), ('VanDeusen'),"
          " ('Euler'), ('Gauss'), ('Hilbert'), ('Knuth'), ('Lloyd'), ('Łukasiewicz'))",
          "W252 L000 G362 P236 J250 T522 A261 V532 E460 G200 H416 K530 L300 L222");
    gives("soundex(' o''brien')", "O165");
    gives("soundex('東京 12')", "null");
}

static void counts_edits(void **state G_GNUC_UNUSED)
{
    gives("levenshtein('kitten', 'sitting')", "3");
    gives("levenshtein('Saturday', 'Sunday')", "3");
    gives("levenshtein('intention', 'execution')", "5");
    gives("levenshtein('', 'äöü') || levenshtein('äöü', '') || levenshtein('', '')", "330");
    gives("levenshtein('Müller', 'Muller')", "1");
    gives("levenshtein(" LONG(2000) ", upper(" LONG(2000) "))", "2000");
    gives("levenshtein('a', " LONG(2001) ")", "error: levenshtein takes texts of at most 2000");
}

/* Winkler's own examples. */
static void weighs_likeness(void **state G_GNUC_UNUSED)
{
    gives("group_concat(round(jaro_winkler(column1, column2), 3), ' ') FROM (VALUES"
          " ('MARTHA', 'MARHTA'), ('DWAYNE', 'DUANE'), ('DIXON', 'DICKSONX'), ('JONES', 'JOHNSON'),"
          " ('SHACKLEFORD', 'SHACKELFORD'), ('DUNNINGHAM', 'CUNNIGHAM'), ('MASSEY', 'MASSIE'))",
          "0.961 0.84 0.813 0.832 0.982 0.896 0.933");
    gives("jaro_winkler('', '') || ' ' || jaro_winkler('a', '') || ' ' || jaro_winkler('é', 'é')",
          "1.0 0.0 1.0");
    gives("jaro_winkler('abcdefgh', 'abzzzzzz')", "0.5");
    gives("jaro_winkler(" LONG(2001) ", 'a')", "error: jaro_winkler takes texts of at most 2000");
}

static void computes_exactly(void **state G_GNUC_UNUSED)
{
    gives("decimal_add(0.1, 0.2)", "0.3");
    gives("decimal_add('99999999999999999999.99', '0.010')", "100000000000000000000.000");
    gives("decimal_sub('1.3', '2.07')", "-0.77");
    gives("decimal_sub('1.30', '1.3')", "0.00");
    gives("decimal_mul('19.90', 1.19)", "23.6810");
    gives("decimal_mul('-0.001', '0.01')", "-0.00001");
    gives("decimal_mul(9223372036854775807, 10)", "92233720368547758070");
    gives("decimal_div(2, 3, 9)", "0.666666667");
    gives("decimal_div('-1', '8.0', 2)", "-0.13");
    gives("decimal_div('-0.001', 3, 2)", "0.00");
    gives("decimal_div('2.40', '0.001', 0)", "2400");
    gives("decimal_cmp('2.10', 2.1) || decimal_cmp('10', '9') || decimal_cmp('-3', '2.1')", "01-1");
    gives("decimal_div(1, '0.0', 2)", "error: decimal_div cannot divide by zero");
    gives("decimal_div(1, 3, 1001)", "error: decimal_div takes 0 to 1000 places");
    gives("decimal_add('1,5', 1)", "error: decimal_add takes plain");
    gives("decimal_add('NaN', 1)", "error: decimal_add takes plain");
    gives("decimal_add('1e999999', 1)", "error: decimal_add takes plain");
    gives("decimal_mul(printf('%.*c', 10001, '9'), 1)", "error: decimal_mul takes plain");
    gives("decimal_add(1234567890123456.78, 0)", "error: decimal_add takes no float so large");
    gives("decimal_add(1.0 / 3, 0)", "0.333333333333333");
    gives("decimal_add(19.9 * 3, 0)", "59.7");
    gives("decimal_div('10.00', 4)", "2.5000000000000000");
    gives("decimal_div('0.00000000000000000001', 4) + 0", "2.5e-21");
    gives("decimal_mod('-10.5', 3)", "-1.5");
    gives("decimal_mod(1, 0)", "error: decimal_mod cannot divide by zero");
}

static void sums_exactly(void **state G_GNUC_UNUSED)
{
    gives("decimal_sum(column1) FROM (VALUES ('0.10'), (NULL), (0.2), ('9007199254740993'))",
          "9007199254740993.30");
    gives("decimal_avg(column1) FROM (VALUES (1), (NULL), ('2.5'))", "1.7500000000000000");
    gives("decimal_sum(1) WHERE 0", "null");
    gives("group_concat(ifnull(s, '-'), ' ') FROM (SELECT decimal_sum(column1) OVER (ROWS 1"
          " PRECEDING) s FROM (VALUES ('1.5'), ('2.5'), (NULL), (NULL)))",
          "1.5 4.0 2.5 -");
    gives("decimal_sum(column1) FROM (VALUES (1), ('x'))", "error: decimal_sum takes plain");
}

static void passes_null_on(void **state G_GNUC_UNUSED)
{
    gives("coalesce(casefold(NULL), unaccent(NULL), normalize_space(NULL), sha256(NULL),"
          " NULL REGEXP 'a', regexp_replace('a', 'a', NULL), soundex(NULL), levenshtein('a', NULL),"
          " jaro_winkler(NULL, 'a'), decimal_add(1, NULL), decimal_div(1, 0, NULL))",
          "null");
}

static void does_as_the_manual_says(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRegex) example = g_regex_new("`([^`]+)` is `([^`]+)` \\|", 0, 0, NULL);
    g_autoptr(GMatchInfo) found = NULL;
    g_autofree char *page = NULL;

    assert_true(g_file_get_contents("docs/functions.md", &page, NULL, NULL));
    assert_true(g_regex_match(example, page, 0, &found));
    do {
        g_auto(GStrv) parts = g_match_info_fetch_all(found);
        gives(parts[1], parts[2]);
    } while (g_match_info_next(found, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folds_case_and_accents),
        cmocka_unit_test(normalizes_space),
        cmocka_unit_test(hashes),
        cmocka_unit_test(matches_patterns),
        cmocka_unit_test(bounds_patterns),
        cmocka_unit_test(codes_sounds),
        cmocka_unit_test(counts_edits),
        cmocka_unit_test(weighs_likeness),
        cmocka_unit_test(computes_exactly),
        cmocka_unit_test(sums_exactly),
        cmocka_unit_test(passes_null_on),
        cmocka_unit_test(does_as_the_manual_says),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
