core_sources += files(
  'classifier.c',
  'families.c',
  'image.c',
  'teaching.c',
)
