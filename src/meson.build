subdir('kernels')

# The library, compiled once per area.
core_sources = files(
  'support.cpp',
  'kernels.cpp',
  'tensor.cpp',
  'value.cpp',
  'module.cpp',
  'builtins/front_end.cpp',
)

core = static_library('twill-core', core_sources, kernel_objects, dependencies: headers_dep)
core_dep = declare_dependency(link_with: core, dependencies: headers_dep)
