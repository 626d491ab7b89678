project(
  'twill',
  'cpp',
  version: '2.0.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=2'],
)

cpp = meson.get_compiler('cpp')

# Twill programs see IEEE arithmetic as written. Kernels ask for fused multiply-add by name.
add_project_arguments('-ffp-contract=off', '-fno-math-errno', language: 'cpp')

isas = host_machine.cpu_family() == 'aarch64' ? ['neon'] : []
foreach isa : host_machine.cpu_family() == 'x86_64' ? ['sse2', 'avx2', 'avx512'] : []
  isas += isa in get_option('isas') ? [isa] : []
endforeach

hana_dep = dependency('boost', fallback: ['hana', 'hana_dep'])

headers_dep = declare_dependency(
  include_directories: 'include',
  compile_args: ['-DTWILL_COMPILED', '-DTWILL_ISAS=' + ','.join(isas)],
  dependencies: [dependency('threads'), dependency('xsimd'), dependency('range-v3'), hana_dep],
)

subdir('src')
subdir('include/twill')

standard_library = static_library(
  'twill-std',
  'src/standard_library.cpp',
  generated_library,
  dependencies: headers_dep,
)

# The dynamic loader would take most of the time that a short program runs for.
twill = executable(
  'twill',
  'src/main.cpp',
  link_with: standard_library,
  link_args: cpp.get_supported_link_arguments('-static-libstdc++', '-static-libgcc', '-no-pie'),
  dependencies: core_dep,
  install: true,
)

subdir('test')
