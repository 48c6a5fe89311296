core_sources += files(
  'archive.c',
  'history.c',
  'manifest.c',
  'npy.c',
  'reader.c',
  'records.c',
  'table.c',
  'text_reader.c',
)
