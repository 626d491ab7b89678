# Each family of vector loops is compiled once for each instruction set.
kernel_families = [
  'copy',
  'factor',
  'quantized',
  'elementwise',
  'reduce',
  'window',
  'sort',
  'scan',
  'product',
]

isa_flags = {
  'sse2': [],
  'avx2': ['-mavx2', '-mfma', '-mf16c'],
  'avx512': ['-mavx512f', '-mavx512cd', '-mavx512dq', '-mavx512bw', '-mavx512vl', '-mfma', '-mf16c'],
  'neon': [],
}

# GCC 12 takes the deliberately undefined operands inside its own AVX-512 intrinsics for mistakes.
if cpp.get_id() == 'gcc' and cpp.version().version_compare('<13')
  isa_flags += {'avx512': isa_flags['avx512'] + ['-Wno-maybe-uninitialized', '-Wno-uninitialized']}
endif

# The linker keeps any one copy of an inline function, and might give an SSE2 caller the AVX-512 one. So each object
# loses its groups of shared sections, and every name but its tables'.
objcopy = find_program('objcopy', 'llvm-objcopy', required: isas != ['neon'])
localise = ['--remove-section=.group', '--wildcard', '--keep-global-symbol=_ZN5twill7kernels8Compiled*5tableE']

# ASan already checks each access that the loops make. These checks would add only minutes of compiling.
unchecked = sanitized ? ['-fno-sanitize=null,alignment,pointer-overflow,object-size', '-fno-sanitize-address-use-after-scope'] : []

kernel_objects = []
no_unique_symbols = cpp.get_supported_arguments('-fno-gnu-unique')
foreach isa : isas
  foreach family : kernel_families
    stem = family + '-' + isa
    # Otherwise GCC will not vectorise a conversion that chooses between two results.
    own_flags = family == 'reduce' ? ['-fno-trapping-math'] : []
    compiled = static_library(
      stem,
      family + '.cpp',
      cpp_args: isa_flags[isa] + own_flags + unchecked + no_unique_symbols,
      dependencies: headers_dep,
      build_by_default: false,
    )
    kernel_objects += custom_target(
      input: compiled.extract_objects(family + '.cpp'),
      output: stem + '.o',
      command: isa == 'neon' ? ['cp', '@INPUT@', '@OUTPUT@'] : [objcopy, localise, '@INPUT@', '@OUTPUT@'],
    )
  endforeach
endforeach
