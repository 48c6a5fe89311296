api_sources = files(
  'api.c',
  'bind.c',
  'dataset_view.c',
  'datasets.c',
  'ensembles.c',
  'import.c',
  'job.c',
  'jobs.c',
  'jobs/interpolate.c',
  'jobs/source.c',
  'jobs/train.c',
  'jobs/tune.c',
  'jobs/validate.c',
  'json.c',
  'model_cache.c',
  'model_reply.c',
  'models.c',
  'openapi.c',
  'queries.c',
  'service.c',
  'statistics_reply.c',
  'table_reply.c',
  'upload.c',
)

api_libraries = [db, dependency('jansson'), dependency('stb', include_type: 'system')]
api = declare_dependency(
  link_with: static_library('api', api_sources, dependencies: api_libraries),
  dependencies: api_libraries,
)
