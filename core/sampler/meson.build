core_sources += files(
  'anneal.c',
  'cost_laws.c',
  'free_scalar.c',
  'ladder.c',
  'markov.c',
  'sample.c',
  'schedule.c',
  'summary.c',
  'tuning.c',
  'updates.c',
  'warmup.c',
  'weights.c',
)
