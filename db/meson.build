db_sources = files(
  'analyses.c',
  'backup.c',
  'blobs.c',
  'datasets.c',
  'db.c',
  'digest.c',
  'job_files.c',
  'jobs.c',
  'models.c',
  'owners.c',
  'queue.c',
  'schema.c',
  'sql.c',
  'tokens.c',
)

db_libraries = [core, dependency('sqlite3', version: '>= 3.37'), dependency('libsodium'), dependency('threads')]
db = declare_dependency(
  link_with: static_library('db', db_sources, dependencies: db_libraries),
  dependencies: db_libraries,
)
