python = find_program('python3')
root = meson.project_source_root()

subdir('unit')

foreach area : run_command(
  python,
  '-c', 'import glob; print(*sorted(glob.glob("[a-z]*/", root_dir="conformance")))',
  check: true,
).stdout().replace('/', '').split()
  test(
    area,
    python,
    args: [files('conformance/run.py'), twill, root / 'test/conformance' / area, '--waiting', root / 'test/conformance/waiting.txt'],
    suite: 'conformance',
    timeout: 600,
  )
endforeach
