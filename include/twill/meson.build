# The triple build. It fails unless the compiler reproduces itself, and the result is the compiled library.
generated_library = custom_target(
  'bootstrap',
  output: 'generated_library.hpp',
  depfile: 'generated_library.d',
  command: [stage0, 'bootstrap', meson.project_source_root() / 'std', '@OUTPUT@', '@DEPFILE@'],
)
