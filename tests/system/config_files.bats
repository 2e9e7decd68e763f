#!/usr/bin/env bats
# Writing a config with the usual tools.

# shellcheck source=tests/system/capture.bash
source "$BATS_TEST_DIRNAME/capture.bash"

C=channels/c

setup() {
    common_setup && add_tables t u && create $C 'source = source' 'tables = t'
}

# expect_running CONFIG TABLES: the config reads back as CONFIG, and once started captures TABLES.
expect_running() {
    expect_equal config "$(<$C/config)" "$1" && control $C start &&
        expect_equal tables "$(captured_tables)" "$2" &&
        expect_equal files "$(find $C -maxdepth 1 -type f -printf '%f\n' | sort | xargs)" \
            'config control error events history precheck status'
}

# edit_with_vim FILE COMMAND [OPTIONS]
edit_with_vim() {
    vim -u NONE -i NONE -N -es --cmd "set ${3:-backupcopy=auto} backupskip=" -c "$2" -c wq "$1" </dev/null
}

@test ">, >>, cp, sed -i and mv all write a config" {
    expect_running $'source = source\ntables = t' public.t
    echo 'tables = u' >>$C/config
    expect_running $'source = source\ntables = t\ntables = u' 'public.t public.u'
    sed -i '/= t/d' $C/config
    expect_running $'source = source\ntables = u' public.u
    echo 'source = source' >"$SANDBOX/outside"
    cp "$SANDBOX/outside" $C/config
    expect_running 'source = source' 'public.t public.u'
    printf 'source = source\nexclude = u' >$C/config.new
    mv $C/config.new $C/config
    expect_running $'source = source\nexclude = u' public.t
}

@test "mv from another filesystem fails, and leaves the config as it was" {
    printf 'source = source\ntables = u\n' >"$SANDBOX/outside"
    run ! mv "$SANDBOX/outside" $C/config
    expect_running $'source = source\ntables = t' public.t
}

@test "vim writes a config, whichever way it makes its backup" {
    edit_with_vim $C/config '%s/= t/= u/'
    expect_running $'source = source\ntables = u' public.u
    edit_with_vim $C/config '%s/= u/= t, u/' backupcopy=no
    expect_running $'source = source\ntables = t, u' 'public.t public.u'
    edit_with_vim $C/config '%s/, u//' backupcopy=yes
    expect_running $'source = source\ntables = t' public.t
}

@test "a value of 64 KiB is kept whole, and a config over 1 MiB is refused" {
    local text
    text=$'source = source\ntables = '$(seq -f 'public.absent_%05g_*, ' 3000 | tr -d '\n')u
    ((${#text} > 65536))
    echo "$text" >$C/config
    expect_running "$text" public.u
    sed -i 's/, u$/, t/' $C/config
    expect_running "${text%u}t" public.t
    run ! dd if=<(yes '# remark') of=$C/config bs=64K count=17 iflag=fullblock
    expect_match dd "$output" 'too large'
}

@test "a BOM, CRLF, indents, letter case and comments do not matter" {
    local text=$'\xef\xbb\xbfSource=source\r\n# tables = u\r\n; remark\r\n\r\n  \tTABLES  =  t \r\n Retention = 7d\r'
    echo "$text" >$C/config
    expect_running "$text" public.t
    expect_equal size "$(stat -c %s $C/config)" "$(wc -c <<<"$text")"
}

@test "a draft does not run, not even after a kill" {
    control $C start
    expect_equal config_changed "$(status_of $C config_changed)" no
    sed -i 's/= t/= u/' $C/config
    expect_equal config_changed "$(status_of $C config_changed)" yes
    mount_kill_and_start
    cd "$MNT"
    commit_sql 'insert into t values (1)' 'insert into u values (1)'
    expect_equal events "$(changes)" insert:t:1
    expect_running $'source = source\ntables = u' public.u
    expect_equal config_changed "$(status_of $C config_changed)" no
}

@test "a mistake shows at once and fails the verbs, while what ran keeps running" {
    local line pattern
    control $C start
    while IFS='|' read -r line pattern; do
        create $C 'source = source' "$line"
        expect_match "error for '$line'" "$(<$C/error)" "$pattern"
        refused EINVAL $C/control restart
    done <<'MISTAKES'
tabels = u|tabels.*tables
retention = 5 fortnights|retention
max_size = -1|max_size
before = all|before.*full
just words|line 2
MISTAKES
    create $C 'source = nowhere'
    refused ENOENT $C/control reload
    commit_sql 'insert into t values (1)' 'insert into u values (1)'
    expect_equal events "$(changes)" insert:t:1
    expect_equal state "$(status_of $C state)" normal
}

@test "a masked password that is written back is kept, unless the host changed" {
    local config=connections/source/config url password form
    url=$(pg_url "$SOURCE") password=$(<"$SANDBOX/source.pg/password")
    for form in "url = $url" "url = ${url/:$password/}?password=$password" \
        "url = ${url/:$password/}"$'\n'"password = $password"; do
        echo "$form" >$config
        expect_equal config "$(<$config)" "${form/$password/********}"
        cp $config "$SANDBOX/masked"
        echo '# copied' >>"$SANDBOX/masked"
        cp "$SANDBOX/masked" $config
        control connections/source test
        echo '# appended' >>$config
        control connections/source test
        sed -i s/copied/streamed/ $config
        control connections/source test
        edit_with_vim $config %s/streamed/edited/ backupcopy=no
        control connections/source test

        sed -i s/127.0.0.1/localhost/ $config
        run ! control connections/source test
        expect_match error "$(<connections/source/error)" password
    done
}

@test "a password with the characters of comments and URLs needs no escaping" {
    local password='a ;b #c=d@e/%41'
    sql "create role odd login password '$password'"
    create connections/source "url = postgresql://odd@127.0.0.1:$(pg_port source)/postgres" \
        "password = $password"
    control connections/source test
    expect_equal 'password line' "$(tail -n 1 connections/source/config)" 'password = ********'
}
