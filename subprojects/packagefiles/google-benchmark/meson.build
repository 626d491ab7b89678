project('google-benchmark', 'cpp', version: '1.8.4', license: 'Apache-2.0', default_options: ['warning_level=0'])

names = [
  'benchmark', 'benchmark_api_internal', 'benchmark_name', 'benchmark_register', 'benchmark_runner', 'check',
  'colorprint', 'commandlineflags', 'complexity', 'console_reporter', 'counter', 'csv_reporter', 'json_reporter',
  'perf_counters', 'reporter', 'statistics', 'string_util', 'sysinfo', 'timers',
]
sources = []
foreach name : names
  sources += 'src' / name + '.cc'
endforeach

headers_dep = declare_dependency(
  include_directories: include_directories('include', is_system: true),
  compile_args: '-DBENCHMARK_STATIC_DEFINE',
  dependencies: dependency('threads'),
)

compiled = static_library(
  'benchmark',
  sources,
  cpp_args: ['-DHAVE_STD_REGEX', '-DBENCHMARK_VERSION="v@0@"'.format(meson.project_version())],
  dependencies: headers_dep,
  build_by_default: false,
)

benchmark_dep = declare_dependency(link_with: compiled, dependencies: headers_dep)
