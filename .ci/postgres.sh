# shellcheck shell=bash
# A throwaway PostgreSQL cluster, on loopback only, for the tests of exported SQL.

# PostgreSQL refuses to run as root.
as_postgres_owner() {
    if ((EUID == 0)); then
        (cd / && runuser -u postgres -- "$@")
    else
        "$@"
    fi
}

start_postgres() {
    local port password
    postgres_programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
    # Not under TMPDIR, which may be closed to the cluster's owner.
    postgres_folder=$(as_postgres_owner mktemp -d /tmp/pusu-postgres.XXXXXX)
    port=$("${PYTHON:-python3}" -c \
        'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    password=$("${PYTHON:-python3}" -c 'import secrets; print(secrets.token_hex())')
    as_postgres_owner tee "$postgres_folder/password" <<<"$password" >/dev/null
    as_postgres_owner "$postgres_programs/initdb" --pgdata "$postgres_folder/data" --no-sync \
        --username pusu --auth scram-sha-256 --pwfile "$postgres_folder/password" \
        --encoding UTF8 --locale C.UTF-8 >/dev/null
    as_postgres_owner "$postgres_programs/pg_ctl" start --pgdata "$postgres_folder/data" --silent \
        --log "$postgres_folder/log" \
        --options "-h 127.0.0.1 -p $port -c unix_socket_directories= -c fsync=off" ||
        { cat "$postgres_folder/log"; return 1; }
    export PUSU_TEST_POSTGRES="postgresql://pusu:$password@127.0.0.1:$port/postgres"
}

stop_postgres() {
    [[ -n ${postgres_folder:-} ]] || return 0
    if [[ -f $postgres_folder/data/postmaster.pid ]]; then
        as_postgres_owner "$postgres_programs/pg_ctl" stop --pgdata "$postgres_folder/data" \
            --mode immediate --silent
    fi
    rm -rf "$postgres_folder"
}
