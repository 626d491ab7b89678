here = meson.current_source_dir()

# `meson test --suite slow` and `--suite release` run the rest.
add_test_setup('quick', exclude_suites: ['slow', 'release', 'stress'], is_default: true)

subdir('unit')
subdir('tools')
if get_option('fuzzers')
  subdir('fuzz')
endif

cases = here / 'conformance'
conformance = [cases / 'run.py', twill]
list_areas = 'import glob; print(*sorted(glob.glob("[a-z]*/", root_dir="conformance")))'
foreach area : run_command(python, '-c', list_areas, check: true).stdout().replace('/', '').split()
  test(area, python, args: [conformance, cases / area], suite: 'conformance', timeout: 600)
endforeach

# Code runs the same whether none of it is native, or all.
foreach setting : ['TWILL_JIT=0', 'TWILL_JIT=always']
  test(setting, python, args: [conformance, '--env', setting], suite: 'slow', timeout: 1800)
endforeach

test('twill', twill, args: ['test', here / 'twill'], suite: 'twill', timeout: 600)

# A reference that is not counted shows as a use after free.
if sanitized
  test('collect_always', python, args: [conformance, '--env', 'TWILL_COLLECT=always'], suite: 'stress', timeout: 600)
  test('collect_always_twill', twill, args: ['test', here / 'twill'], env: 'TWILL_COLLECT=always', suite: 'stress', timeout: 600)
endif

checks = {
  'layers': [],
  'lexers_agree': [twill, stage0],
  'doc_examples': [twill],
  'doc_parameters': [twill],
  'examples': [twill],
  'module_commands': [twill],
  'emitted_code': [twill],
  'marked_diagnostics': [twill],
  'shapes_agree': [twill],
  'tiers_agree': [twill],
}
foreach name, arguments : checks
  test(name, python, args: [here / 'checks' / name + '.py', arguments], suite: 'checks', timeout: 600)
endforeach

if asmjit.found()
  test('stretches', python, args: [here / 'checks/stretches.py', twill], suite: 'checks')
endif

test(
  'headers_alone',
  python,
  args: [here / 'checks/headers_alone.py', meson.project_build_root()],
  depends: generated_library,
  suite: 'slow',
  is_parallel: false,
  timeout: 1800,
)

# The ways that compile the whole library again do not fit in CI's half hour.
ways = {'pkg_config': 'slow', 'cmake': 'slow', 'header_only': 'release', 'subproject': 'release', 'dist': 'release'}
foreach way, suite : ways
  test(
    way,
    python,
    args: [here / 'package/consumers.py', way, meson.project_build_root()],
    depends: [twill, whole],
    suite: suite,
    timeout: 1800,
  )
endforeach

if isas != ['neon']
  symbol_lister = find_program('nm', 'llvm-nm').full_path()
  test('kernel_symbols', python, args: [here / 'checks/kernel_symbols.py', symbol_lister, kernel_objects], suite: 'checks')
endif
