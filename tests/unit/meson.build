unit_sources = files(
  'base/codec.c',
  'db/db.c',
  'density/model.c',
  'nn/flow.c',
  'simd/kernels.c',
  'stats/chain.c',
  'table/reader.c',
)

test('unit', executable('unit', unit_sources, dependencies: [db, dependency('criterion')]), timeout: 600)
