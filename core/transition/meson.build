core_sources += files(
  'bounds.c',
  'carried.c',
  'chart.c',
  'kurtosis.c',
  'line.c',
  'measure.c',
  'ray.c',
  'scaling.c',
  'search.c',
  'suggest.c',
  'tricritical.c',
  'two_peaks.c',
)
