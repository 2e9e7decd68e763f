/* Masking passwords, and putting them back. */
#include "tests/unit/support.h"

#include "core/base/secrets.h"

#define URL "url = postgresql://cdc@db1:5432/shop\n"
#define SECRET "hunter2"

/* Also demands that the masked text, edited elsewhere and written back, loses nothing. */
static bool is_kept_secret(const char *text)
{
    g_autofree char *masked = secrets_mask(text);
    g_autofree char *edited = g_strconcat(masked, "\napply_position_schema = x\n", NULL);
    g_autofree char *expected = g_strconcat(text, "\napply_position_schema = x\n", NULL);
    g_autofree char *restored = secrets_restore(edited, text);

    if (strstr(masked, SECRET) != NULL || !secrets_present(text) || secrets_present(masked))
        print_error("\"%s\" is shown as \"%s\"\n", text, masked);
    else if (strcmp(restored, expected) != 0)
        print_error("\"%s\" comes back as \"%s\"\n", text, restored);
    else
        return true;
    return false;
}

static unsigned count_failures(const char *const *texts, size_t count)
{
    unsigned failures = 0;

    for (size_t i = 0; i < count; i++)
        failures += !is_kept_secret(texts[i]);
    return failures;
}

TEST(no_valid_spelling_shows_a_password)
{
    static const char *const texts[] = {
        URL "password = " SECRET,
        URL "\t PASSWORD=" SECRET "\r\n",
        "\uFEFFpassword: " SECRET "\n" URL,
        URL "password\u00A0= " SECRET,
        "url = postgresql://db1/shop\rpassword = " SECRET "\r",
        URL "password = a b ;#" SECRET,
        URL "password = " SECRET "1\npassword = " SECRET "1",
        URL "# password = " SECRET "-old\npassword = " SECRET,
        "url = postgresql://cdc:" SECRET "@db1/shop",
        "url = postgres://:" SECRET "@[::1]:5432,db2/shop",
        "url = postgresql://cdc:a:" SECRET "@db1",
        "url = postgresql://cdc:123?a=" SECRET "@db1/shop",
        "url = postgresql://db1:5432/shop?password=" SECRET,
        "url = postgresql://db1:5432/shop?user=a&password=a@" SECRET "&sslmode=require",
        "url = postgresql://cdc:" SECRET "@db1/shop?sslpassword=" SECRET "-key",
        "url = kafka://cdc:" SECRET "@k1:9092,k2:9092?security.protocol=SASL_SSL",
        "url = kafka://k1:9092,k2:9092?sasl.username=cdc&sasl.password=" SECRET,
        "url = kafka://k1:9092?ssl.key.password=" SECRET "-key&SASL_PASSWORD=" SECRET,
    };

    assert_int_equal(count_failures(texts, G_N_ELEMENTS(texts)), 0);
}

TEST(no_plausible_mistake_shows_a_password)
{
    static const char *const texts[] = {
        URL "passwd = " SECRET,
        URL "pass = " SECRET,
        URL "pwd = " SECRET,
        URL "db_password = " SECRET,
        URL "sslpassword = " SECRET,
        "url = postgresql://cdc@db1/shop?p%61ssword=" SECRET,
        "url = postgresql://cdc@db1/shop?scram_client_key=" SECRET,
        URL "PGPASSWORD=" SECRET,
        URL "password " SECRET,
        URL "sasl.password=" SECRET,
        "url = kafka://k1:9092?sasl.password=a@" SECRET,
        "url = kafka://k1:9092?sasl.oauthbearer.client.secret=" SECRET,
        "postgresql://cdc:" SECRET "@db1/shop",
        "url = \"postgresql://cdc:" SECRET "@db1/shop\"",
        "url = postgresql://cdc:a@/" SECRET "@db1/shop",
        "url = postgresql://cdc@azure:" SECRET "@db1/shop",
        "url = cdc:" SECRET "@db1/shop",
        "url = jdbc:postgresql://db1/shop?user=cdc&password=" SECRET,
        "url = host=db1 password=" SECRET " user=cdc",
        "url = 'password=" SECRET " host=db1'",
        "url = Host=db1;Password=" SECRET,
    };

    assert_int_equal(count_failures(texts, G_N_ELEMENTS(texts)), 0);
}

