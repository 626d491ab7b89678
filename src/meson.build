subdir('kernels')

# The library, compiled once per area.
core_sources = files(
  'support.cpp',
  'kernels.cpp',
  'contractions.cpp',
  'linear_algebra.cpp',
  'tensor.cpp',
  'fusion.cpp',
  'autodiff.cpp',
  'builtins/tensors.cpp',
  'builtins/products.cpp',
  'value.cpp',
  'builtins/library.cpp',
  'builtins/module_files.cpp',
  'builtins/byte_scans.cpp',
  'builtins/front_end.cpp',
  'builtins/general.cpp',
  'builtins/system.cpp',
  'builtins/tasks.cpp',
)

# The areas that read modules, save files and tables.
reader_sources = files('module.cpp', 'module_files.cpp', 'vm.cpp', 'formats.cpp', 'tables.cpp', 'builtins/data.cpp')
readers = static_library('twill-readers', reader_sources, cpp_args: path_coverage, dependencies: headers_dep)

# Tracking the scope of each variable across computed gotos takes the compiler minutes.
interpreter_args = sanitized ? ['-fno-sanitize-address-use-after-scope'] : []

# Each handler must keep its own jump to the next, for the branch predictor to tell them apart.
interpreter_args += cpp.get_supported_arguments('-fno-gcse', '-fno-crossjumping', '-fno-tree-vectorize', '-fcf-protection=none')
interpreter = static_library(
  'twill-interpreter',
  'interpreter.cpp',
  cpp_args: bytecode_coverage + interpreter_args,
  dependencies: headers_dep,
)

# Joining two loads into one stalls when they follow separate stores, as they do where frames are handed over.
native_args = cpp.get_supported_arguments('-fno-tree-slp-vectorize')
native_tier = static_library(
  'twill-native',
  'native_tier.cpp',
  asmjit.found() ? ['stretch.cpp'] : [],
  'chains.cpp',
  cpp_args: native_args + (asmjit.found() ? ['-DTWILL_NATIVE'] : []),
  dependencies: [headers_dep, asmjit],
)

# Only libedit's header is needed here: the REPL loads the library itself when it starts.
libedit = dependency('libedit', required: get_option('libedit'))
tool_builtins = static_library(
  'twill-tool-builtins',
  'builtins/tools.cpp',
  cpp_args: libedit.found() ? ['-DTWILL_LIBEDIT'] : [],
  dependencies: [headers_dep, libedit.partial_dependency(compile_args: true)],
)

core = static_library('twill-core', core_sources, kernel_objects, link_whole: [readers, interpreter, native_tier, tool_builtins], dependencies: headers_dep)
core_dep = declare_dependency(link_with: core, dependencies: headers_dep)

stage0 = executable('twill-stage0', 'stage0/main.cpp', dependencies: core_dep, override_options: ['optimization=1'])
