dashboard_assets = custom_target(
  'dashboard',
  input: ['bundle.js', 'package-lock.json'],
  output: 'dashboard_assets.c',
  depfile: 'dashboard_assets.d',
  command: [find_program('node'), '@INPUT0@', '@OUTPUT@', '@DEPFILE@'],
)
