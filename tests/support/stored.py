"""Changes to a daemon's database that its API would refuse, or take minutes over."""

import sqlite3
from contextlib import closing


def execute(server, statement, *rows):
    with closing(sqlite3.connect(server.database)) as database, database:
        return [found for row in rows or [[]] for found in database.execute(statement, row)]


def copy_job(server, job, copies=1, **changes):
    names = [n for (n,) in execute(server, "SELECT name FROM pragma_table_info('jobs')")][1:]
    values = [f":{name}" if name in changes else name for name in names]
    statement = f"INSERT INTO jobs SELECT NULL, {', '.join(values)} FROM jobs WHERE id = :job"
    execute(server, statement, *[{**changes, "job": job}] * copies)
