#!/usr/bin/env bats
# Who may do what: the three roles, chown, and the journal's record of it.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"
# shellcheck source=tests/system/access.bash
source "$BATS_TEST_DIRNAME/access.bash"

GROUP=$CHANNEL/groups/g
GIVEN=$CHANNEL/groups/given

setup() {
    access_setup
    pg_sql "$SOURCE" 'create table t (id text primary key, v text)'
    replicate
    mkdir "$GROUP" "$GIVEN"
    chown "${UID_OF[owner]}" "$GIVEN"
}

# create_service NAME: makes one that answers a number with the next.
create_service() {
    create "services/$1" '[input]' 'columns = n integer' '[lookup next]' 'connection = source' \
        'query = select :n + 1 as n' '[output]' 'from = next' 'shape = value'
}

# call_as WHO SERVICE REQUEST: prints the reply.
call_as() {
    # shellcheck disable=SC2016
    as "$1" timeout 100 bash -c 'exec 3<>"$0" && echo "$1" >&3 && read -r <&3 && echo "$REPLY"' "services/$2/call" "$3"
}

# probe files|verbs SUBJECT...: prints a line for each, with what admin, duty, reader, owner and stranger can do.
probe() {
    local who
    for who in stranger owner reader duty admin; do
        as "$who" timeout 100 /usr/bin/python3 - "$@" <"$BATS_TEST_DIRNAME/roles_probe.py" >"$SANDBOX/$who" || return 1
    done
    printf '%s\n' "${@:2}" | paste -d ' ' - "$SANDBOX"/{admin,duty,reader,owner,stranger}
}

# expect_table FILE: fails unless it has the lines of stdin, in any order and spacing.
expect_table() {
    diff <(grep -v '^#' | tr -s ' ' | sort) <(sort "$1")
}

# noted FILTER: prints `uid object event text` for the journal's lines that the jq filter selects.
noted() {
    tail -n 10000 journal | jq -r "select($1) | \"\(.uid) \(.object) \(.event) \(.text)\""
}

@test "every file and directory allows what the table says, and ls -l and test -w agree" {
    local paths
    create_service s
    create_service given
    chown "${UID_OF[owner]}" services/given
    mapfile -t paths < <(find . -path ./connections/target -prune -o -type d -printf '%p/\n' -o -print | sed 's|^\./\(.\)|\1|')
    probe files "${paths[@]}" >"$SANDBOX/seen"
    expect_table "$SANDBOX/seen" <<'TABLE'
#                                       admin duty reader owner stranger
./                                      r     r    r      -     -
status                                  r     r    -      -     -
alarms                                  r     r    -      -     -
journal                                 r     r    -      -     -
metrics                                 r     r    -      -     -
connections/                            rw    r    r      -     -
connections/source/                     rw    r    r      -     -
connections/source/config               rw    -    -      -     -
connections/source/control              rw    rw   -      -     -
connections/source/status               r     r    -      -     -
connections/source/error                r     r    -      -     -
channels/                               rw    r    r      -     -
channels/c/                             rw    r    r      -     -
channels/c/config                       rw    -    -      -     -
channels/c/control                      rw    rw   -      -     -
channels/c/status                       r     r    -      -     -
channels/c/error                        r     r    -      -     -
channels/c/precheck                     r     -    -      -     -
channels/c/events                       r     -    r      -     -
channels/c/history                      r     -    r      -     -
channels/c/tables/                      r     r    r      -     -
channels/c/tables/public.t/             r     r    r      -     -
channels/c/tables/public.t/columns      r     -    r      -     -
channels/c/tables/public.t/events       r     -    r      -     -
channels/c/tables/public.t/history      r     -    r      -     -
channels/c/groups/                      rw    r    r      -     -
channels/c/groups/g/                    rw    r    r      -     -
channels/c/groups/g/config              rw    -    -      -     -
channels/c/groups/g/status              r     r    r      -     -
channels/c/groups/g/events              r     -    r      -     -
channels/c/groups/g/backlog             r     -    r      -     -
channels/c/groups/g/offset              rw    -    rw     -     -
channels/c/groups/g/commit              w     -    w      -     -
channels/c/groups/given/                rw    r    r      r     -
channels/c/groups/given/config          rw    -    -      -     -
channels/c/groups/given/status          r     r    -      r     -
channels/c/groups/given/events          r     -    -      r     -
channels/c/groups/given/backlog         r     -    -      r     -
channels/c/groups/given/offset          rw    -    -      rw    -
channels/c/groups/given/commit          w     -    -      w     -
graphs/                                 rw    r    r      -     -
graphs/g/                               r     r    r      -     -
graphs/g/control                        rw    rw   -      -     -
graphs/g/status                         r     r    -      -     -
graphs/g/error                          r     r    -      -     -
graphs/g/graph.dot                      r     -    -      -     -
graphs/g/appliers/                      rw    r    r      -     -
graphs/g/appliers/a/                    rw    r    r      -     -
graphs/g/appliers/a/config              rw    -    -      -     -
graphs/g/appliers/a/control             rw    rw   -      -     -
graphs/g/appliers/a/status              r     r    -      -     -
graphs/g/appliers/a/error               r     r    -      -     -
graphs/g/appliers/a/position            r     r    -      -     -
graphs/g/appliers/a/precheck            r     -    -      -     -
graphs/g/appliers/a/conflicts           r     -    -      -     -
graphs/g/appliers/a/verify              r     -    -      -     -
services/                               rw    r    r      -     -
services/s/                             rw    r    r      -     -
services/s/config                       rw    -    -      -     -
services/s/control                      rw    rw   -      -     -
services/s/status                       r     r    r      -     -
services/s/error                        r     r    r      -     -
services/s/input                        w     -    w      -     -
services/s/output                       r     -    r      -     -
services/s/call                         rw    -    rw     -     -
services/given/                         rw    r    r      r     -
services/given/config                   rw    -    -      -     -
services/given/control                  rw    rw   -      -     -
services/given/status                   r     r    -      r     -
services/given/error                    r     r    -      r     -
services/given/input                    w     -    -      w     -
services/given/output                   r     -    -      r     -
services/given/call                     rw    -    -      rw    -
TABLE
}

