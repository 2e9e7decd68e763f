#!/usr/bin/env bats
# Connections to Kafka: the URL, TLS and SASL, and brokers that are down.

TARGET_ENGINE=
# shellcheck source=tests/system/common.bash
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/system/manual.bash
source "$BATS_TEST_DIRNAME/manual.bash"

# The broker's listeners, by their ports. MISNAMED has the certificate of another host, MUTUAL wants
# the client's, and MISLEADING advertises a port where plain text gets no answer.
TLS=2 MISNAMED=3 MUTUAL=4 LOGIN=5 BARE_LOGIN=6 MISLEADING=7
SECRET='classified&@ #1'

# certify NAME ALTERNATIVE_NAME: makes NAME.pem, which signs itself, NAME.key, and NAME.both.
certify() {
    local files=$PEM/$1
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj "/CN=$1" \
        -addext "subjectAltName=$2" -keyout "$files.key" -out "$files.pem" 2>/dev/null &&
        cat "$files".{key,pem} >"$files.both"
}

secure_broker() {
    local name listeners=PLAINTEXT://127.0.0.1:@0@ modules=org.apache.kafka.common.security
    for name in TLS MISNAMED MUTUAL LOGIN BARE_LOGIN; do
        listeners+=,$name://127.0.0.1:@${!name}@
    done
    KAFKA_REUSE='' kafka_new "$1" \
        "listeners=$listeners,MISLEADING://127.0.0.1:@$MISLEADING@,CONTROLLER://127.0.0.1:@1@" \
        "advertised.listeners=$listeners,MISLEADING://127.0.0.1:@$TLS@" \
        "listener.security.protocol.map=$(printf %s, {PLAINTEXT,CONTROLLER,MISLEADING}:PLAINTEXT \
            {TLS,MISNAMED,MUTUAL}:SSL LOGIN:SASL_SSL)BARE_LOGIN:SASL_PLAINTEXT" \
        ssl.{key,trust}store.type=PEM ssl.keystore.location="$PEM/broker.both" \
        listener.name.misnamed.ssl.keystore.location="$PEM/other.both" \
        ssl.truststore.location="$PEM/client.pem" listener.name.mutual.ssl.client.auth=required \
        sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512 \
        listener.name.{,bare_}login.plain.sasl.jaas.config="$modules.plain.PlainLoginModule required user_cdc=\"$SECRET\";" \
        listener.name.{,bare_}login.scram-sha-{256,512}.sasl.jaas.config="$modules.scram.ScramLoginModule required;"
}

setup_file() {
    common_setup_file || return 1
    export PEM=$SANDBOX/pem
    mkdir "$PEM" && certify broker IP:127.0.0.1 && certify other DNS:other.invalid &&
        certify client DNS:client.invalid && server_own "$PEM" && secure_broker k
}

# aim LISTENER OPTIONS [LINE...]: writes the connection `target`, for the broker $BROKER and $AS.
aim() {
    create connections/target "url = kafka://${AS:+$AS@}$(kafka_address "${BROKER:-k}" "$1")${2:+?$2}" "${@:3}"
}

reach() {
    aim "$@" && control connections/target test
}

