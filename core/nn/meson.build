core_sources += files(
  'bijection.c',
  'dense.c',
  'flow.c',
  'flow_fit.c',
  'margin_loss.c',
  'tape.c',
  'tokens.c',
  'trainer.c',
  'transformer.c',
)

simd_sources += files('tokens.simd.c')
