from tests.faults.fleet import pgbouncer, query, servers
from tests.faults.load import Load
from tests.support.terminal import failure, run


def test_session_pooling_works(postgres, postgres_database, tmp_path):
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    with pgbouncer(postgres, postgres_database, "session") as url, servers(url, tmp_path, 2) as fleet:
        with Load([server.port for server in fleet]) as load:
            query(postgres_database, f"SELECT pg_terminate_backend(pid) {others}")
            load.goes_on()
        load.audit(fleet[1])


def test_transaction_pooling_is_refused_at_the_start(postgres, postgres_database, tmp_path):
    with pgbouncer(postgres, postgres_database, "transaction") as url:
        assert "pool_mode = session" in failure(run(tmp_path, "serve", "--port", "0", "--database", url))
