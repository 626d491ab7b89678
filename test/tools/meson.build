tool_environment = {
  'TWILL': twill.full_path(),
  'TWILL_HAS_LIBEDIT': libedit.found().to_string(),
  'PYTHONDONTWRITEBYTECODE': '1',
}
foreach name : ['command_line', 'editor', 'format', 'language_server', 'packages', 'repl']
  script = files(name + '_test.py')
  test(name, python, args: script, env: tool_environment, depends: twill, suite: 'tools', timeout: 600)
endforeach

test('suites', twill, args: ['test', 'test/twill'], workdir: meson.project_source_root(), suite: 'twill', timeout: 600)
