unit_sources = files(
  'base/codec.c',
  'classifier/classifier.c',
  'db/db.c',
  'density/model.c',
  'lattice/theories.c',
  'nn/flow.c',
  'nn/transformer.c',
  'sampler/samplers.c',
  'server/scheduler.c',
  '../../server/scheduler.c',
  'simd/kernels.c',
  'stats/chain.c',
  'table/reader.c',
  'table/spelling.c',
  'transport/learning.c',
  'transport/networks.c',
)

test('unit', executable('unit', unit_sources, dependencies: [db, dependency('criterion')]), timeout: 600)