TEST(any_characters_in_a_password_are_hidden_and_kept)
{
    for (int i = 0; i < 100; i++) {
        g_autofree char *noise = random_text("a1@:/?&=#;%\\$*'\" é", 6);
        g_autofree char *own_line = g_strdup_printf(URL "password = x%s" SECRET, noise);
        g_autofree char *in_url = g_strdup_printf("url = postgres://u:x%s" SECRET "@h/db", noise);

        assert_true(is_kept_secret(own_line));
        assert_true(is_kept_secret(in_url));
    }
}

TEST(text_without_a_password_reads_back_as_written)
{
    static const char *const texts[] = {
        "",
        URL,
        "password_file = /etc/cdcfs/password\n",
        "url = postgresql://db1:5432/shop?user=cdc@azure\n",
        "source = shop\ntables = public.password, public.pass\n",
    };

    foreach (text, texts) {
        g_autofree char *masked = secrets_mask(*text);

        assert_string_equal(masked, *text);
        assert_false(secrets_present(*text));
    }
}

static void assert_restores(const char *written, const char *stored, const char *expected)
{
    g_autofree char *restored = secrets_restore(written, stored);

    assert_string_equal(restored, expected);
}

TEST(a_mask_stands_for_the_stored_password_on_the_same_host)
{
    assert_restores("url = postgresql://other@db1:5432/dw\nPassword=" SECRET_MASK "\n",
                    URL "password = " SECRET "\n",
                    "url = postgresql://other@db1:5432/dw\nPassword=" SECRET "\n");
    assert_restores(URL "password = new\n", URL "password = " SECRET "\n", URL "password = new\n");
}

TEST(a_password_survives_appending_the_first_url)
{
    assert_restores("password = " SECRET_MASK "\n" URL, "password = " SECRET "\n",
                    "password = " SECRET "\n" URL);
}

TEST(a_password_never_follows_to_another_host)
{
    static const char *const urls[] = {
        "",
        "url = postgresql://cdc@db2:5432/shop\n",
        "url = postgresql://cdc@db1:5433/shop\n",
        "url = postgresql://cdc@db1:5432,db2/shop\n",
        "url = postgresql://cdc@db1:5432/shop?host=db2\n",
        "url = postgresql://cdc@db1:5432/shop?sslmode=disable&hostaddr=192.0.2.1\n",
        "url = postgresql://cdc@db1:5432/shop?%68ost=db2\n",
        "url = postgresql://cdc@db1:5432/shop?service=other\n",
        "url = postgresql://cdc@db1:5432/shop\nurl = postgresql://cdc@db2:5432/shop\n",
        "url = postgresql://cdc@db2?application_name=@db1:5432/shop\n",
    };

    foreach (url, urls) {
        g_autofree char *written = g_strconcat(*url, "password = " SECRET_MASK "\n", NULL);

        assert_restores(written, URL "password = " SECRET "\n", written);
        assert_restores(written, "a stray line\n" URL "password = " SECRET "\n", written);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_valid_spelling_shows_a_password),
        cmocka_unit_test(no_plausible_mistake_shows_a_password),
        cmocka_unit_test(any_characters_in_a_password_are_hidden_and_kept),
        cmocka_unit_test(text_without_a_password_reads_back_as_written),
        cmocka_unit_test(a_mask_stands_for_the_stored_password_on_the_same_host),
        cmocka_unit_test(a_password_survives_appending_the_first_url),
        cmocka_unit_test(a_password_never_follows_to_another_host),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
