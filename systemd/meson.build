paths = {
  'bindir': get_option('prefix') / get_option('bindir'),
  'sysconfdir': get_option('prefix') / get_option('sysconfdir'),
}
configure_file(
  input: 'latflow.service.in',
  output: 'latflow.service',
  configuration: paths,
  install_dir: 'lib/systemd/system',
)
install_data('latflow.socket', install_dir: 'lib/systemd/system')
install_data('latflow.sysusers', rename: 'latflow.conf', install_dir: 'lib/sysusers.d')
# Not into sysconfdir, where installing again would overwrite the operator's settings.
install_data('latflow.conf', install_dir: get_option('datadir') / 'latflow')
