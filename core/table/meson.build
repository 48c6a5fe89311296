core_sources += files(
  'archive.c',
  'gzip.c',
  'header.c',
  'history.c',
  'last_number.c',
  'manifest.c',
  'npy.c',
  'reader.c',
  'records.c',
  'table.c',
  'text_reader.c',
)
