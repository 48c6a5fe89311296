install_data('README.md', 'qcd-nf4.tar.xz', install_dir: get_option('datadir') / 'latflow/examples')
