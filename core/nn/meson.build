core_sources += files(
  'bijection.c',
  'dense.c',
  'flow.c',
  'flow_fit.c',
  'tape.c',
  'trainer.c',
)
