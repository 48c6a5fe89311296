server_sources = files(
  'admin_token.c',
  'client.c',
  'crash.c',
  'export.c',
  'host_commands.c',
  'http.c',
  'import.c',
  'job_commands.c',
  'listener.c',
  'options.c',
  'packing.c',
  'pool.c',
  'pool_mapper.c',
  'runner.c',
  'scheduler.c',
  'serve.c',
  'slurm/array.c',
  'slurm/controller.c',
  'slurm/folder.c',
  'slurm/task.c',
  'spool.c',
  'terminal.c',
  'tls.c',
  'token_command.c',
)

server_libraries = [
  api,
  dependency('gnutls'),
  dependency('inih'),
  dependency('libcurl'),
  dependency('libmicrohttpd'),
  dependency('libsystemd'),
]
server = declare_dependency(
  link_with: static_library('server', server_sources, dependencies: server_libraries),
  dependencies: server_libraries,
)
