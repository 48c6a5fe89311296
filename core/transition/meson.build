core_sources += files(
  'carried.c',
  'chart.c',
  'line.c',
  'measure.c',
  'ray.c',
  'search.c',
  'two_peaks.c',
)
