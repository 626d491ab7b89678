# Each NAME is NAME_test.cpp, and becomes a program of its own.
unit_tests = [
  'sha256',
  'abi',
  'boosted_trees',
  'factor',
  'kernels',
  'save_file',
  'table',
  'thread_pool',
  'value',
  'verifier',
  'derivatives',
  'elementwise_kernels',
  'fusion',
  'tensor',
]

# These need the compiled standard library too.
script_tests = ['allocation', 'embed', 'fuzz', 'module_file']

catch_dep = dependency('catch2', fallback: ['catch2', 'catch2_dep'], required: get_option('tests'), disabler: true)

# Tests spend longer compiling than running.
unoptimised = ['optimization=0']
catch_main = static_library('catch-main', 'main.cpp', dependencies: catch_dep, override_options: unoptimised, build_by_default: false)

foreach name : unit_tests + script_tests
  program = executable(
    name + '_test',
    name + '_test.cpp',
    link_with: catch_main,
    dependencies: [catch_dep, name in script_tests ? twill_dep : core_dep],
    override_options: unoptimised,
    build_by_default: false,
  )
  test(name, program, suite: 'unit', timeout: 300)
  if name == 'allocation'
    test('compiler_allocation', program, args: '[slow]', suite: 'slow', timeout: 900)
  elif name == 'fuzz'
    test('fuzz_native', program, env: {'TWILL_JIT': 'always'}, suite: 'unit', timeout: 300)
  endif
endforeach