has_client() {
    grep -qs rdk:main "/proc/$(mount_pid)"/task/*/comm
}

# expect_refusal ERRNO PATTERN...
expect_refusal() {
    refused "$1" connections/target/control test &&
        expect_match error "$(<connections/target/error)" "${@:2}"
}

@test "one broker of the list is enough" {
    create connections/target "url = kafka://$(kafka_address k $TLS),$(kafka_address k)/"
    control connections/target test
}

@test "a broker that advertises a wrong address fails the test" {
    aim $MISLEADING
    run ! control connections/target test
    expect_match error "$(<connections/target/error)" 'cannot reach every broker' advertised.listeners
}

@test "TLS is asked for in cdcfs's words, libpq's or librdkafka's" {
    reach $TLS "ssl-ca=$PEM/broker.pem"
    reach $TLS "sslmode=verify-full&sslrootcert=$PEM/broker.pem"
    reach $TLS "security.protocol=SSL&ssl.ca.location=$PEM/broker.pem"
    reach $TLS ssl-mode=required
}

@test "a certificate from another authority or for another host is refused" {
    local options
    for options in security.protocol=SSL {,ssl-mode=required\&}"ssl-ca=$PEM/other.pem"; do
        aim $TLS "$options"
        expect_refusal ECONNREFUSED 'certificate verify failed'
    done
    aim $MISNAMED "ssl-ca=$PEM/other.pem"
    expect_refusal ECONNREFUSED 'certificate verify failed' 'names the host'
    reach $MISNAMED "ssl-ca=$PEM/other.pem&ssl-mode=verify-ca"
}

@test "TLS never falls back to plain text" {
    aim 0 ssl-mode=required
    expect_refusal ECONNREFUSED 'SSL_HANDSHAKE|SSL handshake' TLS
    aim $TLS
    expect_refusal ECONNREFUSED TLS
}

@test "a client's certificate is presented, with a key that may be encrypted" {
    local ca=ssl-ca=$PEM/broker.pem
    reach $MUTUAL "$ca&ssl-cert=$PEM/client.pem&ssl-key=$PEM/client.key"
    aim $MUTUAL "$ca&ssl-cert=$PEM/other.pem&ssl-key=$PEM/other.key"
    expect_refusal ECONNREFUSED TLS
    aim $MUTUAL "$ca"
    expect_refusal ECONNREFUSED TLS

    openssl pkey -in "$PEM/client.key" -aes128 -passout pass:classified -out "$PEM/locked.key"
    reach $MUTUAL "$ca&ssl-cert=$PEM/client.pem&ssl-key=$PEM/locked.key&ssl.key.password=classified"
    expect_no_match config "$(<connections/target/config)" classified
    aim $MUTUAL "$ca&ssl-cert=$PEM/client.pem&ssl-key=$PEM/locked.key"
    expect_refusal EINVAL ssl.key.location
    aim $MUTUAL "$ca&ssl-cert=$PEM/client.pem&ssl-key=$PEM/absent.key"
    expect_refusal ENOENT "cannot read $PEM/absent.key"
}

@test "a password comes from the config, a file or the URL, and is never shown" {
    local ca=ssl-ca=$PEM/broker.pem escaped
    escaped=$(jq -Rr @uri <<<"$SECRET")
    echo "$SECRET" >"$PEM/password"
    AS=cdc reach $LOGIN "$ca" "password = $SECRET"
    AS=cdc reach $LOGIN "$ca" "password_file = $PEM/password"
    AS=cdc:$escaped reach $LOGIN "$ca"
    expect_no_match config "$(<connections/target/config)" classified
    reach $BARE_LOGIN "security.protocol=SASL_PLAINTEXT&sasl.mechanism=PLAIN&sasl.username=cdc&sasl.password=$escaped"
    expect_no_match config "$(<connections/target/config)" classified
    sed -i 's/PLAIN&/plain\&/' connections/target/config
    control connections/target test

    AS=cdc aim $LOGIN "$ca" 'password = classified'
    expect_refusal EACCES 'Invalid username or password' 'check the user, the password'
    expect_no_match 'what is shown' "$(cat connections/target/{config,error,status}; mount_log)" classified
}

@test "an applier publishes with TLS and a login, and reads its position back" {
    AS=cdc aim $LOGIN "ssl-ca=$PEM/broker.pem" "password = $SECRET"
    db_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1)'
    start_channel c
    start_applier a c 'partitions = 1'
    control graphs/g $'sync\nstop'
    db_sql "$SOURCE" 'insert into t values (2)'
    control graphs/g $'start\nsync'
    expect_equal records "$(kafka_read k c.public.t | jq -sc 'map(.key.id)')" '[null,1,2]'
}

@test "without a checked certificate, the password is not handed over unasked" {
    AS=cdc aim $BARE_LOGIN '' "password = $SECRET"
    expect_refusal EACCES SCRAM-SHA-512
    if pkg-config --max-version=2.6.0 rdkafka; then
        expect_match error "$(<connections/target/error)" 'install 2.6.1 or later'
    fi
}

# Kafka 4 refuses SCRAM from the librdkafka of Debian 12.
@test "SCRAM logs in, with TLS and without" {
    local BROKER=older AS=cdc KAFKA_VERSION=$KAFKA_OLDER bits
    secure_broker older
    for bits in 256 512; do
        kafka_tool older kafka.admin.ConfigCommand --alter --user cdc \
            --add-config "SCRAM-SHA-$bits=[password=scram$bits]"
    done
    wait_until 30 reach $BARE_LOGIN '' 'password = scram512'
    reach $LOGIN "ssl-ca=$PEM/broker.pem&sasl-mechanism=SCRAM-SHA-256" 'password = scram256'
    aim $BARE_LOGIN '' 'password = scram256'
    expect_refusal EACCES 'invalid credentials'
}

@test "a URL that is unclear, or names another of librdkafka's properties, is refused" {
    local broker url cause
    broker=$(kafka_address k)
    while IFS='|' read -r url cause; do
        create connections/target "url = kafka://$url"
        expect_equal "state of $url" "$(status_of connections/target state)" unconfigured
        expect_match "error of $url" "$(<connections/target/error)" "$cause"
    done <<END
|no broker
$broker/topic|a path
$broker,|bad host or port
${broker}00|bad host or port
$broker?plugin.library.paths=x|unknown option
$broker?ssl.engine.location=x|unknown option
$broker?ssl.providers=x|unknown option
$broker?sasl.kerberos.kinit.cmd=x|unknown option
$broker?enable.idempotence=false|unknown option
$broker?ssl-ca|not option=value
$broker?client.id=%zz|bad % escape
$broker?user=a@b|bare @
$broker?ssl-mode=preferred|unknown ssl-mode
$broker?security.protocol=tls|unknown security.protocol
$broker?sslmode=require&ssl-mode=disabled|twice
$broker?security.protocol=SSL&ssl-mode=disabled|both for TLS and for plain text
$broker?security.protocol=PLAINTEXT&ssl-ca=$PEM/broker.pem|both for TLS and for plain text
$broker?ssl-ca=broker.pem|not an absolute path
$broker?ssl-key=$PEM/client.key|only one of
$broker?security.protocol=SASL_SSL|both a user and a password
cdc@$broker|both a user and a password
cdc:x@$broker?security.protocol=SSL|without SASL
cdc:x@$broker?sasl.mechanism=GSSAPI|unknown sasl-mechanism
END
}

@test "the manual's connection publishes through TLS and SASL" {
    WORK=$(mktemp -d "$SANDBOX/work-XXX")
    echo "$SECRET" >"$PEM/password"
    block docs/kafka.md 'The connection' sh 1 |
        sed -e "s|k1:9093,k2:9093|$(kafka_address k $LOGIN)|; s|/mnt/cdc|$MNT|" \
            -e "s|/etc/cdcfs/kafka-ca.pem|$PEM/broker.pem|; s|/etc/cdcfs/kafka.password|$PEM/password|" >"$WORK/connect"
    follow connect

    pg_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1)'
    start_channel c
    create graphs/g/appliers/a 'channel = c' 'target = bus' 'topic = manual'
    control graphs/g/appliers/a start
    pg_sql "$SOURCE" 'insert into t values (2)'
    control graphs/g/appliers/a sync
    expect_equal published "$(kafka_read k manual | jq '.after.id // empty' | sort | xargs)" '1 2'
}

@test "a broker that is down is named, and one that is silent does not hold up unmounting" {
    aim 0
    on_close kafka_resume k
    kafka_pause k
    start_shell tester "echo test >${MNT@Q}/connections/target/control"
    wait_until 60 has_client
    cd /
    mount_stop
    process_wait tester

    kafka_crash k
    mount_start
    cd "$MNT"
    expect_refusal ECONNREFUSED "$(kafka_address k)" 'Connection refused'
}
