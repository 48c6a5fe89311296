# Without libFuzzer they are only compiled, which keeps them in step with the code.
foreach name : ['file', 'folder', 'model']
  if get_option('fuzz')
    executable(name, name + '.c', dependencies: core, link_args: '-fsanitize=fuzzer')
  elif get_option('tests')
    static_library('fuzz_' + name, name + '.c', dependencies: core)
  endif
endforeach
