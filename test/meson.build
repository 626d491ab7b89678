here = meson.current_source_dir()

# `meson test --suite slow` runs the rest.
add_test_setup('quick', exclude_suites: 'slow', is_default: true)

subdir('unit')
subdir('tools')
if get_option('fuzzers')
  subdir('fuzz')
endif

list_areas = 'import glob; print(*sorted(glob.glob("[a-z]*/", root_dir="conformance")))'
foreach area : run_command(python, '-c', list_areas, check: true).stdout().replace('/', '').split()
  cases = here / 'conformance'
  arguments = [cases / 'run.py', twill, cases / area, '--waiting', cases / 'waiting.txt']
  test(area, python, args: arguments, suite: 'conformance', timeout: 600)
endforeach

checks = {
  'layers': [],
  'lexers_agree': [twill, stage0],
  'doc_examples': [twill],
  'examples': [twill],
  'module_commands': [twill],
  'marked_diagnostics': [twill],
  'shapes_agree': [twill],
  'tiers_agree': [twill],
}
foreach name, arguments : checks
  test(name, python, args: [here / 'checks' / name + '.py', arguments], suite: 'checks', timeout: 600)
endforeach

test(
  'headers_alone',
  python,
  args: [here / 'checks/headers_alone.py', meson.project_build_root()],
  depends: generated_library,
  suite: 'slow',
  is_parallel: false,
  timeout: 1800,
)

foreach way : ['pkg_config', 'cmake', 'header_only', 'subproject', 'dist']
  test(
    way,
    python,
    args: [here / 'package/consumers.py', way, meson.project_build_root()],
    depends: [twill, whole],
    suite: 'slow',
    timeout: 1800,
  )
endforeach

if isas != ['neon']
  symbol_lister = find_program('nm', 'llvm-nm').full_path()
  test('kernel_symbols', python, args: [here / 'checks/kernel_symbols.py', symbol_lister, kernel_objects], suite: 'checks')
endif
