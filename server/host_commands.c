/* `latflow backup` and `latflow restore`, which run on the server's host. */
#include "db/backup.h"
#include "server/terminal.h"

#include "server/options.h"

typedef struct {
    const char *db;
} Options;

static const Param options[] = {DATABASE_PARAM(Options), {0}};

static bool backup(const char *file, const void *bound, Error *err) {
    const char *database = ((const Options *)bound)->db;
    TRY(db_backup(database, file, err));
    say(stdout, "%s is a checked copy of %s", file, database);
    return true;
}

static bool restore(const char *file, const void *bound, Error *err) {
    const char *database = ((const Options *)bound)->db;
    TRY(db_restore(file, database, err));
    say(stdout, "%s is restored from %s", database, file);
    return true;
}

const Command backup_command = {
    "backup",
    "FILE",
    "Copy the database to a new file, even while the server runs.",
    options,
    sizeof(Options),
    backup,
    "  latflow backup /srv/backup/latflow-$(date +%F).db --db /var/lib/latflow/latflow.db\n"};

const Command restore_command = {
    "restore",
    "FILE",
    "Make the database from a backup. Stop the server, and move the old one away, first.",
    options,
    sizeof(Options),
    restore,
    "  latflow restore /srv/backup/latflow-2027-01-04.db --db /var/lib/latflow/latflow.db\n"};
