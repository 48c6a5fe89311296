core_sources += files(
  'autocorrelation.c',
  'blocks.c',
  'chain.c',
  'cholesky.c',
  'condensed.c',
  'curve_fit.c',
  'histogram.c',
  'moments.c',
  'thermalisation.c',
)