@test "every verb is for those whom the table names" {
    local control verb orders=("$APPLIER:restart earliest" 'graphs/g:restart earliest' 'services/s:start x=1')
    create_service s
    control services/s start
    for control in $(find . -name control ! -path './connections/target/*' -printf '%P\n' | sort -r); do
        refused EINVAL "$control" '????????????????'
        for verb in $(sed -n 's/^hint: .*: //p' "${control%/*}/error" | tr -d ,); do
            orders+=("${control%/*}:$verb")
        done
    done
    probe verbs "${orders[@]}" >"$SANDBOX/seen"
    expect_table "$SANDBOX/seen" <<'TABLE'
#                                       admin duty reader owner stranger
connections/source:test                 w     -    -      -     -
channels/c:check                        w     -    -      -     -
channels/c:prepare                      w     -    -      -     -
channels/c:start                        w     w    -      -     -
channels/c:stop                         w     w    -      -     -
channels/c:restart                      w     w    -      -     -
channels/c:reload                       w     -    -      -     -
channels/c:sync                         w     -    -      -     -
channels/c:skip-gap                     w     -    -      -     -
channels/c:release                      w     -    -      -     -
channels/c:abandon                      w     -    -      -     -
graphs/g:check                          w     -    -      -     -
graphs/g:start                          w     w    -      -     -
graphs/g:stop                           w     w    -      -     -
graphs/g:restart                        w     w    -      -     -
graphs/g:restart earliest               w     -    -      -     -
graphs/g:copy                           w     -    -      -     -
graphs/g:verify                         w     -    -      -     -
graphs/g:sync                           w     -    -      -     -
graphs/g:cutover                        w     -    -      -     -
graphs/g/appliers/a:check               w     -    -      -     -
graphs/g/appliers/a:start               w     w    -      -     -
graphs/g/appliers/a:stop                w     w    -      -     -
graphs/g/appliers/a:restart             w     w    -      -     -
graphs/g/appliers/a:restart earliest    w     -    -      -     -
graphs/g/appliers/a:skip                w     -    -      -     -
graphs/g/appliers/a:copy                w     -    -      -     -
graphs/g/appliers/a:verify              w     -    -      -     -
graphs/g/appliers/a:sync                w     -    -      -     -
graphs/g/appliers/a:cutover             w     -    -      -     -
services/s:check                        w     -    -      -     -
services/s:start                        w     w    -      -     -
services/s:start x=1                    w     -    -      -     -
services/s:stop                         w     w    -      -     -
services/s:restart                      w     w    -      -     -
TABLE
}

