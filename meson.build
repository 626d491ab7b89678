project(
  'twill',
  'cpp',
  version: '2.0.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=2', 'b_staticpic=false'],
)

cpp = meson.get_compiler('cpp')
python = find_program('python3')

# Twill programs see IEEE arithmetic as written. Kernels ask for fused multiply-add by name.
arithmetic_args = ['-ffp-contract=off', '-fno-math-errno']
add_project_arguments(arithmetic_args, language: 'cpp')

# Sanitizers see a block only if it comes from the system's allocator.
sanitized = get_option('b_sanitize').contains('address')
if sanitized
  add_project_arguments('-DTWILL_SYSTEM_ALLOCATOR', '-fno-sanitize-recover=all', '-g1', language: 'cpp')
endif

# What guides a fuzzer: the paths through the readers of files, and through the front end's bytecode.
path_coverage = get_option('fuzzers') ? ['-fsanitize=fuzzer-no-link'] : []
bytecode_coverage = get_option('fuzzers') ? ['-DTWILL_COVERAGE'] : []

isas = host_machine.cpu_family() == 'aarch64' ? ['neon'] : []
foreach isa : host_machine.cpu_family() == 'x86_64' ? ['sse2', 'avx2', 'avx512'] : []
  isas += isa in get_option('isas') ? [isa] : []
endforeach

hana_dep = dependency('boost', fallback: ['hana', 'hana_dep'])

# Debian describes range-v3 only to CMake, which need not be installed.
ranges_dep = cpp.has_header('range/v3/version.hpp') ? declare_dependency() : dependency('range-v3')

base_dep = declare_dependency(
  include_directories: 'include',
  dependencies: [dependency('threads'), dependency('xsimd'), ranges_dep, hana_dep],
)

compiled_args = ['-DTWILL_COMPILED', '-DTWILL_ISAS=' + ','.join(isas)]
headers_dep = declare_dependency(compile_args: compiled_args, dependencies: base_dep)

asmjit = cpp.find_library(
  'asmjit',
  has_headers: 'asmjit/x86.h',
  required: get_option('native').require(host_machine.cpu_family() == 'x86_64'),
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

# What a program that embeds twill depends on: the compiled library, or the headers alone.
embedding = static_library('twill-embed', 'src/embed.cpp', dependencies: headers_dep)
whole = static_library('libtwill', name_prefix: '', link_whole: [embedding, standard_library, core], install: true)
twill_dep = declare_dependency(link_with: [embedding, standard_library], dependencies: core_dep)
twill_headers_dep = declare_dependency(sources: generated_library, compile_args: arithmetic_args, dependencies: base_dep)
meson.override_dependency('twill', twill_dep)
meson.override_dependency('twill-headers', twill_headers_dep)

# What the compiled library needs from the system, beyond threads.
system_libraries = asmjit.found() ? ['-lasmjit'] : []

pkgconfig = import('pkgconfig')
pkgconfig.generate(
  name: 'twill-headers',
  description: 'The twill language, header-only',
  extra_cflags: arithmetic_args,
  libraries: '-pthread',
)
pkgconfig.generate(
  name: 'twill',
  description: 'The twill language, compiled',
  extra_cflags: compiled_args,
  libraries: ['-L${libdir}', '-ltwill', system_libraries],
  requires: 'twill-headers',
)

to_prefix = '../..'
foreach folder : get_option('libdir').split('/')
  to_prefix += '/..'
endforeach
configure_file(
  input: 'src/twill-config.cmake.in',
  output: 'twill-config.cmake',
  configuration: {
    'to_prefix': to_prefix,
    'includedir': get_option('includedir'),
    'arithmetic_args': ';'.join(arithmetic_args),
    'compiled_args': ';'.join(compiled_args),
    'link_args': ';'.join(system_libraries),
  },
  install_dir: get_option('libdir') / 'cmake/twill',
)

if not meson.is_subproject()
  subdir('bench/embedding')
  subdir('examples/embed')
  subdir('test')
  subdir('bench/micro')
endif
