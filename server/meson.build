server_sources = files(
  'admin_token.c',
  'client.c',
  'export.c',
  'http.c',
  'import.c',
  'job_commands.c',
  'options.c',
  'packing.c',
  'pool.c',
  'pool_mapper.c',
  'runner.c',
  'serve.c',
  'slurm/array.c',
  'slurm/controller.c',
  'slurm/folder.c',
  'slurm/task.c',
  'spool.c',
  'terminal.c',
)

server_libraries = [api, dependency('libmicrohttpd'), dependency('libcurl'), dependency('inih')]
server = declare_dependency(
  link_with: static_library('server', server_sources, dependencies: server_libraries),
  dependencies: server_libraries,
)