@test "nobody but an admin changes the tree, in any way" {
    local who
    touch "$GIVEN/config.tmp"
    for who in duty reader owner stranger; do
        denied "$who" rmdir "$GIVEN"
        denied "$who" mkdir "$CHANNEL/groups/mine"
        denied "$who" chown "${UID_OF[$who]}" "$GIVEN"
        denied "$who" chmod 666 "$GIVEN/config"
        denied "$who" /usr/bin/python3 -c "import os; os.truncate('$CHANNEL/config', 0)"
        denied "$who" mv "$GIVEN/config.tmp" "$GIVEN/config"
        denied "$who" mv "$GIVEN/config" "$GIVEN/config.bak"
        denied "$who" rm -f "$GIVEN/config.tmp"
        denied "$who" cat "$GIVEN/config.tmp"
    done
    denied stranger env -C "$MNT" true
    as admin sed -i '1a retention = 1h' "$CHANNEL/config"
    expect_equal config "$(paste -sd , "$CHANNEL/config")" 'source = source,retention = 1h'
    expect_equal 'verbs shown to duty' "$(as duty paste -sd ' ' "$APPLIER/control")" 'stop restart'
    setpriv --reuid=61020 --regid=$DUTY --clear-groups tee "$APPLIER/control" <<<restart
}

@test "by default only the user who mounted may enter" {
    local who
    remount
    for who in admin duty reader stranger; do
        denied "$who" ls "$MNT"
        denied "$who" stat "$MNT/channels"
        denied "$who" cat "$MNT/status"
    done
    mount_stop
    echo 'duty_group = no-such-group' >"$MNT.conf/cdcfs.conf"
    run -1 mount_start
    expect_match refusal "$output" 'duty_group: there is no group' hint:
}

@test "the duty role runs what was last activated, and no draft" {
    local object verb
    start_channel other
    control channels/other stop
    echo 'channel = other' >>"$APPLIER/config"
    echo 'exclude = public.t' >>"$CHANNEL/config"
    echo 'url = postgresql://nobody@127.0.0.1/none?sslmode=nonsense' | tee connections/{source,target}/config
    for object in "$CHANNEL" "$APPLIER" graphs/g; do
        for verb in restart start stop start; do
            write_as duty "$object/control" $verb
        done
    done
    write_as duty "$CHANNEL/control" stop
    write_as duty graphs/g/control start
    pg_sql "$SOURCE" "insert into t values ('a')"
    expect_replica
    expect_equal 'the drafted channel' "$(status_of channels/other state)" stopped
    for object in "$CHANNEL" "$APPLIER" connections/{source,target}; do
        expect_equal "config_changed of $object" "$(status_of "$object" config_changed)" yes
    done

    create graphs/new/appliers/b 'channel = c' 'target = target'
    run -1 write_as duty graphs/new/control start
    expect_error graphs/new 'only the admin role may run a draft'
}

@test "the duty role sees why an applier is stuck, but no key, value or rule" {
    expect_hidden() {
        wait_until 60 grep -q "$1" "$APPLIER/error"
        wait_until 60 grep -q "$2" alarms
        expect_match 'what an admin reads' "$(as admin cat "$APPLIER/error" graphs/g/error)" classified
        expect_match 'what duty reads' "$(as duty cat "$APPLIER/error")" "$2" 'hint: .'
        expect_no_match 'what duty reads' "$(as duty cat status alarms metrics "$APPLIER"/{status,error,position} \
            graphs/g/{status,error} "$GROUP/status" && as duty tail -n 10000 journal)" classified
    }
    pg_sql "$TARGET" 'alter table t add constraint short check (length(v) < 3)'
    pg_sql "$SOURCE" "insert into t values ('classified key', 'classified value')"
    expect_hidden short 'cannot insert a row of public.t .*violates check constraint'

    pg_sql "$TARGET" "create function refuse() returns trigger language plpgsql
            as 'begin raise check_violation using message = ''no '' || new.v, hint = new.v; end'" \
        'create trigger refuse before insert on t for each row execute function refuse()' \
        'alter table t enable always trigger refuse'
    expect_hidden 'no classified value' 'SQLSTATE 23514'

    head -n 1 "$CHANNEL/tables/public.t/history" >"$SANDBOX/event"
    refused EINVAL "$GROUP/commit" classified
    refused EINVAL "$GIVEN/offset" "$(<"$SANDBOX/event")"
    refused EINVAL "$CHANNEL/control" "$(<"$SANDBOX/event")"
    expect_no_match 'after misdirected events' "$(as duty cat "$GIVEN/status" "$CHANNEL/error")" 'classified|offset"'
    echo "set = public.t: v = json_extract('classified', v)" >>"$APPLIER/config"
    run control "$APPLIER" restart
    expect_hidden json_extract 'rules cannot be applied'
}

