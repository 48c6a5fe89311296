core_sources = files(
  'base/arena.c',
  'base/buffer.c',
  'base/codec.c',
  'base/error.c',
  'base/notes.c',
  'base/task.c',
  'density/action_check.c',
  'density/calibrate.c',
  'density/collection.c',
  'density/estimate.c',
  'density/fitting.c',
  'density/flow_method.c',
  'density/folds.c',
  'density/grid.c',
  'density/location.c',
  'density/method.c',
  'density/microcanonical/conditional.c',
  'density/microcanonical/curve.c',
  'density/microcanonical/design.c',
  'density/microcanonical/entropy.c',
  'density/microcanonical/fitted.c',
  'density/microcanonical/mass_law.c',
  'density/microcanonical/method.c',
  'density/microcanonical/shape.c',
  'density/microcanonical/surface.c',
  'density/model.c',
  'density/multihistogram.c',
  'density/noise.c',
  'density/phases.c',
  'density/probe.c',
  'density/reweight.c',
  'density/scan.c',
  'density/schema.c',
  'density/survey.c',
  'density/training.c',
  'density/validation.c',
  'nn/bijection.c',
  'nn/dense.c',
  'nn/flow.c',
  'nn/flow_fit.c',
  'nn/tape.c',
  'nn/trainer.c',
  'simd/kernels.c',
  'simd/random.c',
  'stats/autocorrelation.c',
  'stats/blocks.c',
  'stats/chain.c',
  'stats/cholesky.c',
  'stats/condensed.c',
  'stats/histogram.c',
  'stats/moments.c',
  'stats/thermalisation.c',
  'table/archive.c',
  'table/history.c',
  'table/manifest.c',
  'table/npy.c',
  'table/reader.c',
  'table/records.c',
  'table/table.c',
  'table/text_reader.c',
)

simd_sources = files(
  'simd/adam.simd.c',
  'simd/bijection.simd.c',
  'simd/dense.simd.c',
  'simd/random.simd.c',
  'simd/sums.simd.c',
)

instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512dq', '-mfma', '-mprefer-vector-width=512'],
  }
endif

cc.check_header('Random123/threefry.h', required: true)
core_libraries = [
  dependency('gsl'),
  dependency('sleef'),
  dependency('libarchive'),
  cc.find_library('csv'),
  cc.find_library('m'),
]

kernels = []
foreach name, flags : instruction_sets
  kernels += static_library(
    name,
    simd_sources,
    c_args: flags + ['-DISA=' + name],
    include_directories: root,
    dependencies: core_libraries,
  )
endforeach

core = declare_dependency(
  link_with: static_library(
    'core',
    core_sources,
    link_with: kernels,
    include_directories: root,
    dependencies: core_libraries,
  ),
  include_directories: root,
  dependencies: core_libraries,
)
