failing_writes = shared_module(
  'failing-writes',
  'failing_writes.cpp',
  override_options: ['b_sanitize=none'],
  build_by_default: false,
)

tool_environment = {
  'FAILING_WRITES': failing_writes.full_path(),
  'TWILL': twill.full_path(),
  'TWILL_HAS_LIBEDIT': libedit.found().to_string(),
  'TWILL_IS_SANITIZED': (get_option('b_sanitize') != 'none').to_string(),
  'PYTHONDONTWRITEBYTECODE': '1',
}
foreach name : ['command_line', 'editor', 'format', 'language_server', 'limits', 'packages', 'repl', 'write_faults']
  script = files(name + '_test.py')
  test(name, python, args: script, env: tool_environment, depends: [twill, failing_writes], suite: 'tools', timeout: 600)
endforeach