@test "a reader's first call starts a service, which neither it nor the duty role can change" {
    create_service s
    echo 'url = postgresql://nobody@127.0.0.1/none?sslmode=nonsense' >connections/source/config
    run -1 write_as duty services/s/control start
    expect_equal reply "$(call_as reader s 1)" '{"ok":true,"result":2}'
    sed -i 's/+ 1/+ 2/' services/s/config
    write_as duty services/s/control restart
    chown "${UID_OF[owner]}" services/s
    expect_equal reply "$(call_as owner s 1)" '{"ok":true,"result":2}'
    run -1 call_as reader s 1

    run -1 write_as owner services/s/input '{"classified":1}'
    expect_match "the owner's error" "$(as owner cat services/s/error)" classified
    expect_no_match 'what duty reads' "$(as duty cat status services/s/{status,error})" classified
}

@test "chown gives a group to one account, outlives the mount, and can be undone" {
    pg_sql "$SOURCE" "insert into t values ('a')"
    control "$CHANNEL" sync
    mount_kill_and_start
    cd "$MNT"
    expect_equal owners "$(stat -c %u "$GIVEN"/{,events,commit,config} | paste -sd ' ')" '61014 61014 61014 0'
    as owner sh -ec "cd $MNT/$GIVEN; jq .offset <backlog >commit"
    expect_equal backlog "$(status_of "$GIVEN" backlog_events)" 0
    run -1 chown "${UID_OF[owner]}" "$GIVEN/config"
    run -1 chown "${UID_OF[owner]}" "$CHANNEL"

    as admin chown "${UID_OF[stranger]}:${UID_OF[stranger]}" "$GIVEN"
    denied owner cat "$GIVEN/offset"
    write_as stranger "$GIVEN/offset" earliest
    as admin chown 0 "$GIVEN"
    denied stranger cat "$GIVEN/offset"
    expect_equal offset "$(as reader cat "$GIVEN/offset")" 1
}

@test "the journal says who did what, and who was refused, but cannot be flushed by refusals" {
    as admin mkdir "$CHANNEL/groups/new"
    write_as admin "$CHANNEL/groups/new/config" 'ops = insert'
    as admin sed -i s/insert/delete/ "$CHANNEL/groups/new/config"
    as admin chown 61014 "$CHANNEL/groups/new"
    write_as owner "$CHANNEL/groups/new/offset" latest
    denied owner rmdir "$CHANNEL/groups/new"
    as admin rmdir "$CHANNEL/groups/new"
    write_as duty "$APPLIER/control" restart
    run -1 write_as duty "$APPLIER/control" 'skip 1'
    run -1 write_as reader "$APPLIER/control" restart
    diff <(noted '.uid > 0' | sed 's/ $//') - <<JOURNAL
61011 $CHANNEL/groups/new mkdir
61011 $CHANNEL/groups/new config
61011 $CHANNEL/groups/new config
61011 $CHANNEL/groups/new chown 61014
61014 $CHANNEL/groups/new offset latest
61014 $CHANNEL refused rmdir groups/new
61011 $CHANNEL/groups/new rmdir
61012 $APPLIER control restart
61012 $APPLIER control skip 1
61012 $APPLIER refused skip 1
61013 $APPLIER refused write control
JOURNAL
    # shellcheck disable=SC2016
    run as stranger bash -c 'for n in {1..300}; do : <status; done'
    expect_equal refusals "$(noted '.uid == 61015' | wc -l)" 101
}
