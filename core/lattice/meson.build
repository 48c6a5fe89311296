core_sources += files(
  'cp_n.c',
  'gauge.c',
  'geometry.c',
  'lattice.c',
  'o_n.c',
  'observables.c',
  'scalar.c',
  'theory.c',
)

simd_sources += files(
  'charge.simd.c',
  'cp_n.simd.c',
  'gauge.simd.c',
  'o_n.simd.c',
  'scalar.simd.c',
  'space.simd.c',
)
